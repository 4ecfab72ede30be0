package presence

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"meshd/internal/store"
	"meshd/membership"
)

// Peer is what is known of another member's machine.
type Peer struct {
	Snapshot
	Connected bool `json:"connected"`
	Relayed   bool `json:"relayed,omitempty"`
	// Seen is when it was last connected, on this machine's clock.
	Seen int64 `json:"seen"`
	// AheadMS is how far its clock was ahead of this one when it last spoke.
	AheadMS int64 `json:"ahead_ms"`
}

// View is a daemon's knowledge of the network.
type View struct {
	// Version and Addrs are the daemon's own.
	Version string                  `json:"version"`
	Addrs   []string                `json:"addrs"`
	Peers   map[membership.Key]Peer `json:"peers"`
	// Trouble says why the daemon is not on the network, if it should be.
	Trouble string `json:"trouble,omitempty"`
}

// Load returns the view that a store's daemon last saved, with nobody connected.
func Load(dir store.Dir) View {
	var v View
	data, _ := store.Read(dir.Path(store.Presence))
	if json.Unmarshal(data, &v) != nil || v.Peers == nil {
		v.Peers = map[membership.Key]Peer{}
	}
	for key, p := range v.Peers {
		p.Connected = false
		v.Peers[key] = p
	}
	return v
}

// Board holds the other machines' presence. It is safe for concurrent use.
type Board struct {
	mu    sync.Mutex
	peers map[membership.Key]Peer
	addrs []string
	// unsaved is set by a change, and saved says when the file was last written.
	unsaved bool
	saved   time.Time
}

// NewBoard returns a board that starts from what the store remembers.
func NewBoard(dir store.Dir) *Board { return &Board{peers: Load(dir).Peers} }

// Post takes a peer's snapshot.
func (b *Board) Post(key membership.Key, s Snapshot, now time.Time) {
	b.change(key, now, func(p *Peer) {
		p.Snapshot = s.cleaned()
		p.AheadMS = p.Clock - now.UnixMilli()
	})
}

// Connect notes that a peer came or went.
func (b *Board) Connect(key membership.Key, connected bool, now time.Time) {
	b.change(key, now, func(p *Peer) { p.Connected = connected })
}

func (b *Board) change(key membership.Key, now time.Time, change func(*Peer)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.peers[key]
	change(&p)
	p.Seen = now.UnixMilli()
	b.peers[key], b.unsaved = p, true
}

// Peers returns every peer's presence; without their sessions if brief.
func (b *Board) Peers(now time.Time, brief bool) map[membership.Key]Peer {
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
func (b *Board) Retain(roster *membership.Roster) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.peers, func(key membership.Key, _ Peer) bool {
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
func (b *Board) Save(dir store.Dir, v View, now time.Time) error {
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
