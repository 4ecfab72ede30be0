package brake

import (
	"os"
	"time"

	"meshd/internal/agents"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
)

// settled is the age from which a process is taken to keep its arguments and environment for as long as it keeps its name.
const settled = 5 * time.Second

// census accounts for the processes in a table.
func (b *Brake) census(table sys.Table, sessions []*session.Record, held []entry, now time.Time) agents.Census {
	s := agents.Snapshot{
		Table: b.entries(table(), sessions), Sessions: sessions, Now: now.UnixMilli(),
		Self: os.Getpid(), Tags: sys.HasTags, Held: map[sys.ID]string{}, Details: details{b.dir, b.home},
	}
	for _, e := range held {
		s.Held[e.Process] = e.Session
	}
	return agents.Account(s)
}

// A sighting is what was last read of a process. Settled is set if it was that old by then.
type sighting struct {
	agents.Entry
	settled bool
}

// entries adds to a table what is costly to read, and remembers that.
func (b *Brake) entries(table []sys.Process, sessions []*session.Record) []agents.Entry {
	entries, known := make([]agents.Entry, len(table)), make(map[int]*sighting, len(table))
	for i, p := range table {
		e := b.known[p.PID]
		if e == nil || e.ID != p.ID {
			e = &sighting{Entry: agents.Entry{Began: time.Now().Add(-p.Age()).UnixMilli()}}
		}
		// Another user's process is of interest only if an agent can have started it.
		wanted := !p.Foreign || len(sessions) > 0 && e.Began >= sessions[0].Began()
		if stale := !e.settled || e.Name != p.Name; stale && wanted {
			e.settled = p.Age() >= settled
			e.Args, e.Carries = p.Args(), sys.Carries(p.PID)
			e.Env = nil
			if !p.Foreign {
				e.Env = p.Env()
			}
		}
		e.Process = p
		entries[i], known[p.PID] = e.Entry, e
	}
	b.known = known
	return entries
}

// details reads what the census asks for.
type details struct {
	dir  store.Dir
	home string
}

func (d details) IsHome(path string) bool {
	return path != "" && d.home != "" && sys.SamePath(path, d.home)
}
func (details) Cwd(e agents.Entry) string                     { return e.Cwd() }
func (details) Piped(e agents.Entry) bool                     { return e.Piped() }
func (d details) WasCalling(r *session.Record, ms int64) bool { return r.WasCalling(d.dir, ms) }
func (d details) Root(id string) string                       { return session.Root(d.dir, id) }

// Waits lets a shell that is awake go to sleep first: the suspension of its command wakes it, and a busy machine may keep it so for long.
func (details) Waits(e agents.Entry) (waits bool) {
	await([]sys.Process{e.Process}, func(before, now sys.Process) bool {
		waits = now.Waits()
		return waits || !now.Busy || now.CPU-before.CPU >= settleWork
	})
	return waits
}
