package brake

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/agents"
	"meshd/internal/agents/guard"
	"meshd/internal/harness"
	"meshd/internal/history"
	"meshd/internal/repo"
	"meshd/internal/session"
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
	events   []history.Event
	finder   repo.Finder
	// targets are the processes that a stop acts on, as of the last pass.
	targets []verdict
	// table is what that pass saw, or nil once a signal has made it untrue.
	table sys.Table
}

// holds reports whether a stop is in force that may act on commands here.
func (r *run) holds() bool {
	return slices.ContainsFunc(r.lines, func(m *steer.Message) bool { return m.StopsHere(r.accept) != steer.Leave && r.inForce(m) })
}

func (r *run) inForce(stop *steer.Message) bool {
	// Whether a resume has ended a stop can depend on these sessions.
	var named []*steer.Session
	for _, s := range r.sessions {
		if s.ID == stop.To.Session || s.Private {
			named = append(named, &s.Session)
		}
	}
	return steer.Force(stop, r.lines, named, r.now).InForce()
}

// forget drops what is kept of the stops that are over, and notes the harnesses that the rest are to leave alone.
func (r *run) forget(release []string) {
	released := map[string][]string{}
	current := map[string]bool{}
	for _, m := range r.lines {
		current[m.ID] = m.Stops() != steer.Leave
		if current[m.ID] && len(r.Released[m.ID])+len(release) > 0 {
			released[m.ID] = slices.Concat(r.Released[m.ID], release)
		}
	}
	r.Released = released
	for _, bySession := range []counts{r.Killed, r.Cut} {
		maps.DeleteFunc(bySession, func(_ string, byLine map[string]int) bool {
			maps.DeleteFunc(byLine, func(id string, _ int) bool { return !current[id] })
			return len(byLine) == 0
		})
	}
}

// pass looks at the process table once, and reports whether it did anything that calls for another look.
func (r *run) pass() (more bool) {
	r.table = sys.Once()
	census := r.census(r.table, r.sessions, r.Held, r.now)
	j := r.judge(census, r.lines, r.state, r.accept, r.now)
	r.targets = nil
	for _, p := range census.Processes {
		if v := j.verdict(p); v.signalled() {
			r.targets = append(r.targets, v)
		}
	}
	r.releaseOthers()
	r.lendFolders(j)

	held := r.index()
	var running []sys.Process
	for _, v := range r.targets {
		i, ours := held[v.ID]
		// One that somebody else has suspended is not for meshd to continue.
		if !ours && v.Stopped && v.does != steer.Kill {
			continue
		} else if !ours {
			i, held[v.ID] = len(r.Held), len(r.Held)
			r.Held = append(r.Held, entry{Process: v.ID, Session: v.session.ID})
		}
		if r.Held[i].Since == 0 && v.does == steer.Suspend && v.stop.ID != unrecordedID {
			r.Held[i].Since = r.now.UnixMilli()
			r.note(history.Suspended, v)
		}
		if r.Held[i].Termed == 0 && !v.watched() {
			running = append(running, v.Entry.Process)
		}
	}
	// It is written down first, so that any process can continue it. But the agent may be what fills the disk.
	_ = r.save(r.state)
	if more = suspend(running); !more {
		// One that has ended since the look may have let its shell go on to the next.
		more = slices.ContainsFunc(running, func(p sys.Process) bool { return !p.Stopped && p.Gone() })
		r.kill(held)
	}
	if more {
		r.table = nil
	}
	return more
}

// awaitShells waits a moment, and says so, if a window's shell was caught between two commands.
// It cannot be suspended itself, but stands still once its next command is.
func (r *run) awaitShells() bool {
	const moment = 20 * time.Millisecond
	between := slices.ContainsFunc(r.targets, func(v verdict) bool { return v.Why == agents.Watched && harness.IsShell(v.Name) })
	if between {
		time.Sleep(moment)
	}
	return between
}

// releaseOthers continues what is suspended and no longer under a stop, and forgets what has ended.
func (r *run) releaseOthers() {
	stays := map[sys.ID]bool{}
	for _, v := range r.targets {
		stays[v.ID] = true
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
	if r.Held = kept; len(freed) > 0 {
		r.table = nil
		proceed(freed)
	}
}

// lendFolders makes the lost folder of a stopped session again, so that its hook can start and hold its calls.
// Once no stop holds, it removes those that are still empty.
func (r *run) lendFolders(j *judge) {
	if !r.holds() {
		for _, folder := range r.Folders {
			_ = sys.RemoveEmptyFolder(folder)
		}
		r.Folders = nil
		return
	}
	for _, s := range r.sessions {
		if guard.LostFolder(s) && j.stopOf(s, sys.ID{}) != nil && os.Mkdir(s.LastCwd, 0o700) == nil {
			r.Folders = append(r.Folders, s.LastCwd)
		}
	}
}

// kill ends the commands that are to be ended, which by now stand still and so start no others.
func (r *run) kill(held map[sys.ID]int) {
	var termed []entry
	for _, v := range r.targets {
		if v.does != steer.Kill {
			continue
		}
		r.table = nil
		switch e := &r.Held[held[v.ID]]; {
		case e.Termed == 0 && v.Terminate() == nil:
			e.Termed = r.now.UnixMilli()
			termed = append(termed, *e)
			r.Killed.add(v.session.ID, v.stop.ID)
			if v.Why == agents.Elsewhere {
				r.Cut.add(v.session.ID, v.stop.ID)
			}
			r.note(history.Killed, v)
		case e.Termed != 0 && r.now.Sub(time.UnixMilli(e.Termed)).Abs() >= grace:
			_ = v.Kill() // It may have just ended.
		}
	}
	proceed(termed)
}

func (r *run) note(what string, v verdict) {
	e := v.session.Place(history.Event{Time: r.now, Event: what, Line: v.stop.ID, Kind: v.stop.Verb(), Count: 1, Programs: []string{v.Program}})
	if v.stop.IsHold() {
		e.Line, e.Rule = v.session.Trip.Rule, v.stop.Rule
	} else if v.stop.Role == steer.Local {
		e.From = steer.Here // Its line may be known to no other machine.
	}
	if name, _ := r.finder.Name(v.Cwd()); name != "" {
		e.Repo, e.RepoFolder = name, v.Cwd()
	}
	if len(v.Args) > 0 {
		e.Commands = []string{history.Clip(strings.Join(v.Args, " "))}
	}
	r.events = append(r.events, e)
}

func (r *run) record() error {
	if len(r.events) == 0 {
		return nil
	}
	return history.Note(r.dir, r.now, history.Merge(r.events)...)
}
