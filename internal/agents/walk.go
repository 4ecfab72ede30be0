package agents

import (
	"cmp"
	"fmt"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// A walk goes down the process table from its roots.
type walk struct {
	Snapshot
	Census
	*sessions
	byPID    map[int]*Entry
	children map[int][]*Entry
	// above has the sessions whose process, or whose terminal, is below each process.
	above map[int]Claim
	// inSession has the claims on the system's sessions that commands have begun.
	inSession map[int][]Claim
	// inUse has, for each tag, the start of a terminal server that has it and has given someone a shell.
	inUse map[sys.Tag]int64
	// hosts counts the harnesses that have been visited.
	hosts int
}

// A place is what is known of a process from those above it.
type place struct {
	parent *Entry
	claims []Claim
	why    Reason
	top    sys.ID
	// host is the nearest harness, and helper the child of it that the process is under, if that is no command.
	host   *host
	helper *Entry
	// server is the nearest shared server, unless there is a harness in between.
	server *Entry
	// serverClaims are those that it would have, were it not shared.
	serverClaims []Claim
	// env is that of the nearest harness, meshd or shared server. A mark that is passed on from there proves nothing.
	env sys.Env
	// listed is set if a program above is shown, and inWatchdog if the parent is the shell that Droid puts around a command.
	listed, inWatchdog bool
	// underRunningShell is set if the parent is a shell that cannot be suspended.
	underRunningShell bool
}

// A host is a process that runs sessions.
type host struct {
	*Entry
	sessions Claim
	// program is set if it is a harness that meshd knows, and exec if it is meshd exec.
	program *harness.Program
	exec    bool
}

func newWalk(s Snapshot) *walk {
	w := &walk{Snapshot: s, byPID: make(map[int]*Entry, len(s.Table)), children: map[int][]*Entry{}, above: map[int]Claim{}, inSession: map[int][]Claim{}}
	for i := range s.Table {
		w.byPID[s.Table[i].PID] = &s.Table[i]
	}
	for i := range s.Table {
		if p := &s.Table[i]; w.parentOf(p) != nil {
			w.children[p.Parent] = append(w.children[p.Parent], p)
		}
	}
	w.inUse = map[sys.Tag]int64{}
	for i := range s.Table {
		if p := &s.Table[i]; p.Carries != 0 && hasTerminals(p) && slices.ContainsFunc(w.children[p.PID], isInteractive) {
			w.inUse[p.Carries] = p.Began
		}
	}
	w.sessions = indexSessions(s, w.runs)
	for id, hosted := range w.hosted {
		// A table is not read at one instant, so its parents may form a loop.
		for p, n := w.parentOf(w.byPID[id.PID]), 0; p != nil && n < len(s.Table); p, n = w.parentOf(p), n+1 {
			w.above[p.PID] = append(w.above[p.PID], hosted...)
		}
	}
	return w
}

func (w *walk) runs(id sys.ID) bool { return w.byPID[id.PID] != nil && w.byPID[id.PID].ID == id }

func (w *walk) parentOf(p *Entry) *Entry {
	if p.Parent == p.PID {
		return nil
	}
	return w.byPID[p.Parent]
}

func (w *walk) all() {
	w.Census = Census{Processes: slices.Grow(w.Processes[:0], len(w.hosted))}
	for i := range w.Table {
		if p := &w.Table[i]; w.parentOf(p) == nil {
			w.visit(p, place{})
		}
	}
}

func (w *walk) visit(p *Entry, at place) {
	known := isShared(p)
	shared := known || w.givesShells(p, at)
	w.claim(p, &at, shared)
	// What launched a harness is no command of that harness's sessions, though it may have their mark.
	at.claims = slices.DeleteFunc(slices.Clone(at.claims), func(c Claim) bool { return w.launches(p, c) })
	if len(at.claims) == 0 {
		at.top, at.why = sys.ID{}, ""
	}
	if p.PID == w.Self {
		w.SelfIsPersons = at.server != nil && len(at.claims) == 0 && sameMarks(p.Env, at.server.Env)
	}
	here := Process{Entry: *p, Program: programOf(p)}
	if at.host != nil && at.helper != nil {
		here.Serves = at.host.sessions
	}
	next := w.hostAt(p, at)
	if next != nil {
		here.Serves, w.hosts = next.sessions, w.hosts+1
	}
	switch {
	case shared && !known && len(at.claims) > 0:
		here.Claims, here.Top, here.Why = at.claims, p.ID, Unsure
		at = place{server: p, env: p.Env}
	case shared:
		here.Shared = true
		if len(at.claims) > 0 && here.Serves == nil {
			here.Serves = at.claims[len(at.claims)-1]
		}
		at = place{server: p, serverClaims: at.claims, env: p.Env}
	case w.isMeshd(p):
		if !slices.Contains(p.Args, "exec") {
			at = place{}
		}
		at.env = p.Env
	case len(at.claims) > 0:
		w.command(&here, &at)
	}
	if next != nil && (!shared || next.program != nil) {
		at.host, at.helper, at.server, at.env, at.listed = next, nil, nil, p.Env, false
	}
	first, hosts := len(w.Processes), w.hosts
	if len(here.Claims)+len(here.Serves) > 0 {
		w.Processes = append(w.Processes, here)
	}
	at.parent = p
	for _, child := range w.children[p.PID] {
		w.visit(child, at)
	}
	if len(here.Claims) > 0 && !at.listed && len(w.Processes) == first+1 && w.hosts == hosts {
		w.Processes[first].Shown = true // It is a shell with nothing under it.
	}
}

// command fills in a process that is claimed, and the place of its children.
func (w *walk) command(p *Process, at *place) {
	at.top = cmp.Or(at.top, p.ID)
	p.Claims, p.Top, p.Why, p.Fronts = at.claims, at.top, at.why, w.fronted[p.ID]
	first := at.server != nil && at.server == at.parent && hasTerminals(at.server)
	// A shell with job control gives each command a group of its own, and goes on when that stops.
	if at.underRunningShell && p.Group != at.parent.Group && p.Session == at.parent.Session {
		at.why = cmp.Or(at.why, Watched)
		p.Why = at.why
	}
	at.underRunningShell = first && harness.IsShell(p.Name)
	switch {
	case p.Why != "":
	case p.Foreign:
		p.Why = OtherUser
	case at.underRunningShell && len(w.children[p.PID]) > 0 && w.Waits(p.Entry):
		p.Leads = true
	case first, at.parent != nil && isOneOf(debuggers, *at.parent):
		p.Why = Watched
	case at.helper == nil && isClient(p.Entry):
		p.Why = Elsewhere
	}
	watchdog := harnesses.IsWatchdog(p.Args)
	at.listed, at.inWatchdog = at.listed || watchdog && at.inWatchdog, watchdog
	p.Shown = !at.listed && !passesOn(*p)
	at.listed = at.listed || p.Shown
}

func (w *walk) isMeshd(p *Entry) bool {
	return p.Name == "meshd" || p.Name == "meshd-hook" || p.PID == w.Self
}

// launches reports whether a process is, or has started, the harness of a session in a claim.
func (w *walk) launches(p *Entry, c Claim) bool {
	program, role := "", harness.Other
	if c[0].Harness == session.Exec {
		found, as := harnesses.Identify(p.Args)
		program, role = found.Name, as
	}
	// A harness under meshd exec answers for itself, and so does the launcher that only waits for it.
	stands := func(r *session.Record) bool {
		return slices.Contains(c, r) || role != harness.Other && r.Harness == program && slices.Contains(r.MayFollow, c[0].ID)
	}
	inside := func(r *session.Record) bool {
		return slices.Contains(r.MayFollow, c[0].ID) && c[0].Harness == session.Exec
	}
	return slices.ContainsFunc(w.above[p.PID], stands) || slices.ContainsFunc(w.fronted[p.ID], stands) ||
		slices.ContainsFunc(w.hosted[p.ID], func(r *session.Record) bool { return stands(r) || inside(r) })
}

// hostAt returns the process as a host, or nil if it runs no sessions.
func (w *walk) hostAt(p *Entry, at place) *host {
	if p.Foreign {
		return nil
	}
	h := &host{Entry: p, sessions: w.hosted[p.ID]}
	program, role := harnesses.Identify(p.Args)
	for _, r := range h.sessions {
		h.exec = h.exec || r.Harness == session.Exec
		if r.Proven && r.Harness == program.Name {
			h.program = harnesses.Lookup(program.Name)
		}
	}
	if len(h.sessions) > 0 {
		return h
	}
	hookless := role != harness.Other && role != harness.Spare && len(at.claims)+len(w.above[p.PID])+len(w.fronted[p.ID]) == 0
	if !hookless || !w.IsHome(p.Env.Get("HOME")) {
		return nil
	}
	r := &session.Record{Session: steer.Session{ID: fmt.Sprint("pid-", p.PID), Started: p.Began, MidRun: true}}
	r.Harness, r.Process, r.Cwd, r.Working = program.Name, p.ID, w.Cwd(*p), true
	r.Lane, _ = steer.CleanLane(p.Env.Get("MESHD_LANE"))
	w.Hookless = append(w.Hookless, r)
	h.sessions, h.program = Claim{r}, harnesses.Lookup(program.Name)
	return h
}

// learnSessions notes the system's sessions that commands have begun, and reports whether a process in one is unclaimed.
func (w *walk) learnSessions() bool {
	claimed := map[int]bool{}
	for _, p := range w.Processes {
		if len(p.Claims) > 0 && p.Why != Unsure {
			claimed[p.PID] = true
		}
	}
	for _, p := range w.Processes {
		if !claimed[p.PID] {
			continue
		}
		// Without its leader, it may be that of a person's terminal which has closed.
		leaderless := w.byPID[p.Session] == nil && !p.Terminal && harnesses.Named(p.Owner().Harness).CommandsLead()
		if p.Session > 1 && (claimed[p.Session] || leaderless) {
			w.inSession[p.Session] = p.Claims
		}
	}
	return slices.ContainsFunc(w.Table, func(p Entry) bool { return !claimed[p.PID] && w.inSession[p.Session] != nil })
}
