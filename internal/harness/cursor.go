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

func (c cursor) event(name string, in object) Event {
	e := claudeEvent(in, "cursor", c, name)
	e.Phase = cursorPhase(e.name)
	e.Session = cmp.Or(in.text("conversation_id"), e.Session)
	e.Continued = in.number("loop_count") > 0
	if e.Phase == Stop && (in.text("status") == "aborted" || in.text("status") == "error") {
		e.Phase = Interrupt
	}
	if roots := in.texts("workspace_roots"); e.Cwd == "" && len(roots) > 0 {
		e.Cwd = roots[0]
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

func (cursor) deny(a Answer) []byte {
	return encode(cursorOutput{Permission: "deny", UserMessage: cmp.Or(a.Notice, a.Deny), AgentMessage: a.Deny})
}

func (cursor) inform(_ string, a Answer) []byte { return encode(cursorOutput{Context: a.Context}) }

func (cursor) blockStop(a Answer) []byte { return encode(cursorOutput{Followup: a.Context}) }
