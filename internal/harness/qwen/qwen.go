// Package qwen describes Qwen Code, whose events and answers are Claude Code's.
package qwen

import (
	"cmp"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "qwen"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Qwen Code",
		Folders:  harness.Folders{Variable: "QWEN_HOME", UnderHome: ".qwen", Project: ".qwen"},
		Metering: metering(), Signs: signs(),
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"write_file", "edit", "notebook_edit"}, TakesEnd: true,
			StopHooks: harness.Patterns{User: SettingsFile, Project: SettingsFile},
		},
		LongestHold: time.Minute, NeedsFolder: true, EndsTurns: true, Hookless: []string{"--bare", "--safe-mode"},
		Script: "/qwen-code/cli.js", Servers: []string{"serve"}, Others: []string{"extensions", "hooks", "sessions", "board", "sandbox"},
		Shell: []string{"QWEN_CODE_SESSION_ID", "QWEN_CODE"}, Mark: mark, KillsAfter: 2 * time.Minute,
	}
}

// SettingsFile lists the hooks, in the user's folder or a project's.
const SettingsFile = "settings.json"

func mark(getenv func(string) string, _ []string) harness.Mark {
	if getenv("QWEN_CODE") != "1" { // Its hooks and MCP servers have the id too.
		return harness.Mark{}
	}
	return harness.Naming(getenv("QWEN_CODE_SESSION_ID"))
}

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	e := claude.Read(call, claude.Dialect{})
	readDialog(&e)
	e.MayEcho = e.Phase == harness.Prompt
	e.Result.Text, e.Result.Volatile = cmp.Or(in["tool_response"].Get("llmContent").Raw, e.Result.Text), []string{"PGID: ", "PIDs: "}
	// It takes the answer that ends a turn for one more reason to go on. That comes back as a prompt, where the same answer works.
	e.EchoesEnd = e.Phase == harness.Prompt && in.Text("submitted_prompt") == "" && strings.Contains(in.Text("prompt"), harness.EndReason)
	if e.Phase == harness.PreTool {
		e.CancelLog = harness.CancelLog{Path: in.Text("transcript_path"), Text: `"callId":"` + in.Text("tool_call_id") + `","status":"cancelled"`}
	}
	switch {
	case e.Phase == harness.Prompt && in.Text("prompt") == "": // It fires after every tool result too.
		e.Phase, e.MayEcho = harness.Ignored, false
	case in.Flag("is_interrupt"):
		e.Phase = harness.Interrupt
	case e.Phase != harness.Stop: // Its list of background tasks has another form.
		claude.FollowSubagents(&e, in)
	}
	return e, nil
}
