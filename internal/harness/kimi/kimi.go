// Package kimi describes Kimi Code.
package kimi

import (
	"cmp"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "kimi"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Kimi Code",
		Folders:  folders(),
		Metering: metering(),
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"Write", "Edit"}, TakesOnlyAt: []harness.Phase{harness.Prompt, harness.Stop},
			// It takes no answer that ends a turn, and waits for a hook only so long.
			HoldsAt: harness.Stop,
		},
		LongestHold: LongestHold, NeedsFolder: true, SubagentsStopUnmarked: true,
		ProcessName: "kimi-code", Others: []string{"export", "fork", "provider", "session", "vis", "migrate"},
		Mark: mark, ByDescent: true, PipesCommands: true,
		// It moves a command to the background after one minute, and gives it ten more there.
		KillsAfter: 11 * time.Minute,
	}
}

func folders() harness.Folders {
	return harness.Folders{Variable: "KIMI_CODE_HOME", UnderHome: ".kimi-code"}
}

// LongestHold is the longest timeout that Kimi Code takes for a hook. With a longer one it runs no hook at all.
const LongestHold = 10 * time.Minute

type output struct {
	Message  string          `json:"message,omitempty"`
	Specific claude.Specific `json:"hookSpecificOutput,omitzero"`
}

// mark goes by how Kimi Code keeps its commands from asking for input, since it has no variable of
// its own. A CI job may set the same for Kimi Code itself, but each command also begins with a cd.
func mark(getenv func(string) string, args []string) harness.Mark {
	if getenv("TERM") != "dumb" || getenv("NO_COLOR") != "1" || getenv("GIT_TERMINAL_PROMPT") == "" {
		return harness.Mark{}
	}
	if len(args) == 3 && args[1] == "-c" && strings.HasPrefix(args[2], "cd '") {
		return harness.Mark{Command: true, Detail: args[2]}
	}
	return harness.Mark{Command: true, Detail: getenv("OLDPWD")}
}

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	e := claude.Read(call, dialect{})
	e.Call = in.Text("tool_call_id")
	e.Result.Text = cmp.Or(in["tool_output"].Raw, e.Result.Text)
	e.Subagent, e.Agent = false, ""
	e.MayBeRefused, e.Delegates = e.Name == "PostToolUseFailure", e.Tool == "Agent" || e.Tool == "AgentSwarm"
	e.Detaches = e.Delegates && e.Args.Flag("run_in_background") && !e.MayBeRefused
	readDialog(&e, in)
	if e.Phase == harness.Prompt || e.Phase == harness.Stop {
		e.Log = transcript(call, e.Session)
	}
	return e, nil
}

type dialect struct{}

func (dialect) Deny(a harness.Answer) []byte {
	return harness.Encode(output{Specific: claude.Denial(a.Deny)})
}

func (dialect) Inform(_ string, a harness.Answer) []byte {
	return harness.Encode(output{Message: a.Context})
}

func (dialect) BlockStop(a harness.Answer) []byte {
	return harness.Encode(output{Specific: claude.Denial(a.Context)})
}
