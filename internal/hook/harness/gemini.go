package harness

// gemini adapts Gemini CLI, whose answers are Claude's but for a denial.
type gemini struct{ claude }

func (g gemini) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "gemini", g, event)
	e.Phase = geminiPhase(e.name)
	e.MayEcho = e.Phase == Prompt
	e.Delegates = e.Tool == "invoke_agent"
	return e, nil
}

func geminiPhase(event string) Phase {
	switch event {
	case "SessionStart":
		return Start
	case "BeforeAgent":
		return Prompt
	case "BeforeTool":
		return PreTool
	case "AfterTool":
		return PostTool
	case "AfterAgent":
		return Stop
	case "SessionEnd":
		return End
	}
	return Ignored
}

func (gemini) deny(reason string) []byte {
	return encode(claudeOutput{Decision: "deny", Reason: reason, SystemMessage: reason})
}
