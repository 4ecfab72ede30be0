package hook_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/hook"
	"meshd/internal/session"
	"meshd/internal/store"
)

// TestWhatASessionNeeds plays steps, each with what the session then needs after an arrow. A step is an event's name with more
// members for its input, a line for the transcript, Claude Code's word on its status, or the start of a command.
func TestWhatASessionNeeds(t *testing.T) {
	const (
		build    = `"tool_name":"Bash","tool_input":{"command":"make"}`
		ls       = `"tool_name":"Bash","tool_input":{"command":"ls"}`
		asksExec = `Notification "notification_type":"ToolPermission","details":{"type":"exec","command":"make"} → approval`
		asked    = `notification "notification_type":"permission_prompt" → approval`
	)
	codexLine := func(payload string) string { return `line {"type":"event_msg","payload":{` + payload + `}}` }
	for name, steps := range map[string][]string{
		"claude: its status file decides": {
			"UserPromptSubmit", `status "status":"waiting","waitingFor":"permission prompt" → approval`, "PermissionRequest " + build + " → approval",
			`status "status":"busy"`, `status "status":"waiting","waitingFor":"input needed" → question`, `status "status":"idle"`,
		},
		"claude: with no status file": {
			"UserPromptSubmit", "PermissionRequest " + build + " → approval", "PostToolUse " + ls + " → approval", "command",
			`PermissionRequest "tool_name":"AskUserQuestion" → approval`, "PostToolUse " + build + " → question", `line {"type":"user"}`,
		},
		"claude: a failed request": {"UserPromptSubmit", "StopFailure → error", `status "status":"idle" → error`, "UserPromptSubmit", "StopFailure → error", "SessionEnd"},
		"claude: a subagent's dialog outlasts the turn": {
			"UserPromptSubmit", `PermissionRequest "agent_id":"a",` + build + " → approval",
			`Stop "background_tasks":[{"type":"subagent","status":"running","id":"a"}] → approval`, `Stop "background_tasks":[]`,
		},
		"codex: approvals and questions": {
			"UserPromptSubmit", "PermissionRequest " + build + " → approval", "command", "Interrupt", `PermissionRequest "tool_name":"mcp__db__query"`,
			`PreToolUse "tool_name":"request_user_input" → question`, `PostToolUse "tool_name":"request_user_input"`,
			"PermissionRequest " + build + " → approval", codexLine(`"type":"token_count"`),
		},
		"codex: a failed request is not the resumed session's": {
			"UserPromptSubmit", codexLine(`"type":"task_complete","error":null`), codexLine(`"type":"task_complete","error":{}`) + " → error", "SessionEnd", "SessionStart",
		},
		"gemini: Escape, and a failed request": {
			"BeforeAgent", `line {"type":"info","content":"Request cancelled."}`, asksExec, `line {"type":"gemini","toolCalls":[]} → approval`, "command",
			`line {"type":"info","content":"Request cancelled."}`, `Notification "notification_type":"ToolPermission","details":{"type":"mcp"}`,
			`line {"type":"error","content":"[API Error: 400]"} → error`, "AfterAgent → error", "BeforeAgent",
		},
		"copilot: two approvals": {
			"userPromptSubmitted", asked, `line {"type":"permission.requested","data":{"requestId":"a"}} → approval`,
			`line {"type":"permission.requested","data":{"requestId":"b"}} → approval`, `line {"type":"permission.completed","data":{"requestId":"a"}} → approval`,
			`line {"type":"abort"}`, `line {"type":"session.error","agentId":"a"}`, `line {"type":"session.error"} → error`, `line {"type":"assistant.turn_start"}`,
		},
		"qwen: an MCP tool's hook follows its approval": {
			`UserPromptSubmit "prompt":"go"`, `PermissionRequest "tool_name":"mcp__db__query" → approval`, `PreToolUse "tool_name":"mcp__db__query"`,
		},
		"kimi: each answer has an event": {
			"UserPromptSubmit", `PermissionRequest "id":"a" → approval`, `PermissionRequest "id":"b" → approval`, `PermissionResult "id":"a" → approval`, `PermissionResult "id":"b"`,
		},
		"generic: any event ends a dialog": {
			`dialog "needs":"approval" → approval`, "pre-tool", `dialog "needs":" Question" → question`, "request", `dialog "needs":"question" → question`, "post-tool",
			`dialog "needs":"approval" → approval`, `dialog "needs":"nothing"`, `dialog "needs":"coffee"`, `interrupt "needs":"error" → error`, "prompt",
		},
		"generic: a dialog with a name lasts beside other calls": {
			`dialog "needs":"approval","dialog":"a" → approval`, "pre-tool → approval", "post-tool → approval", `dialog "needs":"nothing","dialog":"a"`,
			`dialog "needs":"approval","dialog":"b" → approval`, "stop",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, home := newDesk(t), t.TempDir()
			harness, _, _ := strings.Cut(name, ":")
			transcript, table := filepath.Join(home, ".copilot/session-state/s/events.jsonl"), session.NewTable(m.Store)
			m.Must(os.MkdirAll(filepath.Dir(transcript), 0o700))
			for i, step := range steps {
				step, want, _ := strings.Cut(step, " → ")
				var lastCommand int64
				switch event, rest, _ := strings.Cut(step, " "); event {
				case "line":
					m.Must(store.AppendRaw(transcript, []byte(rest+"\n")))
				case "status":
					m.Must(os.MkdirAll(home+"/.claude/sessions", 0o700))
					m.Must(os.WriteFile(home+"/.claude/sessions/0.json", []byte(`{"sessionId":"s",`+rest+`}`), 0o600))
				case "command":
					lastCommand = math.MaxInt64
				default:
					input := fmt.Sprintf(`{"session":"s","session_id":"s","sessionId":"s","transcript_path":%q,%s}`, transcript, rest)
					var out strings.Builder
					p := m.Process(strings.NewReader(strings.Replace(input, ",}", "}", 1)), &out, harness, event)
					p.Getenv = func(name string) string { return map[string]string{"HOME": home}[name] }
					if hook.Run(t.Context(), p); out.Len() > 0 {
						t.Errorf("step %d was answered: %s", i, &out)
					}
				}
				records, err := table.Read(nil)
				m.Must(err)
				if got := records[0].Need(lastCommand); got.What != want {
					t.Fatalf("after step %d, %s, it needs %q, want %q", i, step, got.What, want)
				}
			}
		})
	}
}

func TestADialogUsesUpNoLineAndIsNeverAnswered(t *testing.T) {
	m := started(t)
	m.Steer(order("tell", "mind the cache"))
	m.reads("PermissionRequest")
	m.reads("PostToolUse", "mind the cache")
	m.Steer(order("pause", "migrating"))
	m.reads("PermissionRequest")
}

func TestTokensOutlastTheLinkThroughWhichARunWroteThem(t *testing.T) {
	m, folder, link := newDesk(t), t.TempDir(), t.TempDir()+"/chats"
	m.Must(os.Symlink(folder, link))
	m.Must(os.WriteFile(folder+"/s.jsonl", []byte(`{"id":"a","type":"gemini","tokens":{"input":10,"output":5}}`), 0o600))
	for _, event := range []string{"SessionStart", "SessionEnd"} {
		m.Hook(fmt.Sprintf(`{"session_id":"s","transcript_path":%q}`, link+"/s.jsonl"), "gemini", event)
	}
	m.Must(os.Remove(link))
	r, err := session.Read(m.Store, "s")
	m.Must(err)
	if n, _ := r.Tokens(m.Store); n != 15 {
		t.Errorf("it counts %d", n)
	}
}
