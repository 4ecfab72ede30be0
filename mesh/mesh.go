package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/internal/catchup"
	"meshd/membership"
)

// A Mesh is a running node. Its methods are safe for concurrent use.
type Mesh struct {
	cfg      Config
	log      *slog.Logger
	self     membership.Key
	announce []ma.Multiaddr
	// entering keeps the mesh open until an admin has its answer, since a candidate that has entered a team starts another.
	entering sync.Mutex

	host     *quietHost
	services []io.Closer // on top of host
	puncher  *holepunch.Service
	gate     *gate
	gossip   *gossip
	book     *book
	lan      lan

	ctx    context.Context
	cancel context.CancelFunc
	tasks  tasks
	close  func() error

	rosterWake, dialWake signal
	edits                atomic.Pointer[editIndex]
	digests              catchup.Cache
	rounds               atomic.Uint32
	followed             atomic.Pointer[membership.Roster] // the last that followRoster acted on
	awaited              atomic.Pointer[[]ma.Multiaddr]    // to listen on, once the machine has them
	// published is when a line last went out, and leaving until when this node says that it has left, in ns.
	published, leaving atomic.Int64
	nudged             time.Time // belongs to keepTime
	asking, answering  slots     // for catch-up
	dialing            slots

	mu       sync.Mutex
	conns    map[network.Conn]*link
	links    map[membership.Key]*link // the one in use for each member
	guests   map[membership.Key]*link
	contacts map[membership.Key]*contact
	heard    map[membership.ID]bool // edits from members, which need no gossip from here
	stamp    int64                  // of the last hello
	swept    time.Time              // when all links were last probed
}

// A Peer is a member, and how it is reached.
type Peer struct {
	Key membership.Key
	// Addr is empty if it is not connected.
	Addr    string
	Relayed bool
	// Via is the member that relays the connection, and RTT the last round trip.
	Via membership.Key
	RTT time.Duration
	// Heard is its last sign of life, or zero if there was none since the start.
	Heard time.Time
	// Relay is set if it has said that it relays, Left if it has said that it has
	// left the collective, and Located if it has given any address.
	Relay, Left, Located bool
	// Agreed is set once a catch-up on this connection has found that neither end lacks anything.
	Agreed bool
}

// Start listens, and connects to the members in the address book from then
// on. The node stops working when ctx ends; call [Mesh.Close] in any case.
func Start(ctx context.Context, cfg Config) (*Mesh, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	listen, err := parseAddrs(cfg.Listen)
	if err != nil {
		return nil, err
	}
	announce, err := parseAnnounced(cfg.Announce)
	if err != nil {
		return nil, err
	}
	host, err := newQuietHost(cfg.Key, cfg.system.tcp)
	if err != nil {
		return nil, err
	}
	m := &Mesh{
		cfg: cfg, log: cfg.Logger, self: membership.KeyOf(cfg.Key), announce: announce,
		host: host, book: newBook(),
		rosterWake: newSignal(), dialWake: newSignal(),
		asking: make(slots, exchangeSlots), answering: make(slots, exchangeSlots), dialing: make(slots, dialSlots),
		conns:    map[network.Conn]*link{},
		links:    map[membership.Key]*link{},
		guests:   map[membership.Key]*link{},
		contacts: map[membership.Key]*contact{},
		heard:    map[membership.ID]bool{},
	}
	m.ctx, m.cancel = context.WithCancel(ctx)
	m.close = sync.OnceValue(func() error { return errors.Join(m.stop(), m.book.save(cfg.Addresses)) })
	if err := m.start(listen); err != nil {
		return nil, errors.Join(err, m.stop())
	}
	return m, nil
}

func (m *Mesh) start(listen []ma.Multiaddr) error {
	if m.cfg.Addresses != nil {
		saved, err := m.cfg.Addresses.Load()
		if err != nil {
			return fmt.Errorf("load addresses: %w", err)
		}
		if err := m.book.load(saved); err != nil {
			m.log.Warn("some saved addresses are damaged", "err", err)
		}
		m.book.setUnsaved(false)
	}
	m.installGate()
	if err := errors.Join(m.startGossip(), m.startRelay(), m.startHolePunching()); err != nil {
		return err
	}
	awaited, err := m.host.listen(listen)
	if err != nil {
		return err
	}
	if len(awaited) > 0 {
		m.log.Warn("waiting for an address to listen on, which this machine does not have yet", "addrs", awaited)
	}
	m.awaited.Store(&awaited)
	if _, err := m.refreshRecord(); err != nil {
		return err
	}
	atStart := m.editIndex()
	m.followed.Store(atStart.roster)
	m.tasks.Go(func() { m.followRoster(atStart) })
	m.tasks.Go(m.redial)
	m.tasks.Go(m.keepTime)
	return nil
}

// Close disconnects and saves the address book. No method of the [Config]'s
// interfaces is called after it returns.
func (m *Mesh) Close() error { return m.close() }

func (m *Mesh) stop() error {
	m.entering.Lock()
	m.cancel()
	m.entering.Unlock()
	var errs []error
	for _, s := range m.services {
		errs = append(errs, s.Close())
	}
	errs = append(errs, m.host.Close())
	m.tasks.Wait()
	return errors.Join(errs...)
}

// Peers returns the connected members, in the order of their keys.
func (m *Mesh) Peers() []Peer {
	var peers []Peer
	for _, l := range m.usableLinks() {
		peers = append(peers, m.Peer(l.key))
	}
	return slices.DeleteFunc(peers, func(p Peer) bool { return p.Addr == "" })
}

// Peer returns what is known of a member, connected or not.
func (m *Mesh) Peer(key membership.Key) Peer {
	r := m.book.get(key)
	p := Peer{Key: key, Relay: r.relay, Left: r.left, Located: len(r.addrs) > 0}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.contacts[key]; c != nil {
		p.Heard = c.heard
	}
	if l := m.links[key]; l != nil && l.usable() {
		addr := l.conn.RemoteMultiaddr()
		p.Addr, p.Relayed, p.RTT, p.Heard = addr.String(), l.relayed, time.Duration(l.rtt.Load()), l.lastHeard()
		p.Relay, p.Agreed = l.theirs.Relay, l.agreed.Load() != nil
		p.Via, _ = RelayOf(p.Addr)
	}
	return p
}

// Addrs returns where this node can be dialled, directly and through relays. Those
// most likely to work come first: one host of each relay, and then its own.
func (m *Mesh) Addrs() []string {
	var addrs []ma.Multiaddr
	for _, relay := range m.relays() {
		addrs = append(addrs, relayAddrs(relay, m.book.get(relay.key))...)
	}
	return texts(bestFirst(append(addrs, m.book.get(m.self).addrs...)))
}

// Unannounced returns the addresses that this node listens on and tells nobody,
// because it has more than [MaxAddrs].
func (m *Mesh) Unannounced() []string {
	if len(m.announce) > 0 {
		return nil
	}
	addrs := m.host.place.dialable(m.host.swarm.ListenAddresses())
	return texts(addrs[min(len(addrs), MaxAddrs):])
}

func (m *Mesh) link(key membership.Key) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.links[key]
}

// usableLinks returns the links that Events has been told of, by key.
func (m *Mesh) usableLinks() []*link {
	m.mu.Lock()
	links := slices.Collect(maps.Values(m.links))
	m.mu.Unlock()
	links = slices.DeleteFunc(links, func(l *link) bool { return !l.usable() })
	slices.SortFunc(links, func(a, b *link) int { return slices.Compare(a.key[:], b.key[:]) })
	return links
}

func (m *Mesh) isMember(key membership.Key) bool { return isMember(m.cfg.Members.Roster(), key) }

func isMember(roster *membership.Roster, key membership.Key) bool {
	_, ok := roster.Member(key)
	return ok
}
