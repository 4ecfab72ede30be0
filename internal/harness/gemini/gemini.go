// Package gemini describes Gemini CLI.
package gemini

import (
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "gemini"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Gemini CLI",
		Folders:  harness.Folders{Variable: "GEMINI_CLI_HOME", UnderVariable: ".gemini", UnderHome: ".gemini", Project: ".gemini"},
		Metering: metering(), Signs: signs(),
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"write_file", "replace"}, TakesEnd: true,
			StopHooks: harness.Patterns{User: SettingsFile, Project: SettingsFile},
		},
		Silent: 30 * time.Second, NeedsFolder: true, EndsTurns: true, Calls: calls,
		Others: []string{"extensions", "skills", "hooks"},
		Shell:  []string{"GEMINI_CLI_IN_SHELL", "GEMINI_CLI"}, ByDescent: true,
		Mark: func(getenv func(string) string, _ []string) harness.Mark {
			return harness.Mark{Command: getenv("GEMINI_CLI_IN_SHELL") == "1"}
		},
		KillsAfter: 5 * time.Minute, KillsSilent: true,
	}
}

// SettingsFile lists the hooks, in the user's folder or a project's.
const SettingsFile = "settings.json"

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	e := claude.Read(call, dialect{})
	e.Phase = phase(e.Name)
	readDialog(&e, in)
	e.MayEcho = e.Phase == harness.Prompt
	e.Server = in["mcp_context"].IsObject()
	if response := in["tool_response"]; response.Exists() {
		text := response.Get("llmContent").Raw
		failed := response.Get("error").Exists() || strings.Contains(text, `\nExit Code: `)
		e.Result = harness.Result{Text: text, Failed: failed, Volatile: []string{"PGID: ", "PIDs: ", "PID: ", "/tool-outputs/"}}
	}
	e.Delegates = e.Tool == "invoke_agent"
	// Of a tool that fails, the model reads the error alone.
	e.Silent = in["tool_response"].Get("error").Exists() && !e.Delegates
	if e.Phase == harness.PreTool {
		e.CancelLog = harness.CancelLog{Path: in.Text("transcript_path"), Text: `"type":"info","content":"` + cancelled + `"`}
	}
	return e, nil
}

func phase(event string) harness.Phase {
	switch event {
	case "SessionStart":
		return harness.Start
	case "BeforeAgent":
		return harness.Prompt
	case "BeforeTool":
		return harness.PreTool
	case "AfterTool":
		return harness.PostTool
	case "AfterAgent":
		return harness.Stop
	case "SessionEnd":
		return harness.End
	}
	return harness.Ignored
}

// dialect is Claude Code's but for a denial.
type dialect struct{ claude.Dialect }

func (dialect) Deny(a harness.Answer) []byte {
	return harness.Encode(claude.Output{Decision: "deny", Reason: a.Deny, SystemMessage: a.Notice})
}
