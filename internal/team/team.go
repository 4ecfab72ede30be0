// Package team keeps a node's key, collective, edits and invites on disk.
//
// Nothing here takes the store's lock. [Load], [Team.Refresh], [Team.Invites]
// and the accessors only read, and need none; for all else the caller holds it.
// Every write is durable before it returns, and is ordered so that a crash
// leaves a store that loads.
package team

import (
	"crypto/ed25519"
	"sync"
	"sync/atomic"

	"meshd/internal/store"
	"meshd/membership"
)

// A Team is one node's view of its collective. It is safe for concurrent use.
type Team struct {
	dir   store.Dir
	mu    sync.Mutex // serialises refreshes, so that an older state never wins
	state atomic.Pointer[state]
}

// A state is what the files held at one moment. It never changes.
type state struct {
	stamps  stamps
	private ed25519.PrivateKey
	record  record
	edits   editFile
	roster  *membership.Roster
}

type stamps struct{ key, collective, edits store.Stamp }

func stampsOf(dir store.Dir) stamps {
	return stamps{
		store.StampOf(dir.Path(store.Key)),
		store.StampOf(dir.Path(store.Collective)),
		store.StampOf(dir.Path(store.Edits)),
	}
}

// Load reads the identity that [Create] made. If there is none, the error
// wraps fs.ErrNotExist.
func Load(dir store.Dir) (*Team, error) {
	s, err := readSettled(dir, &state{})
	if err != nil {
		return nil, err
	}
	t := &Team{dir: dir}
	t.state.Store(s)
	return t, nil
}

// Refresh takes up what other processes wrote, and reports whether the key,
// the collective or the roster changed. On an error the view stays as it was.
func (t *Team) Refresh() (changed bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.state.Load()
	if stampsOf(t.dir) == old.stamps {
		return false, nil
	}
	s, err := readSettled(t.dir, old)
	if err != nil {
		return false, err
	}
	t.state.Store(s)
	return s.roster != old.roster || s.record != old.record || !s.private.Equal(old.private), nil
}

// current returns the state on disk, for a writer to build on.
func (t *Team) current() (*state, error) {
	_, err := t.Refresh()
	return t.state.Load(), err
}

// readSettled reads again if a writer was at work meanwhile, since a reader
// has no lock and the files of two moments may look like damage.
func readSettled(dir store.Dir, old *state) (*state, error) {
	const tries = 5
	for try := 1; ; try++ {
		before := stampsOf(dir)
		s, err := read(dir, old)
		if stampsOf(dir) != before && try < tries {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.stamps = before
		return s, nil
	}
}

func read(dir store.Dir, old *state) (*state, error) {
	rec, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	s := &state{record: rec}
	s.private, err = readKey(dir)
	if err != nil || !rec.inTeam() {
		return s, err
	}
	if old.record.ID != rec.ID {
		old = &state{}
	}
	var same bool
	if s.edits, same, err = readEdits(dir, rec, old.edits); err != nil {
		return nil, err
	}
	s.roster = old.roster
	if !same {
		s.roster = membership.NewRoster(rec.ID, s.edits.list())
	}
	return s, nil
}

// Private returns the node's private key.
func (t *Team) Private() ed25519.PrivateKey { return t.state.Load().private }

// Key returns the node's public key.
func (t *Team) Key() membership.Key { return t.state.Load().key() }

// Name returns the roster's name for this node, else its local name.
func (t *Team) Name() string { return t.state.Load().name() }

// CollectiveName returns the team's name, and "" in no team.
func (t *Team) CollectiveName() string { return t.state.Load().record.Collective }

// Roster returns the roster, and nil in no team. The pointer changes only
// when the edits do.
func (t *Team) Roster() *membership.Roster { return t.state.Load().roster }

func (s *state) key() membership.Key { return membership.KeyOf(s.private) }

func (s *state) name() string {
	if s.record.Pass != (membership.Key{}) {
		return GuestName(s.record.Node, s.key())
	}
	if s.roster != nil {
		if name := s.roster.Name(s.key()); name != "" {
			return name
		}
	}
	return s.record.Node
}
