package harness

import (
	"strings"
	"time"
)

// kimi adapts Kimi Code.
type kimi struct{}

type kimiOutput struct {
	Message  string       `json:"message,omitempty"`
	Specific hookSpecific `json:"hookSpecificOutput,omitzero"`
}

func kimiProgram() Program {
	return Program{
		Name: "kimi", adapter: kimi{}, longestHold: 10 * time.Minute, title: "kimi-code",
		others:    []string{"export", "fork", "provider", "session", "vis", "migrate"},
		ByDescent: true, NeedsFolder: true, pipesCommands: true, mark: kimiMark,
		// It moves a command to the background after one minute, and gives it ten more there.
		KillsAfter: 11 * time.Minute,
		// It takes no answer that ends a turn, and waits for a hook only so long.
		holdsAt: Stop,
	}
}

// kimiMark goes by how Kimi Code keeps its commands from asking for input, since it has no variable of
// its own. A CI job may set the same for Kimi Code itself, but each command also begins with a cd.
func kimiMark(getenv func(string) string, args []string) Mark {
	if getenv("TERM") != "dumb" || getenv("NO_COLOR") != "1" || getenv("GIT_TERMINAL_PROMPT") == "" {
		return Mark{}
	}
	if len(args) == 3 && args[1] == "-c" && strings.HasPrefix(args[2], "cd '") {
		return Mark{Command: true, detail: args[2]}
	}
	return Mark{Command: true, detail: getenv("OLDPWD")}
}

func (k kimi) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "kimi", k, event)
	e.Phase, e.Call, e.Subagent, e.Agent = claudePhase(e.name), in.text("tool_call_id"), false, ""
	e.MayBeRefused, e.Delegates = e.name == "PostToolUseFailure", e.Tool == "Agent" || e.Tool == "AgentSwarm"
	e.Detaches = e.Delegates && in.object("tool_input").flag("run_in_background") && !e.MayBeRefused
	return e, nil
}

func (kimi) takes(p Phase) bool { return p == Prompt || p == Stop }

func (kimi) deny(a Answer) []byte { return encode(kimiOutput{Specific: claudeDenial(a.Deny)}) }

func (kimi) inform(_ string, a Answer) []byte { return encode(kimiOutput{Message: a.Context}) }

func (kimi) blockStop(a Answer) []byte { return encode(kimiOutput{Specific: claudeDenial(a.Context)}) }
