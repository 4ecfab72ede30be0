package harness

import (
	"meshd/internal/sys"
)

// A Mark is what a harness puts in the environment of the commands that its
// agent runs, and of nothing else: its hooks and MCP servers lack it.
type Mark struct {
	// Command is set if the environment has the mark.
	Command bool
	// Session is the id that it names, which may be empty or a subagent's.
	Session string
	// detail tells a command from a harness that happens to have the same variables.
	detail string
}

// MarkOf reads one harness's mark off a process. For a name that is no harness's, it is a home-made agent's.
func MarkOf(harness string, env sys.Env, args []string) Mark {
	if p := Named(harness); p.mark != nil {
		return p.mark(env.Get, args)
	}
	return naming(env.Get("MESHD_SESSION"))
}

// naming is the mark that a session's id makes, unless it is empty.
func naming(session string) Mark { return Mark{Command: session != "", Session: session} }

// markedBy is for a harness whose commands, and nothing else, have their session's id in a variable.
func markedBy(variable string) func(func(string) string, []string) Mark {
	return func(getenv func(string) string, _ []string) Mark { return naming(getenv(variable)) }
}

// Differs reports whether a process is a command of the harness that has the other
// mark. A harness that a command started passes that one's mark on to all its children.
func (m Mark) Differs(harness Mark) bool { return m.Command && m != harness }
