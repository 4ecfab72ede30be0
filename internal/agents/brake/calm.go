package brake

import (
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

const (
	// settling is how long after a change each step reads the whole process table, as a new process has yet to exec.
	settling = time.Second
	// calmStep is the longest that it then goes unread.
	calmStep = 5 * time.Second
)

// inputs are what the work of the stops depends on, as far as that is cheap to read.
type inputs struct {
	pids   []int
	files  [5]store.Stamp
	accept steer.Stop
}

func readInputs(dir store.Dir, accept steer.Stop) inputs {
	s := inputs{pids: sys.Numbers(), accept: accept}
	for i, name := range [...]string{store.Admitted, store.SteerIndex, store.Private, store.Sessions, store.Suspended} {
		s.files[i] = store.StampOf(dir.Path(name))
	}
	return s
}

// calm spares the process table while a stop holds and nothing stirs.
type calm struct {
	inputs
	// since is when the inputs were first seen, and until when the last run's work stands.
	since, until time.Time
	// commands are those that the run found under a stop.
	commands []verdict
}

// lasts takes the present inputs, and reports whether a run would find nothing to do.
func (c *calm) lasts(s inputs, now time.Time, read func(pid int) (sys.Process, error)) bool {
	if s.files != c.files || s.accept != c.accept || !slices.Equal(s.pids, c.pids) {
		*c = calm{inputs: s, since: now}
	}
	// The lines expire by the wall clock, which runs on while a laptop sleeps.
	if left := c.until.Sub(now.Round(0)); left <= 0 || left > calmStep {
		return false
	}
	return !slices.ContainsFunc(c.commands, func(old verdict) bool {
		p, err := read(old.PID)
		return err != nil || p.ID != old.ID || !p.Stopped
	})
}

// follow takes a run that has left a stop at work.
func (c *calm) follow(r *run) {
	if c.since.IsZero() || r.now.Sub(c.since) < settling || slices.ContainsFunc(r.Held, func(e entry) bool { return e.Termed != 0 }) {
		return
	}
	until := r.now.Add(calmStep).UnixMilli()
	for _, m := range r.lines {
		if !m.Expired(r.now) {
			until = min(until, m.Expires())
		}
	}
	c.until, c.commands = time.UnixMilli(until), r.targets
}
