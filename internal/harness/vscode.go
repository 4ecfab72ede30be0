package harness

// vscode answers VS Code's agent, which runs the entries of Claude Code and of
// Copilot CLI. It follows VS Code's documentation and source: no input of VS
// Code's has been recorded.
type vscode struct{ claude }

// isVSCode tells VS Code from Copilot CLI, whose input has the same form under
// Claude's names. Copilot gives no id for a call, and a transcript only beside
// the reason for a stop.
func isVSCode(in object) bool {
	return in.text("tool_use_id") != "" || in.text("transcript_path") != "" && in.text("stop_reason") == ""
}

func (v vscode) event(name string, in object) Event {
	e := claudeEvent(in, "vscode", v, name)
	e.Phase = claudePhase(e.name)
	return e
}

func nestedBlock(text string) hookSpecific {
	return hookSpecific{Event: "Stop", StopDecision: "block", StopReason: text}
}

func (vscode) blockStop(a Answer) []byte {
	return encode(claudeOutput{Decision: "block", Reason: a.Context, Specific: nestedBlock(a.Context), SystemMessage: a.Notice})
}
