package harnesses

import (
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/sys"
)

// All returns every harness, the editors too.
func All() []harness.Program { return slices.Clone(all()) }

// Lookup returns the harness with a name, or nil. Its callers share it, and must not change it.
func Lookup(name string) *harness.Program {
	programs := all()
	for i := range programs {
		if programs[i].Name == name {
			return &programs[i]
		}
	}
	return nil
}

// Named returns the harness with a name if meshd knows its processes, which leaves out the editors, or else the zero Program.
func Named(name string) harness.Program {
	if p := Lookup(name); p != nil && !p.Editor {
		return *p
	}
	return harness.Program{}
}

// IsEditor reports whether a harness is an editor, whose agent's commands cannot be told from its person's.
func IsEditor(name string) bool {
	p := Lookup(name)
	return p != nil && p.Editor
}

// Identify says which harness a command line runs, and as what.
func Identify(args []string) (harness.Program, harness.Role) { return harness.Identify(all(), args) }

// MarkOf reads one harness's mark off a process. For a name that is no harness's, it is a home-made agent's.
func MarkOf(name string, env sys.Env, args []string) harness.Mark {
	return Named(name).MarkOn(env, args)
}

// IsDaemon reports whether a command line runs a harness's server that all the user's sessions share.
func IsDaemon(args []string) bool {
	p, role := Identify(args)
	return role != harness.Front && slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(p.Daemons, arg) })
}

// IsWatchdog reports whether a command line is that of a shell that a harness puts around a command.
func IsWatchdog(args []string) bool {
	return slices.ContainsFunc(all(), func(p harness.Program) bool { return p.IsWatchdog != nil && p.IsWatchdog(args) })
}

// IsWrapper reports whether a program is one of a harness's that only runs a command.
func IsWrapper(program string) bool {
	return slices.ContainsFunc(all(), func(p harness.Program) bool {
		return p.WrapperPrefix != "" && strings.HasPrefix(program, p.WrapperPrefix)
	})
}

// InAgentShell reports whether this process was started from an agent's shell
// tool, and whose.
func InAgentShell(getenv func(string) string) (name string, ok bool) {
	isSet := func(variable string) bool { return getenv(variable) != "" }
	for _, p := range all() {
		if slices.ContainsFunc(p.Shell, isSet) || p.Shell == nil && p.Mark != nil && p.Mark(getenv, nil).Command {
			return p.Name, true
		}
	}
	// The first is a convention that several harnesses follow.
	if isSet("AI_AGENT") || isSet(harness.SessionVariable) {
		return "coding agent", true
	}
	return "", false
}
