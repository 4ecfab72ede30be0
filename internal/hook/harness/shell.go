package harness

// InAgentShell reports whether this process was started from an agent's shell
// tool, and whose.
func InAgentShell(getenv func(string) string) (harness string, ok bool) {
	for _, marker := range []struct{ variable, harness string }{
		{"CLAUDE_CODE_SESSION_ID", "claude"},
		{"CODEX_SESSION_ID", "codex"},
		{"CODEX_THREAD_ID", "codex"},
		{"GEMINI_CLI_IN_SHELL", "gemini"},
		{"GEMINI_CLI", "gemini"},
		{"COPILOT_AGENT_SESSION_ID", "copilot"},
		{"COPILOT_CLI", "copilot"},
		{"OPENCODE_SESSION_ID", "opencode"},
		{"OPENCODE_PID", "opencode"},
		{"CURSOR_AGENT", "cursor"},
		// A convention that several harnesses follow, and the mark of a home-made agent.
		{"AI_AGENT", "coding agent"},
		{"MESHD_SESSION", "coding agent"},
	} {
		if getenv(marker.variable) != "" {
			return marker.harness, true
		}
	}
	return "", false
}
