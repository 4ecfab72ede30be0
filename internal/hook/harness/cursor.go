package harness

import "cmp"

// cursor answers Cursor when it runs Claude's hook entries. It follows
// Cursor's documentation: no input of Cursor's has been recorded.
type cursor struct{}

type cursorOutput struct {
	Permission   string `json:"permission,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
	Context      string `json:"additional_context,omitempty"`
	Followup     string `json:"followup_message,omitempty"`
}

func (c cursor) event(name string, in claudeInput) Event {
	e := in.event("cursor", c, name)
	e.Phase = cursorPhase(e.name)
	e.Session = cmp.Or(in.Conversation, in.Session)
	e.Continued = in.LoopCount > 0
	if e.Phase == Stop && (in.Status == "aborted" || in.Status == "error") {
		e.Phase = Interrupt
	}
	if e.Cwd == "" && len(in.WorkspaceRoots) > 0 {
		e.Cwd = in.WorkspaceRoots[0]
	}
	return e
}

// cursorPhase ignores prompts and failed calls. Cursor takes no context there,
// so a line handed over would count as shown and be lost.
func cursorPhase(event string) Phase {
	switch event {
	case "sessionStart", "SessionStart":
		return Start
	case "preToolUse", "PreToolUse":
		return PreTool
	case "postToolUse", "PostToolUse":
		return PostTool
	case "stop", "Stop":
		return Stop
	case "sessionEnd", "SessionEnd":
		return End
	}
	return Ignored
}

func (cursor) deny(reason string) []byte {
	return encode(cursorOutput{Permission: "deny", UserMessage: reason, AgentMessage: reason})
}

func (cursor) inform(_, text string) []byte { return encode(cursorOutput{Context: text}) }

func (cursor) blockStop(text string) []byte { return encode(cursorOutput{Followup: text}) }
