package brake

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/hook/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// A command is a process that provably belongs to a session.
type command struct {
	sys.Process
	session *session.Record
	// shown is set on the first program under the shells and wrappers that started it.
	shown bool
}

// A finder goes down the process table once. The proof that a process is a
// session's is a harness's mark in its environment, or descent from one that has it or from meshd exec.
type finder struct {
	*Brake
	children map[int][]sys.Process
	parents  map[int]int
	byID     map[string]*session.Record
	rest     []*session.Record
	// heirs has the successor of each session that has one, and hosted the sessions of each harness's process.
	heirs     map[string]*session.Record
	hosted    map[sys.ID][]*session.Record
	harnesses []string
	// recorded has the sessions of the processes that are suspended, which may since have lost their parents.
	recorded map[sys.ID]string

	commands []command // parents first
	strays   int
	visited  int // harnesses
}

// place is what is known of a process from those above it.
type place struct {
	owner *session.Record
	// covered is set once a program above it is shown.
	covered bool
	// env and sessions are those of the nearest harness, or of meshd.
	env      sys.Env
	sessions []*session.Record
	// under is the harness of the process just above, and watched is set if that is Droid's shell.
	under   string
	watched bool
}

func (b *Brake) find(processes sys.Table, sessions []*session.Record, held []entry) (commands []command, strays int) {
	if len(sessions) == 0 {
		return nil, 0
	}
	f := finder{
		Brake: b, children: map[int][]sys.Process{}, parents: map[int]int{}, byID: map[string]*session.Record{},
		heirs: map[string]*session.Record{}, hosted: map[sys.ID][]*session.Record{}, recorded: map[sys.ID]string{},
	}
	holding := map[string]bool{}
	for _, e := range held {
		f.recorded[e.Process], holding[e.Session] = e.Session, true
	}
	table := processes()
	for _, p := range table {
		f.children[p.Parent], f.parents[p.PID] = append(f.children[p.Parent], p), p.Parent
	}
	// Most sessions are long over, and are indexed only if a process names one.
	f.rest = sessions
	var seen []string
	runs := func(id sys.ID) bool { _, there := f.parents[id.PID]; return there }
	for _, r := range sessions {
		if runs(r.Process) || len(holding) > 0 && holding[r.ID] {
			f.byID[r.ID], f.hosted[r.Process] = r, append(f.hosted[r.Process], r)
		}
		if runs(r.Terminal) && r.Terminal != r.Process && f.hosted[r.Terminal] == nil {
			f.hosted[r.Terminal] = []*session.Record{}
		}
		if !slices.Contains(seen, r.Harness) {
			if seen = append(seen, r.Harness); !slices.Contains(f.harnesses, familyOf(r)) {
				f.harnesses = append(f.harnesses, familyOf(r))
			}
		}
		for _, id := range r.Follows {
			f.heirs[id] = r
		}
	}
	for id := range holding {
		f.lookUp(id)
	}
	for _, p := range table {
		if _, hasParent := f.parents[p.Parent]; !hasParent || p.Parent == p.PID {
			f.visit(p, place{})
		}
	}
	maps.DeleteFunc(b.known, func(id sys.ID, _ details) bool { _, alive := f.parents[id.PID]; return !alive })
	return f.commands, f.strays
}

// familyOf returns the harness whose mark a session's commands have.
func familyOf(r *session.Record) string {
	return cmp.Or(harness.Named(r.Harness).Name, "generic")
}

func (f *finder) visit(p sys.Process, at place) {
	sessions, isHarness := f.hosted[p.ID]
	under := at.under
	at.under = ""
	switch {
	case p.Foreign:
	case isHarness || p.Name == "meshd" || p.Name == "meshd-hook" || p.PID == os.Getpid():
		at = place{env: f.detailsOf(p).env, sessions: sessions}
		if isHarness {
			f.visited++
		}
		if len(sessions) > 0 {
			at.under = sessions[0].Harness
		}
	case under != "" && harness.Named(under).RunsForItself(p):
		at = place{env: f.detailsOf(p).env}
	default:
		at.owner = cmp.Or(f.claim(p, at), at.owner, f.byID[f.recorded[p.ID]], wrapper(p, at))
	}
	// What launched a harness may have the mark of its session.
	if at.owner != nil && (f.isAbove(p.PID, at.owner.Process.PID) || at.owner.Harness == session.Exec && f.launches(p)) {
		at.owner = nil
	}
	first, visited := len(f.commands), f.visited
	if at.owner != nil {
		watches := f.detailsOf(p).watchdog
		at.covered, at.watched = at.covered || watches && at.watched, watches
		shown := !at.covered && !f.detailsOf(p).passesOn
		f.commands, at.covered = append(f.commands, command{p, at.owner, shown}), at.covered || shown
	}
	for _, child := range f.children[p.PID] {
		if child.PID != p.PID {
			f.visit(child, at)
		}
	}
	if at.owner != nil && !at.covered && len(f.commands) == first+1 && f.visited == visited {
		f.commands[first].shown = true // It is a shell with nothing under it.
	}
}

// wrapper returns the session of the meshd exec that started a process, which may have cleared its environment since.
func wrapper(p sys.Process, at place) *session.Record {
	if r := latest(at.sessions, session.Exec); r != nil && r.Process.PID == p.Parent {
		return r
	}
	return nil
}

// launches reports whether a process is a harness that only waits for a copy of itself, which has the session.
func (f *finder) launches(p sys.Process) bool {
	program, role := harness.Identify(f.detailsOf(p).args)
	return role != harness.Other && slices.ContainsFunc(f.children[p.PID], func(child sys.Process) bool {
		return child.Group == p.Group && latest(f.hosted[child.ID], program.Name) != nil
	})
}

func (f *finder) isAbove(pid, below int) bool {
	for range len(f.parents) {
		if below = f.parents[below]; below == 0 || below == pid {
			return below == pid
		}
	}
	return false
}

// claim returns the session that a process's mark proves it to be of, or nil.
func (f *finder) claim(p sys.Process, at place) *session.Record {
	env, args := f.detailsOf(p).env, f.detailsOf(p).args
	atHome := env.Get("HOME") == "" || filepath.Clean(env.Get("HOME")) == filepath.Clean(f.home)
	for _, family := range append(f.harnesses, "generic") {
		mark := harness.MarkOf(family, env, args)
		if !mark.Command {
			continue
		}
		named := f.named(mark.Session)
		if named != nil && family != "generic" && familyOf(named) != family {
			named = nil
		}
		above := slices.Contains(at.sessions, named)
		switch {
		case !above && !mark.Differs(harness.MarkOf(family, at.env, nil)): // It is the harness's own, passed on.
		case named != nil && (above || atHome):
			return cmp.Or(f.heirs[named.ID], named)
		case at.owner != nil || !atHome:
		case harness.Named(family).ByDescent:
			if r := latest(at.sessions, family); r != nil {
				return r
			} else if at.env == nil && p.Parent <= 1 {
				f.strays++
			}
		}
	}
	return nil
}

func (f *finder) named(id string) *session.Record {
	if id = steer.CleanSessionID(id); id == "" || f.byID[id] != nil {
		return f.byID[id]
	}
	for _, r := range f.rest {
		f.byID[r.ID] = r
	}
	if f.rest = nil; f.lookUp(id) != nil {
		return f.byID[id]
	}
	return f.lookUp(session.Root(f.dir, id))
}

// lookUp also finds a session that is too long over to have been given.
func (f *finder) lookUp(id string) *session.Record {
	if f.byID[id] == nil {
		f.byID[id] = f.sessions.Find(id)
	}
	return f.byID[id]
}

func latest(sessions []*session.Record, family string) *session.Record {
	for _, r := range slices.Backward(sessions) {
		if r.Harness == family {
			return r
		}
	}
	return nil
}

// details are what is costly to read of a process.
type details struct {
	name, program      string
	env                sys.Env
	args               []string
	passesOn, watchdog bool
	since              time.Time
}

func (b *Brake) detailsOf(p sys.Process) details {
	old, known := b.known[p.ID]
	// A young process may yet exec, and then has another environment.
	if known && old.name == p.Name && p.Age() > 5*time.Second {
		return old
	}
	args := p.Args()
	d := details{name: p.Name, program: p.Name, env: p.Env(), args: args, watchdog: harness.IsWatchdog(args), since: cmp.Or(old.since, time.Now().Add(-p.Age()))}
	// A program that was run from an open file, as Codex runs its own bubblewrap, is named for the descriptor.
	if _, err := strconv.Atoi(p.Name); err == nil && len(args) > 0 {
		p.Name = filepath.Base(args[0])
		d.program = p.Name
	}
	for _, arg := range args[:min(len(args), 2)] {
		// The kernel keeps 15 bytes of a name, and Node.js puts its thread's in its place.
		if base := filepath.Base(arg); len(p.Name) == 15 && strings.HasPrefix(base, p.Name) || d.program == "MainThread" {
			d.program = base
		}
	}
	// A program may have written its arguments into its name.
	d.program, _, _ = strings.Cut(d.program, " ")
	d.passesOn = harness.IsShell(p.Name) || harness.PassesOn(p, nil) || strings.HasPrefix(d.program, "codex")
	b.known[p.ID] = d
	return d
}
