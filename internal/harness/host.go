package harness

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/sys"
)

// A Host is the process that runs a session, and the one that its person launched.
type Host struct {
	// Process runs the session, and is zero if it cannot be told.
	Process sys.ID
	// Proven is set if that is the harness's own program, or the event names it.
	// Otherwise it is only what the hook was found under.
	Proven bool
	// Dedicated is set if it is a harness that meshd knows, so that all it starts is an agent's command or its own helper.
	Dedicated bool
	// Terminal is what was launched, Age ago: the same process, or a server's front.
	Terminal sys.ID
	Age      time.Duration
	// Crowded is set if sessions that have nothing to do with each other may share the Terminal.
	Crowded bool
	// Fronts are those that a server's session may be shown in.
	Fronts []sys.ID
	// Headless is set if the process was started for one task, or serves no terminal.
	Headless bool
}

// FindHost looks for the event's host, above a hook with the given parent and home.
func (e Event) FindHost(parent int, home string) Host {
	if e.PID != 0 {
		p, err := sys.Read(e.PID)
		return Host{Process: p.ID, Proven: err == nil, Terminal: p.ID, Age: p.Age(), Crowded: true}
	}
	// What runs the generic hook may be gone a moment later, while its agent is not.
	if e.isHomeMade() {
		return Host{}
	}
	for p, err := range ancestors(parent) {
		if err != nil {
			break
		}
		args := p.Args()
		program, role := Identify(args)
		if program.Name == "" && PassesOn(p, args) {
			continue
		}
		h := Host{Process: p.ID, Terminal: p.ID, Age: p.Age(), Crowded: e.inEditor()}
		env := p.Env() // A program can keep it from being read.
		h.Proven = (program.Name == e.Harness || e.inEditor()) && (env == nil || sys.SamePath(env.Get("HOME"), home))
		h.Dedicated = h.Proven && program.Name == e.Harness
		h.Headless = program.Name == "codex" && isCodexExec(args) || program.Name == "claude" && (slices.Contains(args, "-p") || slices.Contains(args, "--print"))
		if h.Proven && role == Server {
			h.findFront(e, home)
		}
		return h
	}
	return Host{}
}

// Wakeable reports whether something can start a turn in the session once it is idle, with a terminal to show it.
func (e Event) Wakeable(host func() Host, getenv func(string) string) bool {
	switch e.caller.(type) {
	case claude:
		// Without a person, a waiter would keep the run from ending.
		return getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" && !host().Headless
	case codex:
		return host().Proven && !host().Headless
	}
	return e.wakes && !host().Headless
}

// MayShareServer reports whether the session may run in a server, apart from its terminal.
func (e Event) MayShareServer() bool { return Named(e.Harness).servers != nil }

func (e Event) inEditor() bool { return IsEditor(e.Harness) }

// IsEditor reports whether a harness is an editor, whose agent's commands cannot be told from its person's.
func IsEditor(name string) bool { return name == "vscode" || name == "cursor" }

// PassesOn reports whether a process is one that only runs another command.
func PassesOn(p sys.Process, args []string) bool {
	wrappers := []string{"env", "timeout", "time", "sudo", "su", "runuser", "setsid", "flock", "xargs", "nsenter", "unshare", "strace", "nohup", "nice", "bwrap"}
	return IsShell(p.Name) || len(args) > 0 && IsShell(filepath.Base(args[0])) || slices.Contains(wrappers, p.Name)
}

// findFront picks the terminal of a server's session. Nothing links the two,
// so it is the oldest front in the session's folder, or else the oldest of all.
func (h *Host) findFront(e Event, home string) {
	var fronts, inFolder []sys.Process
	folder, _ := filepath.EvalSymlinks(e.Cwd)
	for _, r := range Running(sys.List(), home) {
		if r.Name == e.Harness && r.Role == Front && !r.Alone() {
			fronts = append(fronts, r.Process)
			if cwd := r.Process.Cwd(); sys.SamePath(cwd, folder) || cwd == e.Cwd {
				inFolder = append(inFolder, r.Process)
			}
		}
	}
	if len(inFolder) > 0 {
		fronts = inFolder
	}
	h.Crowded, h.Headless = len(fronts) != 1, len(fronts) == 0
	for _, front := range fronts {
		h.Fronts = append(h.Fronts, front.ID)
	}
	if len(fronts) > 0 {
		oldest := slices.MinFunc(fronts, func(a, b sys.Process) int { return cmp.Compare(a.Start, b.Start) })
		h.Terminal, h.Age = oldest.ID, oldest.Age()
	}
}

// ancestors yields a process and each above it, and ends at the first that cannot be read.
func ancestors(pid int) iter.Seq2[sys.Process, error] {
	return func(yield func(sys.Process, error) bool) {
		for pid > 0 {
			p, err := sys.Read(pid)
			if !yield(p, err) || err != nil {
				return
			}
			pid = p.Parent
		}
	}
}

// An Instance is a running process of a harness.
type Instance struct {
	Program
	Role    Role
	Process sys.Process
	Args    []string
	Env     sys.Env
}

// Alone reports whether it is a front that is known to use no server.
func (i Instance) Alone() bool { return i.Name == "codex" && isCodexExec(i.Args) }

// Running picks the harnesses with the given home out of the process table. It
// leaves out those that are no agents, and the launchers that only wait for one.
func Running(table []sys.Process, home string) (found []Instance) {
	for _, p := range table {
		args := p.Args()
		if program, role := Identify(args); role != Other {
			if env := p.Env(); home != "" && sys.SamePath(env.Get("HOME"), home) {
				found = append(found, Instance{program, role, p, args, env})
			}
		}
	}
	all := slices.Clone(found)
	return slices.DeleteFunc(found, func(launcher Instance) bool {
		return slices.ContainsFunc(all, func(child Instance) bool {
			// An agent that a command of another's starts leads a group of its own.
			return child.Process.Parent == launcher.Process.PID && child.Process.Group == launcher.Process.Group &&
				child.Name == launcher.Name && child.Role == launcher.Role
		})
	})
}
