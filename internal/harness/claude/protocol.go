package claude

import (
	"cmp"
	"strings"

	"meshd/internal/harness"
)

// Output is an answer.
type Output struct {
	Decision      string   `json:"decision,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	Specific      Specific `json:"hookSpecificOutput,omitzero"`
	SystemMessage string   `json:"systemMessage,omitempty"` // for the person only
}

// Specific is the part of an answer that depends on the event.
type Specific struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
	// Only VS Code blocks a stop from in here.
	StopDecision string `json:"decision,omitempty"`
	StopReason   string `json:"reason,omitempty"`
}

// Read reads the keys of Claude Code's input.
func Read(call harness.Call, dialect harness.Dialect) harness.Event {
	in := call.Input
	name := cmp.Or(in.Text("hook_event_name"), call.Event)
	var needs string
	if name == "StopFailure" {
		needs = harness.NeedsError
	}
	return harness.Event{
		Needs:     needs,
		Log:       in.Text("transcript_path"),
		Phase:     Phase(name),
		Session:   in.Text("session_id"),
		Subagent:  in.Text("agent_id") != "",
		Agent:     in.Text("agent_id"),
		Source:    in.Text("source"),
		Call:      in.Text("tool_use_id"),
		Cwd:       in.Text("cwd"),
		Tool:      in.Text("tool_name"),
		Server:    strings.HasPrefix(in.Text("tool_name"), "mcp__"),
		Args:      in.Object("tool_input"),
		Result:    harness.Result{Text: cmp.Or(in["tool_response"].Raw, in["error"].Raw), Failed: name == "PostToolUseFailure"},
		Continued: in.Flag("stop_hook_active"),
		Dialect:   dialect,
		Name:      name,
	}
}

func parse(call harness.Call) (harness.Event, error) {
	e := Read(call, Dialect{})
	FollowSubagents(&e, call.Input)
	if e.Name == DialogEvent {
		e.OpenDialog(e.Tool == "AskUserQuestion")
	}
	if call.Input.Flag("is_interrupt") {
		e.Phase = harness.Interrupt
	}
	e.Automatic = strings.HasPrefix(call.Input.Text("prompt"), "<task-notification>")
	e.Result.Volatile = volatile(e.Tool)
	if response := call.Input["tool_response"]; e.Tool == "Agent" {
		e.Result.Text = cmp.Or(response.Get("content").Raw, e.Result.Text) // The rest is what it has used.
	}
	if e.Name == BatchEvent {
		e.Phase, e.Batch = harness.Batch, batch(call.Input)
	}
	return e, nil
}

// BatchEvent is the only event of a call that another hook or a setting refuses, that has bad arguments, or whose edit does not apply.
const BatchEvent = "PostToolBatch"

func batch(in harness.Object) (calls []harness.Event) {
	for _, call := range in["tool_calls"].Array() {
		args := harness.Object(call.Get("tool_input").Map())
		calls = append(calls, harness.Event{
			Call: call.Get("tool_use_id").Str, Tool: call.Get("tool_name").Str, Args: args, Command: args.Text("command"),
			Result: harness.Result{Text: call.Get("tool_response").Raw, Failed: true},
		})
	}
	return calls
}

// volatile returns the keys of a tool's response whose values differ each time. Each costs a search of the whole.
func volatile(tool string) []string {
	switch tool {
	case "Read", "Edit", "Write":
		return nil
	case "Bash":
		return []string{`TaskId":"`, `OutputPath":"`}
	case "Agent":
		return []string{`agentId":"`, `outputFile":"`}
	}
	return []string{`durationMs":`, `durationSeconds":`}
}

// FollowSubagents reads what the input says of the subagents that are running.
func FollowSubagents(e *harness.Event, in harness.Object) {
	switch tasks := in["background_tasks"]; {
	case e.Name == "SubagentStart" && e.Subagent:
		e.Phase = harness.Start
	case e.Name == "SubagentStop" && e.Subagent:
		e.Phase = harness.Interrupt
	case e.Phase == harness.Stop && tasks.IsArray():
		e.Background = []string{}
		for _, item := range tasks.Array() {
			if task := harness.Object(item.Map()); task.Text("type") == "subagent" && task.Text("status") == "running" {
				e.Background = append(e.Background, task.Text("id"))
			}
		}
	}
}

// Phase returns that of an event's name.
func Phase(event string) harness.Phase {
	switch event {
	case "SessionStart":
		return harness.Start
	case "UserPromptSubmit":
		return harness.Prompt
	case "PreToolUse":
		return harness.PreTool
	case "PostToolUse", "PostToolUseFailure":
		return harness.PostTool
	case "Stop":
		return harness.Stop
	case "StopFailure", "Interrupt":
		return harness.Interrupt
	case "SessionEnd":
		return harness.End
	}
	return harness.Ignored
}

// Denial refuses a tool call.
func Denial(reason string) Specific {
	return Specific{Event: "PreToolUse", Decision: "deny", Reason: reason}
}

// Dialect builds Claude Code's answers.
type Dialect struct{}

func (Dialect) Deny(a harness.Answer) []byte {
	return harness.Encode(Output{Specific: Denial(a.Deny), SystemMessage: a.Notice})
}

func (Dialect) Inform(event string, a harness.Answer) []byte {
	return harness.Encode(Output{Specific: Specific{Event: event, Context: a.Context}, SystemMessage: a.Notice})
}

func (Dialect) BlockStop(a harness.Answer) []byte {
	return harness.Encode(Output{Decision: "block", Reason: a.Context, SystemMessage: a.Notice})
}

// NestedBlock blocks a stop in the way that VS Code takes.
func NestedBlock(text string) Specific {
	return Specific{Event: "Stop", StopDecision: "block", StopReason: text}
}
