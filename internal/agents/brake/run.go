package brake

import (
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"meshd/internal/history"
	"meshd/internal/hook/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// A run is one application of the stops, under their lock.
type run struct {
	*Brake
	*state
	lines    []*steer.Message
	accept   steer.Stop
	now      time.Time
	sessions []*session.Record
	stops    map[*session.Record]*steer.Message
	events   []history.Event
	// commands are those under a stop, as of the last pass.
	commands []command
}

// named returns the sessions on which it depends whether a resume has ended a stop.
func (r *run) named(stop *steer.Message) (sessions []*steer.Session) {
	for _, s := range r.sessions {
		if s.ID == stop.To.Session || s.Private {
			sessions = append(sessions, &s.Session)
		}
	}
	return sessions
}

// forget drops what is kept of the stops that are over, and notes the harnesses that the rest are to leave alone.
func (r *run) forget(release []string) {
	released := map[string][]string{}
	current := map[string]bool{}
	for _, m := range r.lines {
		if current[m.ID] = m.Stops() != steer.Leave; current[m.ID] && len(r.Released[m.ID])+len(release) > 0 {
			released[m.ID] = slices.Concat(r.Released[m.ID], release)
		}
	}
	r.Released = released
	maps.DeleteFunc(r.Killed, func(_ string, byLine map[string]int) bool {
		maps.DeleteFunc(byLine, func(id string, _ int) bool { return !current[id] })
		return len(byLine) == 0
	})
}

// stopOf returns the stop that a session's commands are under, or nil.
func (r *run) stopOf(s *session.Record) *steer.Message {
	stop, known := r.stops[s]
	if !known {
		lines := slices.DeleteFunc(slices.Clone(r.lines), func(m *steer.Message) bool { return slices.Contains(r.Released[m.ID], s.Harness) })
		stop = steer.Stopping(lines, &s.Session, r.accept, r.now)
		if r.stops == nil {
			r.stops = map[*session.Record]*steer.Message{}
		}
		r.stops[s] = stop
	}
	return stop
}

// pass looks at the process table once, and reports whether it did anything that calls for another look.
func (r *run) pass() (more bool, err error) {
	commands, _ := r.find(sys.All, r.sessions, r.Held)
	commands = slices.DeleteFunc(commands, func(c command) bool { return c.Foreign || r.stopOf(c.session) == nil })
	r.commands = commands
	r.releaseAllBut(commands)

	held, before := r.index(), len(r.Held)
	var fresh []command
	for _, c := range commands {
		// One that somebody else has suspended is not for meshd to continue.
		kills := r.stopOf(c.session).StopsHere(r.accept) == steer.Kill
		if _, ours := held[c.ID]; !ours && (kills || !c.Stopped) {
			held[c.ID], fresh = len(r.Held), append(fresh, c)
			r.Held = append(r.Held, entry{Process: c.ID, Session: c.session.ID})
		}
	}
	if err := r.save(r.dir); err != nil && len(fresh) > 0 {
		r.Held = r.Held[:before]
		return false, fmt.Errorf("nothing more is suspended, since it cannot be written down first: %w", err)
	}
	for _, c := range fresh {
		if r.stopOf(c.session).StopsHere(r.accept) == steer.Suspend {
			r.note(history.Suspended, c)
		}
	}
	// Parents come first, so that none sees a child stop and goes on to its next step.
	for _, c := range commands {
		i, ours := held[c.ID]
		if ours && !c.Stopped && r.Held[i].Termed == 0 && c.Signal(syscall.SIGSTOP) == nil {
			more = true
			awaitStop(c.ID)
		}
	}
	if !more {
		r.kill(commands, held)
	}
	return more, nil
}

// awaitStop waits, for a moment at most, until a process has taken its SIGSTOP. Until then a shell can still see its child stop.
func awaitStop(id sys.ID) {
	for range 500 {
		if p, err := sys.Read(id.PID); err != nil || p.ID != id || p.Stopped {
			return
		}
		time.Sleep(200 * time.Microsecond)
	}
}

// releaseAllBut continues what is suspended and no longer under a stop, and forgets what has ended.
func (r *run) releaseAllBut(commands []command) {
	stays := map[sys.ID]bool{}
	for _, c := range commands {
		stays[c.ID] = true
	}
	var kept, freed []entry
	for _, e := range r.Held {
		// Of a process in another PID namespace, only a meshd there can tell.
		if stays[e.Process] || !e.Process.Visible() && !e.Process.Gone() {
			kept = append(kept, e)
		} else {
			freed = append(freed, e)
		}
	}
	proceed(freed)
	r.Held = kept
}

// proceed continues children before their parents, so that no shell sees a child that is stopped.
func proceed(entries []entry) {
	for _, e := range slices.Backward(entries) {
		_ = e.Process.Signal(syscall.SIGCONT) // It may have ended.
	}
}

// kill ends the commands that are to be ended, which by now stand still and so start no others.
func (r *run) kill(commands []command, held map[sys.ID]int) {
	var termed []entry
	for _, c := range commands {
		stop := r.stopOf(c.session)
		if stop.StopsHere(r.accept) != steer.Kill {
			continue
		}
		switch e := &r.Held[held[c.ID]]; {
		case e.Termed == 0 && c.Signal(syscall.SIGTERM) == nil:
			e.Termed, termed = r.now.UnixMilli(), append(termed, *e)
			if r.Killed[c.session.ID] == nil {
				r.Killed[c.session.ID] = map[string]int{}
			}
			r.Killed[c.session.ID][stop.ID]++
			r.note(history.Killed, c)
		case e.Termed != 0 && r.now.Sub(time.UnixMilli(e.Termed)).Abs() >= grace:
			_ = c.Signal(syscall.SIGKILL) // It may have just ended.
		}
	}
	proceed(termed)
}

func (r *run) note(what string, c command) {
	stop := r.stopOf(c.session)
	r.events = append(r.events, history.Event{
		Time: r.now, Event: what, Line: stop.ID, Kind: stop.Verb(), Session: c.session.ID, Count: 1, Private: c.session.Private,
	})
}

func (r *run) record() error {
	if len(r.events) == 0 {
		return nil
	}
	return history.Note(r.dir, r.now, history.Merge(r.events)...)
}
