package harness

import (
	"slices"
	"strings"

	"meshd/internal/sys"
)

// A Purpose is why a harness started a process.
type Purpose int

// The purposes.
const (
	// Command is what its agent runs.
	Command Purpose = iota
	// Helper is what it runs for itself: an MCP or language server, a hook, an updater.
	Helper
	// Either is a process that could be both.
	Either
)

// A Child is what can be seen of a process that a harness has started.
type Child struct {
	sys.Process
	Args []string
	Env  sys.Env
	// Piped reports whether it reads from a pipe or a socket.
	Piped func() bool
	// InTurn reports whether it may have begun during a tool call.
	InTurn func() bool
}

// PurposeOf says why the harness, which has the given environment, started a child. It is a command unless something shows otherwise.
//
// Every harness but one runs a command in a session of its own, and talks to a server or a hook through a pipe.
func (p Program) PurposeOf(c Child, env sys.Env) Purpose {
	switch {
	case p.MarksServers && c.Group == c.PID:
		return Helper
	case p.MarkOn(c.Env, c.Args).Differs(p.MarkOn(env, nil)):
		return Command
	case !p.MarksServers && c.Session != c.PID, Inherits(c.Env, env):
		return Helper
	case !c.Piped():
		return Command
	case slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "meshd-hook") }), !c.InTurn():
		return Helper
	case p.PipesCommands:
		return Command
	case c.Env != nil && Cleared(c.Env):
		return Either
	}
	return Helper
}

// Cleared reports whether an environment is hidden, was emptied, or was written over by a title.
func Cleared(env sys.Env) bool { return env.Get("HOME") == "" || env.Get("PATH") == "" }

// Inherits reports whether a process still has most of a harness's variables. If it were a command, it would then have the mark too.
func Inherits(env, harness sys.Env) bool {
	if Cleared(env) {
		return false
	}
	if Cleared(harness) {
		// Nobody lists this many by hand after env -i.
		return len(env) >= 10
	}
	kept := 0
	for _, entry := range harness {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(env, func(other string) bool { return strings.HasPrefix(other, name+"=") }) {
			kept++
		}
	}
	return 4*kept >= 3*len(harness)
}

// CommandsLead reports whether each of the harness's commands begins a session of its own, in the system's sense.
func (p Program) CommandsLead() bool { return p.Name != "" && !p.MarksServers }
