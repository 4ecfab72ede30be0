// Package goose describes Goose.
package goose

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "goose"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Goose",
		Folders: harness.Folders{Variable: "GOOSE_PATH_ROOT", UnderVariable: ".agents", UnderHome: ".agents", Project: ".agents"},
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"write", "edit"}, TakesOnlyAt: []harness.Phase{harness.Stop},
			// It runs no hook after one that keeps the turn going, so this works only if meshd's comes first.
			HoldsAt:   harness.Stop,
			StopHooks: harness.Patterns{User: pluginHooks, Project: pluginHooks},
		},
		UnhookedSubagents: true, HidesBlockedStops: true, HidesResults: true, CancelKey: "Ctrl-C",
		// A tool for database migrations has the same name.
		Fronts: []string{"", "run", "session", "s", "acp", "serve", "term", "review", "gateway", "gw"},
		// The commands of a subagent name an id that no event has.
		Mark: harness.MarkedBy("AGENT_SESSION_ID"), MarksServers: true, ByDescent: true,
		KillsAfter: 5 * time.Minute,
	}
}

const pluginHooks = "plugins/*/hooks/hooks.json"

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	call.Event = cmp.Or(in.Text("event"), call.Event)
	e := claude.Read(call, dialect{})
	e.Cwd, e.Call = in.Text("working_dir"), in.Text("tool_call_id")
	extension, _, inExtension := strings.Cut(e.Tool, "__")
	e.Server = inExtension && !isBuiltIn(extension)
	// Its start names no folder, and a private session must not be announced meanwhile.
	if e.Cwd == "" {
		e.Cwd, _ = os.Getwd()
		e.Guessed = true
	}
	args, failed := e.Args, e.Name == "PostToolUseFailure"
	e.Continued, e.MayBeRefused, e.Delegates = e.Phase == harness.Stop, failed, e.Tool == "delegate"
	e.Detaches = e.Delegates && args.Flag("async") && !failed
	// A subagent that was detached is loaded by its id, which is a date and a number.
	source := args.Text("source")
	e.Collects = e.Tool == "load" && !failed && !args.Flag("peek") && len(source) > 9 && source[8] == '_' && source[0] == '2'
	return e, nil
}

// isBuiltIn reports whether an extension is part of Goose. Its tools are named as an MCP server's are.
// "memory" is not listed, as a well-known server has that name too.
func isBuiltIn(extension string) bool {
	return slices.Contains([]string{
		"analyze", "apps", "autovisualiser", "chatrecall", "code_execution", "computercontroller", "developer", "extensionmanager",
		"orchestrator", "platform", "recipe", "scheduler", "skills", "summarize", "summon", "todo", "tom", "tutorial",
	}, extension)
}

type dialect struct{ claude.Dialect }

func (dialect) Deny(a harness.Answer) []byte {
	return harness.Encode(claude.Output{Decision: "block", Reason: a.Deny})
}

func (dialect) BlockStop(a harness.Answer) []byte {
	return harness.Encode(claude.Output{Decision: "block", Reason: a.Context})
}
