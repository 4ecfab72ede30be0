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
	// Detail tells a command from a harness that happens to have the same variables.
	Detail string
}

// Naming is the mark that a session's id makes, unless it is empty.
func Naming(session string) Mark { return Mark{Command: session != "", Session: session} }

// MarkedBy is for a harness whose commands, and nothing else, have their session's id in a variable.
func MarkedBy(variable string) func(func(string) string, []string) Mark {
	return func(getenv func(string) string, _ []string) Mark { return Naming(getenv(variable)) }
}

// Differs reports whether a process is a command of the harness that has the other
// mark. A harness that a command started passes that one's mark on to all its children.
func (m Mark) Differs(harness Mark) bool { return m.Command && m != harness }

// SessionVariable is the mark of a home-made agent's commands. meshd's plugins set it where a harness has no mark of its own.
const SessionVariable = "MESHD_SESSION"

// MarkOn reads the harness's mark off a process. For the zero Program it is a home-made agent's.
func (p Program) MarkOn(env sys.Env, args []string) Mark {
	if p.Mark != nil {
		return p.Mark(env.Get, args)
	}
	return Naming(env.Get(SessionVariable))
}
