package harness

import (
	"cmp"
	"encoding/json"
)

// claude adapts Claude Code.
type claude struct{}

// claudeInput is Claude Code's input, which the other harnesses took as their
// model, with the fields by which they differ.
type claudeInput struct {
	Event          string   `json:"hook_event_name"`
	Session        string   `json:"session_id"`
	Cwd            string   `json:"cwd"`
	Agent          string   `json:"agent_id"`
	Tool           string   `json:"tool_name"`
	Args           toolArgs `json:"tool_input"`
	StopHookActive bool     `json:"stop_hook_active"`
	IsInterrupt    bool     `json:"is_interrupt"`

	// Copilot and VS Code.
	Timestamp   json.RawMessage `json:"timestamp"`
	ParentAgent string          `json:"parent_agent_id"`
	CallID      string          `json:"tool_use_id"`
	Transcript  string          `json:"transcript_path"`
	StopReason  string          `json:"stop_reason"`

	// Cursor.
	CursorVersion  json.RawMessage `json:"cursor_version"`
	Conversation   string          `json:"conversation_id"`
	WorkspaceRoots []string        `json:"workspace_roots"`
	Status         string          `json:"status"`
	LoopCount      int             `json:"loop_count"`
}

type claudeOutput struct {
	Decision      string       `json:"decision,omitempty"`
	Reason        string       `json:"reason,omitempty"`
	Specific      hookSpecific `json:"hookSpecificOutput,omitzero"`
	SystemMessage string       `json:"systemMessage,omitempty"` // for the person only
}

type hookSpecific struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
	// Only VS Code blocks a stop from in here.
	StopDecision string `json:"decision,omitempty"`
	StopReason   string `json:"reason,omitempty"`
}

// event fills in what every harness that uses these fields means by them.
func (in claudeInput) event(harness string, caller dialect, name string) Event {
	command, paths := in.Args.effects(in.Tool)
	return Event{
		Harness:   harness,
		Session:   in.Session,
		Subagent:  in.Agent != "",
		Cwd:       in.Cwd,
		Tool:      in.Tool,
		Command:   command,
		Paths:     paths,
		Continued: in.StopHookActive,
		caller:    caller,
		name:      cmp.Or(in.Event, name),
	}
}

func (c claude) parse(event string, input []byte) (Event, error) {
	in, err := decode[claudeInput](input)
	// Cursor, Copilot and VS Code run Claude's hook entries as well as their own.
	switch {
	case err != nil:
		return Event{}, err
	case in.CursorVersion != nil:
		return cursor{}.event(event, in), nil
	case in.Timestamp != nil:
		return copilot{}.claudeStyleEvent(event, in), nil
	}
	e := in.event("claude", c, event)
	e.Phase = claudePhase(e.name)
	if in.IsInterrupt {
		e.Phase = Interrupt
	}
	return e, nil
}

func claudePhase(event string) Phase {
	switch event {
	case "SessionStart":
		return Start
	case "UserPromptSubmit":
		return Prompt
	case "PreToolUse":
		return PreTool
	case "PostToolUse", "PostToolUseFailure":
		return PostTool
	case "Stop":
		return Stop
	case "StopFailure", "Interrupt":
		return Interrupt
	case "SessionEnd":
		return End
	}
	return Ignored
}

func claudeDenial(reason string) hookSpecific {
	return hookSpecific{Event: "PreToolUse", Decision: "deny", Reason: reason}
}

func (claude) deny(reason string) []byte {
	return encode(claudeOutput{Specific: claudeDenial(reason), SystemMessage: reason})
}

func (claude) inform(event, text string) []byte {
	return encode(claudeOutput{Specific: hookSpecific{Event: event, Context: text}, SystemMessage: text})
}

func (claude) blockStop(text string) []byte {
	return encode(claudeOutput{Decision: "block", Reason: text, SystemMessage: text})
}
