package harness

import (
	"cmp"
	"strings"

	"meshd/internal/process"
)

// A Mark is what a harness puts in the environment of the commands that its
// agent runs, and of nothing else: its hooks and MCP servers lack it.
type Mark struct {
	// Command is set if the environment has the mark.
	Command bool
	// Session is the id that it names, which may be empty or a subagent's.
	Session string
}

// MarkOf reads one harness's mark.
func MarkOf(harness string, env process.Env) Mark {
	named := func(variable string) Mark { return Mark{env.Get(variable) != "", env.Get(variable)} }
	var m Mark
	switch harness {
	case "claude":
		if strings.HasSuffix(env.Get("AI_AGENT"), "_agent") {
			m = named("CLAUDE_CODE_SESSION_ID")
		}
	case "codex":
		m = named("CODEX_SESSION_ID")
	case "gemini":
		m.Command = env.Get("GEMINI_CLI_IN_SHELL") == "1"
	case "copilot":
		if env.Get("COPILOT_CLI") == "1" {
			m = named("COPILOT_AGENT_SESSION_ID")
		}
	case "opencode":
		m = cmp.Or(named("OPENCODE_SESSION_ID"), named("MESHD_SESSION"))
	default:
		m = named("MESHD_SESSION")
	}
	return m
}

// Differs reports whether a process is a command of the harness that has the other
// mark. A harness that a command started passes that one's mark on to all its children.
func (m Mark) Differs(harness Mark) bool { return m.Command && m != harness }
