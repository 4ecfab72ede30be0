package mesh

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	envelope "github.com/libp2p/go-libp2p/core/record"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/internal/catchup"
	"meshd/membership"
)

// A record is a node's own signed word on where it can be dialled.
type record struct {
	key   membership.Key
	seq   uint64 // the time of signing in ns, or more than the last if the clock went back
	addrs []ma.Multiaddr
	raw   []byte
	id    [32]byte
	// relay is set if the node relays, and left if it has left the collective.
	relay, left bool
}

// A record's flags are written as addresses of a kind that nobody dials, since a signed record has no other room for them.
var (
	relayFlag = ma.StringCast("/dns/relay.invalid")
	leftFlag  = ma.StringCast("/dns/left.invalid")
)

func signRecord(key crypto.PrivKey, addrs []ma.Multiaddr, after uint64) (record, error) {
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return record{}, err
	}
	seq := max(after+1, uint64(time.Now().UnixNano()))
	sealed, err := envelope.Seal(&peer.PeerRecord{PeerID: id, Addrs: addrs, Seq: seq}, key)
	if err != nil {
		return record{}, err
	}
	raw, err := sealed.Marshal()
	if err != nil {
		return record{}, err
	}
	return parseRecord(raw)
}

func parseRecord(raw []byte) (record, error) {
	if len(raw) > maxRecord {
		return record{}, fmt.Errorf("an address record of %d bytes, over %d", len(raw), maxRecord)
	}
	var r peer.PeerRecord
	sealed, err := envelope.ConsumeTypedEnvelope(raw, &r)
	if err != nil {
		return record{}, fmt.Errorf("bad address record: %w", err)
	}
	key, ok := keyOf(r.PeerID)
	if !ok || !r.PeerID.MatchesPublicKey(sealed.PublicKey) {
		return record{}, errors.New("an address record in another's name")
	}
	// Encoding it again drops unsigned padding, with which anyone could make
	// new versions of a record.
	if raw, err = sealed.Marshal(); err != nil {
		return record{}, fmt.Errorf("bad address record: %w", err)
	}
	addrs := ma.FilterAddrs(r.Addrs, isDirect)
	return record{key, r.Seq, addrs[:min(len(addrs), MaxAddrs)], raw, sha256.Sum256(raw), ma.Contains(r.Addrs, relayFlag), ma.Contains(r.Addrs, leftFlag)}, nil
}

// newer orders any two versions, so that all nodes keep the same one.
func (r record) newer(than record) bool {
	return r.seq > than.seq || r.seq == than.seq && slices.Compare(r.id[:], than.id[:]) > 0
}

// A book holds the latest record of each node, this one's included. It keeps
// those of former members, who may be needed to recover the collective.
type book struct {
	mu      sync.Mutex
	records map[membership.Key]record
	byID    map[[32]byte]membership.Key
	unsaved bool
	saving  sync.Mutex

	roster  *membership.Roster // that entries was made for; nil after a change
	entries []Entry
}

func newBook() *book {
	return &book{records: map[membership.Key]record{}, byID: map[[32]byte]membership.Key{}}
}

// load takes what it can from a saved book, and reports any damage.
func (b *book) load(saved []byte) error {
	frames, damage := unpack(saved)
	for _, f := range frames {
		if f.kind != kindRecord {
			continue
		}
		if r, err := parseRecord(f.body); err != nil {
			damage = err
		} else {
			b.put(r)
		}
	}
	return damage
}

// put reports whether r was news.
func (b *book) put(r record) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	old, ok := b.records[r.key]
	if ok && !r.newer(old) {
		return false
	}
	delete(b.byID, old.id)
	b.records[r.key], b.byID[r.id] = r, r.key
	b.unsaved, b.roster = true, nil
	return true
}

func (b *book) get(key membership.Key) record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records[key]
}

func (b *book) raw(id [32]byte) ([]byte, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key, ok := b.byID[id]
	return b.records[key].raw, ok
}

func (b *book) all() []record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.records), func(x, y record) int { return slices.Compare(x.key[:], y.key[:]) })
}

// bucket lists the records of roster's members, for catch-up.
func (b *book) bucket(roster *membership.Roster) []Entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.roster != roster {
		b.roster, b.entries = roster, nil
		for key, r := range b.records {
			if isMember(roster, key) {
				b.entries = append(b.entries, Entry{ID: r.id})
			}
		}
		slices.SortFunc(b.entries, catchup.Compare)
	}
	return b.entries
}

// save writes the book if it has changed since it was last written.
func (b *book) save(to AddressBook) error {
	b.saving.Lock()
	defer b.saving.Unlock()
	if to == nil || !b.setUnsaved(false) {
		return nil
	}
	var saved []byte
	for _, r := range b.all() {
		saved = frame{kindRecord, r.raw}.appendTo(saved)
	}
	if err := to.Save(saved); err != nil {
		b.setUnsaved(true)
		return fmt.Errorf("save addresses: %w", err)
	}
	return nil
}

func (m *Mesh) saveBook() {
	if err := m.book.save(m.cfg.Addresses); err != nil {
		m.log.Debug("will try again", "err", err)
	}
}

func (b *book) setUnsaved(now bool) (was bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	was, b.unsaved = b.unsaved, now
	return was
}

// takeRecords keeps the records that are news about members.
func (m *Mesh) takeRecords(raws [][]byte) (news bool, err error) {
	for _, raw := range raws {
		if _, known := m.book.raw(sha256.Sum256(raw)); known {
			continue
		}
		r, err := parseRecord(raw)
		if err != nil {
			return news, err
		}
		if m.isMember(r.key) && m.book.put(r) {
			news = true
			m.dialSoon(r.key)
		}
	}
	return news, nil
}

// refreshRecord signs a new record if the book's is not where this node is
// now. That also outbids one from before a restore from backup, and the farewell
// of a copy of this store.
func (m *Mesh) refreshRecord() (changed bool, err error) {
	addrs, left := m.announce, time.Now().UnixNano() < m.leaving.Load()
	if len(addrs) == 0 {
		addrs = m.host.place.dialable(m.host.swarm.ListenAddresses())
	}
	addrs = addrs[:min(len(addrs), MaxAddrs)] // Unannounced has the rest.
	old := m.book.get(m.self)
	if old.raw != nil && slices.EqualFunc(addrs, old.addrs, ma.Multiaddr.Equal) && old.relay == m.cfg.Relay && old.left == left {
		return false, nil
	}
	if m.cfg.Relay {
		addrs = append(slices.Clip(addrs), relayFlag)
	}
	if left {
		addrs = append(slices.Clip(addrs), leftFlag)
	}
	r, err := signRecord(m.host.key, addrs, old.seq)
	if err != nil {
		return false, fmt.Errorf("sign this machine's addresses: %w", err)
	}
	return m.book.put(r), nil
}

// Introduce adds addresses that were learned outside the mesh, as [Enlist] returns them.
func (m *Mesh) Introduce(addressBook []byte) {
	frames, _ := unpack(addressBook)
	var p parcel
	for _, f := range frames {
		p.add(f)
	}
	if _, err := m.takeRecords(p.records); err != nil {
		m.log.Warn("some saved addresses are damaged", "err", err)
	}
}

// frames returns the members' records as frames.
func (b *book) frames(roster *membership.Roster) (frames []frame) {
	for _, r := range b.all() {
		if isMember(roster, r.key) {
			frames = append(frames, frame{kindRecord, r.raw})
		}
	}
	return frames
}
