package harness

import (
	"cmp"
	"os"
	"slices"
	"time"
)

// goose adapts Goose.
type goose struct{ claude }

func gooseProgram() Program {
	return Program{
		Name: "goose", adapter: goose{},
		// A tool for database migrations has the same name.
		fronts: []string{"", "run", "session", "s", "acp", "serve", "term", "review", "gateway", "gw"},
		// The commands of a subagent name an id that no event has.
		mark: markedBy("AGENT_SESSION_ID"), marksServers: true, ByDescent: true,
		KillsAfter: 5 * time.Minute,
		// It runs no hook after one that keeps the turn going, so this works only if meshd's comes first.
		holdsAt: Stop,
		stopHooks: func(getenv func(string) string, project string) []string {
			const hooks = "/.agents/plugins/*/hooks/hooks.json"
			return []string{cmp.Or(getenv("GOOSE_PATH_ROOT"), getenv("HOME")) + hooks, project + hooks}
		},
	}
}

func (g goose) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "goose", g, cmp.Or(in.text("event"), event))
	e.Phase, e.Cwd, e.Call = claudePhase(e.name), in.text("working_dir"), in.text("tool_call_id")
	// Its start names no folder, and a private session must not be announced meanwhile.
	if e.Cwd == "" {
		e.Cwd, _ = os.Getwd()
		e.guessed = true
	}
	args, failed := in.object("tool_input"), e.name == "PostToolUseFailure"
	e.Continued, e.MayBeRefused, e.Delegates = e.Phase == Stop, failed, e.Tool == "delegate"
	e.Detaches = e.Delegates && args.flag("async") && !failed
	// A subagent that was detached is loaded by its id, which is a date and a number.
	source := args.text("source")
	e.Collects = e.Tool == "load" && !failed && !args.flag("peek") && len(source) > 9 && source[8] == '_' && source[0] == '2'
	return e, nil
}

// isGoosesOwn reports whether an extension is part of Goose. Its tools are named as an MCP server's are.
// "memory" is not listed, as a well-known server has that name too.
func isGoosesOwn(extension string) bool {
	return slices.Contains([]string{
		"analyze", "apps", "autovisualiser", "chatrecall", "code_execution", "computercontroller", "developer", "extensionmanager",
		"orchestrator", "platform", "recipe", "scheduler", "skills", "summarize", "summon", "todo", "tom", "tutorial",
	}, extension)
}

func (goose) takes(p Phase) bool { return p == Stop }

func (goose) deny(a Answer) []byte { return encode(claudeOutput{Decision: "block", Reason: a.Deny}) }

func (goose) blockStop(a Answer) []byte {
	return encode(claudeOutput{Decision: "block", Reason: a.Context})
}
