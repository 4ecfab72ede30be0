// Package guard finds the gaps in a machine's brake: the agents that run with no
// hook, and the hooks that have gone. It reads the process table and the
// harnesses' settings, and looks only at the processes that have the user's home.
//
// An agent that has not been heard from is not unguarded for that alone, since
// some harnesses run no hook before the first prompt. There must be a cause.
package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/harnesses/setups"
	"meshd/internal/index"
	"meshd/internal/install"
	"meshd/internal/repo"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// Silent is the one cause for which an agent may be doing nothing at all.
const Silent = "its hook has not fired since it was started: it waits at a dialog, or rejects its settings"

// Survey returns the gaps in a store's brake, given the processes and its sessions.
func Survey(table []agents.Entry, dir store.Dir, home string, private index.Private, sessions []*session.Record) agents.Gaps {
	hooks := findHooks(dir, home, sessions)
	gaps := agents.Gaps{Unhooked: hooks.lostHarnesses(), HookGone: hooks.lostSessions(), FailedOpen: session.LastFailure(dir).At}
	gaps.Unrecorded = session.Unrecorded(dir, time.Now())
	if home == "" {
		return gaps
	}
	s := newSurvey(table, dir, home, sessions)
	for _, i := range s.running {
		why, as := s.examine(i)
		if why == "" {
			continue
		}
		cwd := i.Process.Cwd()
		as.Private = private.Holds(cwd)
		as.Repo, as.OtherRepos = new(repo.Finder).Name(cwd)
		wrapped := slices.ContainsFunc(sessions, func(r *session.Record) bool { return r.Ended == 0 && r.ID == i.Env.Get(session.ExecVariable) })
		if wrapped {
			as.MayFollow = append(slices.Clip(as.MayFollow), i.Env.Get(session.ExecVariable))
		}
		gaps.Unguarded = append(gaps.Unguarded, agents.Agent{Wrapped: wrapped, PID: i.Process.PID, Harness: i.Name, Cwd: cwd, Why: why, Session: as})
	}
	for _, r := range sessions {
		if LostFolder(r) {
			why := "its folder is gone, so its hook cannot start"
			gaps.Unguarded = append(gaps.Unguarded, agents.Agent{PID: r.Process.PID, Harness: r.Harness, Cwd: r.LastCwd, Why: why, Session: r.Session})
		}
	}
	return gaps
}

// LostFolder reports whether a session that may yet call tools has lost the folder in which its harness starts the hook.
func LostFolder(r *session.Record) bool {
	if r.Ended != 0 || !r.Proven || r.LastCwd == "" || !harnesses.Named(r.Harness).NeedsFolder || !r.Process.Visible() {
		return false
	}
	_, err := os.Stat(r.LastCwd)
	return errors.Is(err, fs.ErrNotExist) && (r.Working || !r.Terminal.Gone())
}

type survey struct {
	dir      store.Dir
	table    []agents.Entry
	running  []harness.Instance
	sessions []*session.Record
	// latest has, for each process, the place of the last session that runs in it or is shown by it.
	latest map[sys.ID]int
	// untied has the places of the open sessions that were stored without a process.
	untied []int
}

func newSurvey(table []agents.Entry, dir store.Dir, home string, sessions []*session.Record) survey {
	s := survey{dir: dir, table: table, sessions: sessions, latest: map[sys.ID]int{}}
	for _, e := range table {
		if program, role := harnesses.Identify(e.Args); role != harness.Other && !e.Foreign {
			s.running = append(s.running, harness.Instance{Program: program, Role: role, Process: e.Process, Args: e.Args, Env: e.Env})
		}
	}
	s.running = harnesses.Agents(s.running, home)
	if len(s.running) == 0 {
		return s
	}
	for n, r := range sessions {
		s.latest[r.Process], s.latest[r.Terminal] = n, n
		if !r.Proven && r.Ended == 0 {
			s.untied = append(s.untied, n)
		}
	}
	return s
}

// examine says why no hook covers a harness's process, or "" if one does or may, and which session it is.
func (s survey) examine(i harness.Instance) (why string, as steer.Session) {
	if i.Role == harness.Spare && !i.SpareInUse(i) {
		return "", as
	}
	if r := s.heardFrom(i); r != nil {
		// The others keep the hooks that they started with.
		if i.ReloadsHooks && r.Ended == 0 && r.Proven && s.wasInstalled(i) {
			why, _ = s.wiring(i)
		}
		return why, r.Session
	}
	as.Lane, _ = steer.CleanLane(i.Env.Get("MESHD_LANE"))
	if i.Role == harness.Server {
		if s.runsCommand(i) && !s.hasFront(i) {
			why = "it runs commands, and its hook has never fired"
		}
		return why, as
	}
	if flag := s.hooklessFlag(i); flag != "" {
		return "it was started with " + flag, as
	}
	why, since := s.wiring(i)
	switch {
	case why != "":
	case time.Since(since) < s.oldestBehind(i).Age():
		why = "it was started before its hook was installed"
	case s.runsCommand(i):
		why = "it runs a command, and its hook has never fired"
	case i.Silent > 0 && i.HooklessFlag(i.Args) == "" && i.Process.Age() > i.Silent:
		why = Silent
	}
	return why, as
}

// heardFrom returns the latest session that shows a process's hook to work.
func (s survey) heardFrom(i harness.Instance) *session.Record {
	latest, tied := s.latest[i.Process.ID]
	launched := time.Now().Add(-i.Process.Age() - time.Second).UnixMilli()
	for _, n := range slices.Backward(s.untied) {
		if tied && n <= latest {
			break
		}
		if r := s.sessions[n]; r.Harness == i.Name && r.Seen >= launched && install.SameFile(r.Cwd, i.Process.Cwd()) && s.hooklessFlag(i) == "" {
			return r
		}
	}
	if !tied {
		return nil
	}
	return s.sessions[latest]
}

// wiring says what is wrong with the settings that a process has, or else when they were last written.
func (s survey) wiring(i harness.Instance) (why string, since time.Time) {
	if s.hookedForOneRun(i) {
		return "", time.Time{}
	}
	env, h := s.env(i), setups.Named(i.Name)
	users := env.Standing(h)
	if users.State == harness.HookUntrusted && slices.Contains(i.Args, h.TrustFlag) {
		wired, _ := env.Inspect(h)
		return "", time.Unix(0, store.StampOf(wired.Path).Modified)
	}
	for project := env.Folder; users.Fault != "" && project != filepath.Dir(project); project = filepath.Dir(project) {
		env.Project = project
		if projects := env.OwnStanding(h); projects.Fault == "" {
			return "", projects.Written
		}
	}
	return users.Fault, users.Written
}

// env returns the machine as a process sees it.
func (s survey) env(i harness.Instance) install.Env {
	return install.Env{Getenv: i.Env.Get, Home: i.Env.Get("HOME"), Folder: i.Process.Cwd(), Store: string(s.dir), Root: "/"}
}

// wasInstalled reports whether meshd put the harness's hook in. One that it knows
// nothing of, and that has fired, comes from somewhere that it does not look.
func (s survey) wasInstalled(i harness.Instance) bool {
	return session.EntryRan(s.dir, session.FromSystem, i.Name) || slices.ContainsFunc(wirings(s.dir), func(w Wiring) bool { return w.Harness == i.Name })
}

// oldestBehind returns the process that read the settings for a front: its server, if that is older.
func (s survey) oldestBehind(i harness.Instance) sys.Process {
	oldest := i.Process
	for _, other := range s.running {
		if other.Name == i.Name && other.Role == harness.Server && !i.Alone() && other.Process.Start < oldest.Start && s.heardFrom(other) == nil {
			oldest = other.Process
		}
	}
	return oldest
}

// hasFront reports whether a front is counted for a server.
func (s survey) hasFront(server harness.Instance) bool {
	return slices.ContainsFunc(s.running, func(i harness.Instance) bool {
		if i.Name != server.Name || i.Role != harness.Front || i.Alone() {
			return false
		}
		why, _ := s.examine(i)
		return why != ""
	})
}

func (s survey) runsCommand(i harness.Instance) bool {
	return slices.ContainsFunc(s.table, func(p agents.Entry) bool {
		// A process shows no environment while it starts or ends, and a harness's own helper would then pass for a command.
		if p.Parent != i.Process.PID || p.Foreign || len(p.Env) == 0 && time.Since(time.UnixMilli(p.Began)) < time.Second {
			return false
		}
		// With no hook, no turn is known.
		child := harness.Child{Process: p.Process, Args: p.Args, Env: p.Env, Piped: p.Piped, InTurn: func() bool { return false }}
		return i.PurposeOf(child, i.Env) == harness.Command
	})
}

// hooklessFlag returns the flag that keeps a process from running the store's hook, or "".
func (s survey) hooklessFlag(i harness.Instance) string {
	flag := i.HooklessFlag(i.Args)
	if flag == "" || i.SparesOneRun(flag) && s.hookedForOneRun(i) {
		return ""
	}
	// The user's own entries, however old, are nothing to such a process.
	env, h := s.env(i), setups.Named(i.Name)
	if managed, _ := env.InspectManaged(h); env.Standing(h).Enforced && time.Since(time.Unix(0, store.StampOf(managed.Path).Modified)) >= i.Process.Age() {
		return ""
	}
	return flag
}

func (s survey) hookedForOneRun(i harness.Instance) bool {
	return install.HookedForOneRun(i.Name, string(s.dir), i.Env.Get)
}
