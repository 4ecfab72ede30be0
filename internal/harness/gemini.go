package harness

import (
	"cmp"
	"time"
)

// gemini adapts Gemini CLI, whose answers are Claude's but for a denial.
type gemini struct{ claude }

func geminiProgram() Program {
	return Program{
		Name: "gemini", adapter: gemini{}, others: []string{"extensions", "skills", "hooks"}, Silent: 30 * time.Second,
		shell: []string{"GEMINI_CLI_IN_SHELL", "GEMINI_CLI"}, ByDescent: true,
		NeedsFolder: true, KillsAfter: 5 * time.Minute, KillsSilent: true, EndsTurns: true, takesEnd: true,
		stopHooks: func(getenv func(string) string, project string) []string {
			return []string{cmp.Or(getenv("GEMINI_CLI_HOME"), getenv("HOME")) + "/.gemini/settings.json", project + "/.gemini/settings.json"}
		},
		mark: func(getenv func(string) string, _ []string) Mark {
			return Mark{Command: getenv("GEMINI_CLI_IN_SHELL") == "1"}
		},
	}
}

func (g gemini) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "gemini", g, event)
	e.Phase = geminiPhase(e.name)
	e.MayEcho = e.Phase == Prompt
	e.Delegates = e.Tool == "invoke_agent"
	if e.Phase == PreTool {
		e.log = cancelLog{in.text("transcript_path"), `"type":"info","content":"Request cancelled."`}
	}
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

func (gemini) deny(a Answer) []byte {
	return encode(claudeOutput{Decision: "deny", Reason: a.Deny, SystemMessage: a.Notice})
}
