// Package peers keeps what the daemon has heard from the other members, in files
// that a command can read while the daemon is not running.
package peers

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
	v.Twin, v.Trouble = false, "" // Both are about a daemon that runs.
	for key, p := range v.Peers {
		p.Connected, p.Indirect, p.Twin = false, false, false
		if v.Peers[key] = p; p.Guest != nil {
			delete(v.Peers, key) // Its members tell of it again.
		}
	}
	return v
}

// Peers holds the other machines' presence. It is safe for concurrent use.
type Peers struct {
	mu     sync.Mutex
	peers  map[membership.Key]status.Peer
	guests map[membership.Key]*guest
	addrs  []string
	// former has the runs of each peer's daemon that another has followed, and
	// twins when each was last seen to run twice.
	former map[membership.Key][]string
	twins  map[membership.Key]time.Time
	// unsaved is set by a change, and saved says when the file was last written.
	unsaved bool
	saved   time.Time
}

// OpenPeers returns a table that starts from what the store remembers.
func OpenPeers(dir store.Dir) *Peers {
	return &Peers{peers: LoadNetwork(dir).Peers, guests: map[membership.Key]*guest{}, former: map[membership.Key][]string{}, twins: map[membership.Key]time.Time{}}
}

// TwinMemory is how long a key counts as running on two machines after the last sign of that.
const TwinMemory = 2 * time.Minute

// Post takes a peer's presence, and reports whether that shows its key to run on
// two machines. Those take the one link from each other in turn, so a run of the
// daemon comes back after another, or one that was copied while it ran counts backwards.
func (b *Peers) Post(key membership.Key, s status.Presence, now time.Time) (twin bool) {
	s = s.Cleaned()
	b.change(key, now, func(p *status.Peer) {
		twin = slices.Contains(b.former[key], s.Run) && s.Run != p.Run || s.Run == p.Run && s.Serial < p.Serial
		if twin {
			b.twins[key] = now
		}
		if p.Run != s.Run {
			const most = 8
			b.former[key] = append(b.former[key][max(0, len(b.former[key])-most):], p.Run)
		}
		p.Presence, p.AheadMS = s, s.Clock-now.UnixMilli()
	})
	return twin
}

// Get returns what is known of one peer.
func (b *Peers) Get(key membership.Key) status.Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.peers[key]
}

// Connect notes that a peer came or went.
func (b *Peers) Connect(key membership.Key, connected bool, now time.Time) {
	b.change(key, now, func(p *status.Peer) { p.Connected = connected })
}

// Heard corrects when a peer that has gone was last heard.
func (b *Peers) Heard(key membership.Key, at time.Time) { b.change(key, at, func(*status.Peer) {}) }

func (b *Peers) change(key membership.Key, now time.Time, change func(*status.Peer)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.peers[key]
	change(&p)
	p.Seen = now.UnixMilli()
	b.peers[key], b.unsaved = p, true
}

// All returns what is known of every peer, and of the given members; without their sessions if brief.
func (b *Peers) All(now time.Time, brief bool, members ...membership.Entry) map[membership.Key]status.Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	peers := maps.Clone(b.peers)
	for _, m := range members {
		if _, known := peers[m.Key]; !known {
			peers[m.Key] = status.Peer{}
		}
	}
	for key, p := range peers {
		p.Indirect = !p.Connected && p.Guest == nil && b.anyReaches(key)
		p.Twin, p.Links = now.Sub(b.twins[key]) < TwinMemory, nil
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

func (b *Peers) anyReaches(key membership.Key) bool {
	for _, via := range b.peers {
		if via.Connected && via.Reaches(key) {
			return true
		}
	}
	return false
}

// Retain forgets the machines that are neither members nor guests.
func (b *Peers) Retain(roster *membership.Roster) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.peers, func(key membership.Key, p status.Peer) bool {
		member := p.Guest != nil
		if roster != nil && !member {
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
