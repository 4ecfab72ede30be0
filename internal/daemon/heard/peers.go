// Package heard keeps what the daemon has heard from the other members, in files
// that a command can read while the daemon is not running.
package heard

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

// LoadNetwork returns the view that a store's daemon last saved, with nobody connected.
func LoadNetwork(dir store.Dir) status.Network {
	var v status.Network
	data, _ := store.Read(dir.Path(store.Presence))
	if json.Unmarshal(data, &v) != nil || v.Peers == nil {
		v.Peers = map[membership.Key]status.Peer{}
	}
	for key, p := range v.Peers {
		p.Connected = false
		v.Peers[key] = p
	}
	return v
}

// Peers holds the other machines' presence. It is safe for concurrent use.
type Peers struct {
	mu    sync.Mutex
	peers map[membership.Key]status.Peer
	addrs []string
	// unsaved is set by a change, and saved says when the file was last written.
	unsaved bool
	saved   time.Time
}

// OpenPeers returns a table that starts from what the store remembers.
func OpenPeers(dir store.Dir) *Peers { return &Peers{peers: LoadNetwork(dir).Peers} }

// Post takes a peer's presence.
func (b *Peers) Post(key membership.Key, s status.Presence, now time.Time) {
	b.change(key, now, func(p *status.Peer) {
		p.Presence = s.Cleaned()
		p.AheadMS = p.Clock - now.UnixMilli()
	})
}

// Connect notes that a peer came or went.
func (b *Peers) Connect(key membership.Key, connected bool, now time.Time) {
	b.change(key, now, func(p *status.Peer) { p.Connected = connected })
}

func (b *Peers) change(key membership.Key, now time.Time, change func(*status.Peer)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.peers[key]
	change(&p)
	p.Seen = now.UnixMilli()
	b.peers[key], b.unsaved = p, true
}

// All returns every peer's presence; without their sessions if brief.
func (b *Peers) All(now time.Time, brief bool) map[membership.Key]status.Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	peers := maps.Clone(b.peers)
	for key, p := range peers {
		if p.Connected {
			p.Seen = now.UnixMilli()
		}
		if brief {
			p.Sessions = nil
		}
		peers[key] = p
	}
	return peers
}

// Retain forgets the machines that are not members.
func (b *Peers) Retain(roster *membership.Roster) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.peers, func(key membership.Key, _ status.Peer) bool {
		member := false
		if roster != nil {
			_, member = roster.Member(key)
		}
		b.unsaved = b.unsaved || !member
		return !member
	})
}

// Save writes the view for the commands that run while the daemon does not. It
// skips the write if only the time has moved, and by less than a minute.
func (b *Peers) Save(dir store.Dir, v status.Network, now time.Time) error {
	addrs := slices.Sorted(slices.Values(v.Addrs))
	b.mu.Lock()
	due := b.unsaved || !slices.Equal(addrs, b.addrs) || now.Sub(b.saved) > time.Minute
	if due {
		b.unsaved, b.addrs, b.saved = false, addrs, now
	}
	b.mu.Unlock()
	if !due {
		return nil
	}
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return store.ReplaceDerived(dir.Path(store.Presence), data)
}
