package harness

import (
	"bytes"
	"io"
	"os"
	"time"
)

// gemini adapts Gemini CLI, whose answers are Claude's but for a denial.
type gemini struct{ claude }

func geminiProgram() Program {
	return Program{
		Name: "gemini", adapter: gemini{}, others: []string{"extensions", "skills", "hooks"}, Silent: 30 * time.Second,
		shell: []string{"GEMINI_CLI_IN_SHELL", "GEMINI_CLI"}, ByDescent: true,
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
		e.log = in.text("transcript_path")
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

// Cancelled returns a function that reports whether the person has since cancelled the call. It is for
// Gemini, which leaves the hook running at Escape, and tells only its transcript.
func (e Event) Cancelled() func() bool {
	size := func() int64 {
		info, err := os.Stat(e.log)
		if err != nil {
			return 0
		}
		return info.Size()
	}
	from := size()
	read := from
	return func() bool {
		now := size()
		if now <= read {
			return false
		}
		f, err := os.Open(e.log)
		if err != nil {
			return false
		}
		defer f.Close()
		read = now
		added, _ := io.ReadAll(io.NewSectionReader(f, from, now-from))
		return bytes.Contains(added, []byte(`"type":"info","content":"Request cancelled."`))
	}
}
