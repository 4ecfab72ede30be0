// Package brake suspends, continues or ends the commands of a machine's sessions, as the stops in force ask.
//
// It signals only what package agents finds to be a command, and only if that is this user's and
// has the start time that was seen. What it suspends is on disk first, or else is handed to a
// keeper, so that whichever process comes next can continue it.
//
// A parent is suspended before its children and continued after them, so that a shell with job control
// notices nothing. A process that waits for the disk counts as suspended, since it runs nothing after
// that.
package brake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

const (
	// Step is how often [Brake.Apply] is to be called while it is active.
	Step = 200 * time.Millisecond
	// grace is how long a command has between TERM and KILL.
	grace = 2 * time.Second
	// passes bounds the looks for children that were being started.
	passes = 20
)

// A Brake works on one store. It is safe for concurrent use, by other processes too.
type Brake struct {
	dir  store.Dir
	home string

	mu       sync.Mutex
	sessions *session.Table
	known    map[int]*sighting
	// last is what was suspended at the last look, for when the store, or its record of that, has gone.
	last []entry
	// unsaved is what is suspended, and unrecorded a stop that it applies, if the disk would not take them.
	unsaved    []entry
	unrecorded *steer.Message
	// active is set if the last run left a stop at work, and met no error.
	active bool
	calm   calm
	// table is the process table as the last call of apply left it, if that is known.
	table sys.Table
}

// New returns the brake of a store, for the processes that have the given home.
func New(dir store.Dir, home string, sessions *session.Table) *Brake {
	return &Brake{dir: dir, home: home, sessions: sessions}
}

// Apply brings the commands into line with the stops in the hook's files. Accept is the most that
// another machine's may do. It reports whether it is active, and so has to be called again after a [Step].
func (b *Brake) Apply(ctx context.Context, accept steer.Stop, now time.Time) (active bool, err error) {
	return b.apply(ctx, accept, now, nil)
}

// Table returns the process table as [Brake.Apply] has just left it, or nil if that did not read it or has changed it since.
func (b *Brake) Table() sys.Table {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.table
}

// Release continues the commands of some harnesses, as when their hook is taken
// out, and keeps the stops that are in force now from suspending them again.
func (b *Brake) Release(ctx context.Context, accept steer.Stop, now time.Time, harnesses []string) error {
	_, err := b.apply(ctx, accept, now, harnesses)
	return err
}

// Holds reports whether any process is on record as suspended.
func (b *Brake) Holds() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.load().Held) > 0
}

// LetGo continues all that is suspended, for a store that no process will look after again. It writes nothing.
func (b *Brake) LetGo() {
	b.mu.Lock()
	defer b.mu.Unlock()
	proceed(b.load().Held)
}

func (b *Brake) apply(ctx context.Context, accept steer.Stop, now time.Time, release []string) (active bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.table = nil; !b.dir.Exists() {
		proceed(b.last)
		b.last, b.unsaved = nil, nil
		return false, nil
	}
	if b.active && release == nil && b.calm.lasts(readInputs(b.dir, accept), now, sys.Read) {
		return true, nil
	}
	first := !b.active
	b.active, b.calm.until = false, time.Time{}
	if len(b.enforced(now))+len(b.unsaved)+len(b.last) == 0 && store.StampOf(b.dir.Path(store.Suspended)) == (store.Stamp{}) {
		return false, nil
	}
	unlock, err := store.LockFile(ctx, b.dir.Path(store.StopLock))
	// The disk may have no room for the lock's file, and then no other process has the lock either.
	if err == nil {
		defer unlock()
	} else if sys.SystemError(err) == nil {
		return true, err
	}
	// Read again, or a stop that another process has just seen end would be applied.
	r := run{Brake: b, state: b.load(), lines: b.enforced(now), accept: accept, now: now}
	r.sessions, err = b.sessions.Read(index.ReadPrivate(b.dir))
	session.NoteClocks(r.sessions, now)
	r.forget(release)
	for pass := 0; pass < passes && (r.pass() || first && r.awaitShells()); pass++ {
	}
	b.last, b.table = r.Held, r.table
	if b.unrecorded != nil && !r.inForce(b.unrecorded) {
		b.unrecorded = nil
	}
	active, err = r.holds() || len(r.Held) > 0, errors.Join(err, b.save(r.state), r.record())
	b.active = active && err == nil
	if b.active {
		b.calm.follow(&r)
	} else {
		b.calm = calm{}
	}
	return active, err
}

// enforced returns the steers in the hook's files and the holds of limits, or nil if no stop has yet to expire.
func (b *Brake) enforced(now time.Time) (lines []*steer.Message) {
	if steers, err := index.OpenSteers(b.dir, now); err == nil {
		defer steers.Close()
		var tripped []*steer.Session
		if steers.MayStop() {
			sessions, _ := b.sessions.Read(index.ReadPrivate(b.dir)) // Its callers report that.
			tripped = slices.DeleteFunc(session.Tripped(sessions), func(s *steer.Session) bool { return now.Sub(time.UnixMilli(s.Trip.MS)) > steer.TTL })
		}
		if b.unrecorded != nil || steers.HasStop(now) || len(tripped) > 0 {
			lines = steers.WithHolds(tripped, now)
		}
	}
	for _, m := range lines {
		m.To.Node = "" // All are for this machine, however they name it.
	}
	if b.unrecorded != nil {
		lines = append(lines, b.unrecorded)
	}
	return lines
}
