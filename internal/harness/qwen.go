package harness

import (
	"cmp"
	"strings"
	"time"
)

// qwen adapts Qwen Code, whose events and answers are Claude's.
type qwen struct{ claude }

func qwenProgram() Program {
	return Program{
		Name: "qwen", adapter: qwen{}, longestHold: time.Minute, script: "/qwen-code/cli.js",
		servers: []string{"serve"}, others: []string{"extensions", "hooks", "sessions", "board", "sandbox"},
		hookless:    []string{"--bare", "--safe-mode"},
		shell:       []string{"QWEN_CODE_SESSION_ID", "QWEN_CODE"},
		NeedsFolder: true, KillsAfter: 2 * time.Minute, EndsTurns: true, takesEnd: true,
		stopHooks: func(getenv func(string) string, project string) []string {
			return []string{cmp.Or(getenv("QWEN_HOME"), getenv("HOME")+"/.qwen") + "/settings.json", project + "/.qwen/settings.json"}
		},
		mark: func(getenv func(string) string, _ []string) Mark {
			if getenv("QWEN_CODE") != "1" { // Its hooks and MCP servers have the id too.
				return Mark{}
			}
			return naming(getenv("QWEN_CODE_SESSION_ID"))
		},
	}
}

func (q qwen) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "qwen", q, event)
	e.Phase = claudePhase(e.name)
	e.MayEcho = e.Phase == Prompt
	// It takes the answer that ends a turn for one more reason to go on. That comes back as a prompt, where the same answer works.
	e.echoesEnd = e.Phase == Prompt && in.text("submitted_prompt") == "" && strings.Contains(in.text("prompt"), endReason)
	if e.Phase == PreTool {
		e.log = cancelLog{in.text("transcript_path"), `"callId":"` + in.text("tool_call_id") + `","status":"cancelled"`}
	}
	switch {
	case e.Phase == Prompt && in.text("prompt") == "": // It fires after every tool result too.
		e.Phase, e.MayEcho = Ignored, false
	case in.flag("is_interrupt"):
		e.Phase = Interrupt
	case e.Phase != Stop: // Its list of background tasks has another form.
		e.followSubagents(in)
	}
	return e, nil
}
