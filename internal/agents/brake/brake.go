// Package brake finds the commands that a machine's sessions are running, and
// suspends, continues or ends them as the stops in force ask.
//
// It signals a process only if that provably belongs to the session, is this
// user's, and has the start time that was recorded. It never signals a harness
// that has a session, what that runs for itself, or meshd. What it suspends is
// on disk first, so whichever process comes next can continue it.
package brake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"meshd/internal/agents"
	"meshd/internal/hook/index"
	"meshd/internal/hook/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

const (
	// Step is how often [Brake.Apply] is to be called while it is active.
	Step = 200 * time.Millisecond
	// grace is how long a command has between TERM and KILL.
	grace = 2 * time.Second
	// passes bounds the looks for children that were being started, and for signals to take effect.
	passes   = 20
	passStep = 2 * time.Millisecond
)

// A Brake works on one store. It is safe for concurrent use, by other processes too.
type Brake struct {
	dir  store.Dir
	home string

	mu       sync.Mutex
	sessions *session.Table
	known    map[sys.ID]details
	// last is what was suspended at the last look, for when the store has gone.
	last []entry
	// active is set if the last run left a stop at work, and met no error.
	active bool
	calm   calm
}

// New returns the brake of a store, for the processes that have the given home.
func New(dir store.Dir, home string, sessions *session.Table) *Brake {
	return &Brake{dir: dir, home: home, sessions: sessions, known: map[sys.ID]details{}}
}

// Look says what the sessions are doing. It takes no lock, and writes and signals nothing.
func (b *Brake) Look(table sys.Table, sessions []*session.Record, accept steer.Stop, now time.Time) status.Work {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := load(b.dir)
	commands, strays := b.find(table, sessions, s.Held)
	work := status.Work{Activity: map[string]status.Activity{}, Strays: strays, AcceptStops: accept}
	for id, killed := range s.Killed {
		work.Activity[id] = status.Activity{Killed: killed}
	}
	for _, r := range sessions {
		if calls, last := r.Calls(b.dir, now); calls > 0 {
			work.Activity[r.ID] = status.Activity{Calls: calls, LastCall: last, Killed: s.Killed[r.ID]}
		}
	}
	slices.SortStableFunc(commands, func(x, y command) int { return cmp.Compare(x.Start, y.Start) })
	held := s.index()
	for _, c := range commands {
		a := work.Activity[c.session.ID]
		switch _, ours := held[c.ID]; {
		case c.Foreign:
			a.Unreached = append(a.Unreached, status.Unreached{Why: agents.OtherUser, Count: 1})
		case !c.Stopped:
			a.Live++
		case ours:
			a.Suspended++
		}
		if d := b.detailsOf(c.Process); c.shown {
			a.Running = append(a.Running, status.Command{Program: d.program, Since: d.since, Suspended: c.Stopped})
		}
		work.Activity[c.session.ID] = a
	}
	return work
}

// Apply brings the commands into line with the stops in the hook's files. Accept is the most that
// another machine's may do. It reports whether it is active, and so has to be called again after a [Step].
func (b *Brake) Apply(ctx context.Context, accept steer.Stop, now time.Time) (active bool, err error) {
	return b.apply(ctx, accept, now, nil)
}

// Release continues the commands of some harnesses, as when their hook is taken
// out, and keeps the stops that are in force now from suspending them again.
func (b *Brake) Release(ctx context.Context, accept steer.Stop, now time.Time, harnesses []string) error {
	_, err := b.apply(ctx, accept, now, harnesses)
	return err
}

func (b *Brake) apply(ctx context.Context, accept steer.Stop, now time.Time, release []string) (active bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.dir.Exists() {
		proceed(b.last)
		b.last = nil
		return false, nil
	}
	if b.active && release == nil && b.calm.lasts(sceneOf(b.dir, accept), now, sys.Read) {
		return true, nil
	}
	b.active, b.calm.until = false, time.Time{}
	lines := enforced(b.dir, now)
	if len(lines) == 0 && store.StampOf(b.dir.Path(store.Suspended)) == (store.Stamp{}) {
		b.last = nil
		return false, nil
	}
	unlock, err := store.LockFile(ctx, b.dir.Path(store.StopLock))
	if err != nil {
		return true, err
	}
	defer unlock()
	// Read again, or a stop that another process has just seen end would be applied.
	r := run{Brake: b, state: load(b.dir), lines: enforced(b.dir, now), accept: accept, now: now}
	sessions, err := b.sessions.Read(index.ReadPrivate(b.dir))
	r.sessions = sessions
	session.NoteClocks(sessions, now)
	r.forget(release)
	for pass := 0; pass < passes; pass++ {
		more, failure := r.pass()
		if err = errors.Join(err, failure); !more || failure != nil {
			break
		}
		time.Sleep(passStep)
	}
	b.last = r.Held
	holds := slices.ContainsFunc(r.lines, func(m *steer.Message) bool {
		return m.StopsHere(accept) != steer.Leave && steer.Force(m, r.lines, r.named(m), now).InForce()
	})
	active, err = holds || len(r.Held) > 0, errors.Join(err, r.save(b.dir), r.record())
	if b.active = active && err == nil; b.active {
		b.calm.follow(&r)
	} else {
		b.calm = calm{}
	}
	return active, err
}

// enforced returns the steers in the hook's files, or nil if none of them is a stop that has yet to expire.
func enforced(dir store.Dir, now time.Time) []*steer.Message {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer steers.Close()
	if !steers.HasStop(now) {
		return nil
	}
	lines := steers.All()
	for _, m := range lines {
		m.To.Node = "" // All are for this machine, however they name it.
	}
	return lines
}
