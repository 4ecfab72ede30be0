package harnesses

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"meshd/internal/harness"
)

const payloads = "../../testdata/payloads"

func noEnv(string) string { return "" }

func only(name, value string) func(string) string {
	return func(key string) string { return map[string]string{name: value}[key] }
}

func payload(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(payloads, name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// commandLine returns the harness and event that the hook is given for a payload.
func commandLine(name string) (entry, event string) {
	dir, file, _ := strings.Cut(name, "/")
	switch dir {
	case "copilot":
		event, _, _ = strings.Cut(file, ".")
	case "copilot-pascal":
		dir = "claude"
	}
	return dir, event
}

func parse(t *testing.T, entry, event, input string) harness.Event {
	t.Helper()
	e, err := Parse(entry, event, input, noEnv)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func parseRecorded(t *testing.T, name string) harness.Event {
	t.Helper()
	entry, event := commandLine(name)
	return parse(t, entry, event, string(payload(t, name)))
}

func checkEvent(t *testing.T, got, want harness.Event) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(harness.Event{}, "Guessed", "Generic", "Program", "Dialect", "Name", "Args", "CancelLog", "Log", "Result", "Batch", "FailsUnreported")); diff != "" {
		t.Errorf("event (-want +got):\n%s", diff)
	}
}

func TestEveryRecordedPayload(t *testing.T) {
	want := recordedEvents()
	for _, dir := range []string{"claude", "codex", "gemini", "copilot", "copilot-pascal", "qwen", "kimi", "droid", "goose"} {
		files, err := os.ReadDir(filepath.Join(payloads, dir))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			if _, ok := want[dir+"/"+strings.TrimSuffix(file.Name(), ".json")]; !ok {
				t.Errorf("nothing is expected of %s/%s", dir, file.Name())
			}
		}
	}
	for name, want := range want {
		t.Run(name, func(t *testing.T) {
			got := parseRecorded(t, name)
			want.Harness, _, _ = strings.Cut(strings.Replace(name, "-pascal", "", 1), "/")
			if want.Phase == harness.Ignored {
				if got.Phase != harness.Ignored {
					t.Errorf("phase %d, want it ignored", got.Phase)
				}
				return
			}
			var ids struct {
				Snake      string `json:"session_id"`
				Camel      string `json:"sessionId"`
				Agent      string `json:"agent_id"`
				CamelAgent string `json:"agentId"`
				Call       string `json:"tool_use_id"`
				OtherCall  string `json:"tool_call_id"`
				Source     string `json:"source"`
			}
			if err := json.Unmarshal(payload(t, name), &ids); err != nil {
				t.Fatal(err)
			}
			want.Session, want.Cwd = ids.Snake+ids.Camel, "/home/dev/project"
			want.Agent, want.Call = ids.Agent+ids.CamelAgent, ids.Call
			if want.Agent == "main" { // Kimi Code names the session itself so.
				want.Agent = ""
			}
			if want.Call == "" {
				want.Call = ids.OtherCall
			}
			if got.CwdIsGuessed() {
				want.Cwd, _ = os.Getwd()
			}
			if ids.Snake != "" {
				want.Source = ids.Source
			}
			checkEvent(t, got, want)
		})
	}
}

func TestUnrecordedInput(t *testing.T) {
	for _, tt := range []struct {
		name, entry, event, input string
		want                      harness.Event
	}{
		{"byte order mark", "claude", "", "\uFEFF" + `{"hook_event_name":"PreToolUse","session_id":"s"}`,
			harness.Event{Phase: harness.PreTool, Harness: "claude"}},
		{"odd argument types", "claude", "", `{"tool_input":{"command":["a"],"path":7,"input":{}},"tool_name":"mcp__x__y","hook_event_name":"PreToolUse","session_id":"s"}`,
			harness.Event{Phase: harness.PreTool, Harness: "claude", Tool: "mcp__x__y", Server: true}},
		{"arguments that are no object", "gemini", "", `{"tool_input":[1],"cwd":null,"hook_event_name":"BeforeTool","session_id":"s"}`,
			harness.Event{Phase: harness.PreTool, Harness: "gemini"}},
		{"a read writes nothing", "claude", "", `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Read","tool_input":{"file_path":"a"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "claude", Tool: "Read"}},
		{"notebook", "claude", "", `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"NotebookEdit","tool_input":{"notebook_path":"a"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "claude", Tool: "NotebookEdit", Paths: []string{"a"}}},
		{"interrupted call", "claude", "", `{"hook_event_name":"PostToolUseFailure","session_id":"s","is_interrupt":true}`,
			harness.Event{Phase: harness.Interrupt, Harness: "claude"}},
		{"API error", "claude", "", `{"hook_event_name":"StopFailure","session_id":"s"}`,
			harness.Event{Needs: "error", Phase: harness.Interrupt, Harness: "claude"}},
		{"every kind of patch header", "codex", "", `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"apply_patch","tool_input":{"command":"*** Add File: a b\r\n+*** Add File: no\n*** Update File: c\n*** Move to: d\n*** Delete File: e"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "codex", Tool: "apply_patch", Paths: []string{"a b", "c", "d", "e"}}},
		{"patch through the shell", "codex", "", `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash","tool_input":{"command":"apply_patch <<E\n*** Add File: a\nE"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "codex", Tool: "Bash", Command: "apply_patch <<E\n*** Add File: a\nE", Paths: []string{"a"}}},
		{"arguments as JSON text", "copilot", "preToolUse", `{"sessionId":"s","toolName":"bash","toolArgs":"{\"command\":\"ls\"}"}`,
			harness.Event{Phase: harness.PreTool, Harness: "copilot", Tool: "bash", Command: "ls"}},
		{"arguments as a patch", "copilot", "preToolUse", `{"sessionId":"s","toolName":"apply_patch","toolArgs":"*** Add File: a\n"}`,
			harness.Event{Phase: harness.PreTool, Harness: "copilot", Tool: "apply_patch", Paths: []string{"a"}}},
		{"Claude's names on Copilot's own entry", "copilot", "", `{"hook_event_name":"Stop","session_id":"s"}`,
			harness.Event{Phase: harness.Stop, Harness: "copilot"}},
		{"Monitor", "claude", "", `{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Monitor","tool_input":{"command":"ls"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "claude", Tool: "Monitor", Command: "ls"}},
		{"a server's shell", "gemini", "", `{"hook_event_name":"BeforeTool","session_id":"s","tool_name":"mcp_box_run","tool_input":{"command":"ls"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "gemini", Tool: "mcp_box_run", Command: "ls"}},
		{"the editor that writes", "copilot", "preToolUse", `{"sessionId":"s","toolName":"str_replace_editor","toolArgs":{"command":"insert","path":"a"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "copilot", Tool: "str_replace_editor", Paths: []string{"a"}}},
		{"the editor that reads", "copilot", "preToolUse", `{"sessionId":"s","toolName":"str_replace_editor","toolArgs":{"command":"view","path":"a"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "copilot", Tool: "str_replace_editor"}},
		{"typing into a shell", "copilot", "preToolUse", `{"sessionId":"s","toolName":"write_bash","toolArgs":{"input":"ls"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "copilot", Tool: "write_bash", Command: "ls"}},
		{"VS Code's start", "copilot", "sessionStart", `{"timestamp":"t","hook_event_name":"SessionStart","session_id":"s","transcript_path":"/t"}`,
			harness.Event{Phase: harness.Start, Harness: "vscode"}},
		{"VS Code's terminal", "claude", "", `{"timestamp":"t","hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","tool_name":"run_in_terminal","tool_input":{"command":"ls"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "vscode", Tool: "run_in_terminal", Call: "1", Command: "ls"}},
		{"VS Code's task", "claude", "", `{"timestamp":"t","hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","tool_name":"create_and_run_task","tool_input":{"task":{"command":"git","args":["push"]}}}`,
			harness.Event{Phase: harness.PreTool, Harness: "vscode", Tool: "create_and_run_task", Call: "1", Command: "git push"}},
		{"VS Code's edits", "claude", "", `{"timestamp":"t","hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","tool_name":"multi_replace_string_in_file","tool_input":{"replacements":[{"filePath":"a"},{"filePath":"b"}]}}`,
			harness.Event{Phase: harness.PreTool, Harness: "vscode", Tool: "multi_replace_string_in_file", Call: "1", Paths: []string{"a", "b"}}},
		{"Cursor's shell", "claude", "", `{"cursor_version":"2","timestamp":1,"hook_event_name":"preToolUse","conversation_id":"s","workspace_roots":["/p"],"tool_name":"Shell","tool_input":{"command":"ls"}}`,
			harness.Event{Phase: harness.PreTool, Harness: "cursor", Cwd: "/p", Tool: "Shell", Command: "ls"}},
		{"Cursor's prompt takes no context", "claude", "", `{"cursor_version":"2","hook_event_name":"beforeSubmitPrompt","conversation_id":"s"}`,
			harness.Event{Harness: "cursor"}},
		{"Cursor's aborted follow-up", "claude", "", `{"cursor_version":"2","hook_event_name":"stop","conversation_id":"s","status":"aborted","loop_count":1}`,
			harness.Event{Phase: harness.Interrupt, Harness: "cursor", Continued: true}},
		{"generic stop", "generic", "", `{"event":"stop","session":"s"}`,
			harness.Event{Phase: harness.Stop, Harness: "generic", Continued: true}},
		{"generic in full", "generic", "", `{"event":"pre-tool","session":"s","parent":"p","harness":"h","lane":"a/b","cwd":"/p","tool":"t","command":"c","paths":["f"]}`,
			harness.Event{Phase: harness.PreTool, Harness: "h", Parent: "p", Subagent: true, Lane: "a/b", Cwd: "/p", Tool: "t", Command: "c", Paths: []string{"f"}}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.want.Session = "s"
			checkEvent(t, parse(t, tt.entry, tt.event, tt.input), tt.want)
		})
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	for _, tt := range []struct{ entry, input, want string }{
		{"cursor", `{}`, `unknown harness "cursor"`},
		{"claude", `{"session_id":`, "unexpected end"},
		{"codex", `{"hook_event_name":"Stop"}`, "names no session"},
		{"copilot", `{"sessionId":"s"}`, "does not name its event"},
		{"generic", `{"event":"pretool","session":"s"}`, `unknown event "pretool"`},
	} {
		if _, err := Parse(tt.entry, "", tt.input, noEnv); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s %s: got %v, want %q", tt.entry, tt.input, err, tt.want)
		}
	}
}

func TestAnswerShapes(t *testing.T) {
	const (
		nestedDeny = `"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}`
		flatDeny   = `"permissionDecision":"deny","permissionDecisionReason":"no"`
		progress   = `{"type":"progress","message":"fyi"}` + "\n"
		block      = `{"decision":"block","reason":"<hi>","systemMessage":"fyi"}`
	)
	nested := func(event string) string {
		return `{"hookSpecificOutput":{"hookEventName":"` + event + `","additionalContext":"<hi>"},"systemMessage":"fyi"}`
	}
	check := func(name string, e harness.Event, want string) {
		if got := strings.TrimSuffix(string(e.Render(harness.Answer{Deny: "no", Context: "<hi>", Notice: "fyi"})), "\n"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
		if got := e.Render(harness.Answer{}); got != nil {
			t.Errorf("%s: an empty answer is %q", name, got)
		}
	}
	for name, want := range map[string]string{
		"claude/PreToolUse":           `{` + nestedDeny + `,"systemMessage":"fyi"}`,
		"claude/SessionStart":         nested("SessionStart"),
		"claude/UserPromptSubmit":     nested("UserPromptSubmit"),
		"claude/PostToolUseFailure":   nested("PostToolUseFailure"),
		"claude/Stop":                 block,
		"claude/SessionEnd":           "",
		"claude/PermissionRequest":    "",
		"codex/PreToolUse":            `{` + nestedDeny + `,"systemMessage":"fyi"}`,
		"codex/PostToolUse":           nested("PostToolUse"),
		"codex/Stop":                  block,
		"codex/Interrupt":             "",
		"gemini/BeforeTool":           `{"decision":"deny","reason":"no","systemMessage":"fyi"}`,
		"gemini/BeforeAgent":          nested("BeforeAgent"),
		"gemini/AfterTool":            nested("AfterTool"),
		"gemini/AfterAgent":           block,
		"copilot/preToolUse":          progress + `{` + flatDeny + `}`,
		"copilot/sessionStart":        progress + `{"additionalContext":"<hi>"}`,
		"copilot/agentStop":           progress + `{"decision":"block","reason":"<hi>"}`,
		"qwen/PreToolUse":             `{` + nestedDeny + `,"systemMessage":"fyi"}`,
		"droid/Stop":                  block,
		"goose/PreToolUse":            `{"decision":"block","reason":"no"}`,
		"kimi/PreToolUse":             `{` + nestedDeny + `}`,
		"kimi/UserPromptSubmit":       `{"message":"<hi>"}`,
		"kimi/Stop":                   `{` + strings.Replace(nestedDeny, `"no"`, `"<hi>"`, 1) + `}`,
		"copilot-pascal/PreToolUse":   `{` + flatDeny + `,` + nestedDeny + `}`,
		"copilot-pascal/PostToolUse":  `{"additionalContext":"<hi>","hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"<hi>"}}`,
		"copilot-pascal/SessionStart": `{"additionalContext":"<hi>","hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"<hi>"}}`,
	} {
		check(name, parseRecorded(t, name), want)
	}
	for event, want := range map[string]string{
		"preToolUse":  `{"permission":"deny","user_message":"fyi","agent_message":"no"}`,
		"postToolUse": `{"additional_context":"<hi>"}`,
		"stop":        `{"followup_message":"<hi>"}`,
	} {
		check("cursor "+event, parse(t, "claude", event, `{"cursor_version":"2","conversation_id":"s"}`), want)
	}
	// The name that a generic caller gives itself does not choose the shape.
	for event, want := range map[string]string{"pre-tool": `{"deny":"no"}`, "prompt": `{"context":"<hi>"}`, "stop": `{"context":"<hi>"}`, "end": ""} {
		check("generic "+event, parse(t, "generic", event, `{"session":"s","harness":"claude"}`), want)
	}
}

func TestLaneComesOnlyFromTheSessionsOwnEnvironment(t *testing.T) {
	for _, tt := range []struct{ entry, input, want string }{
		{"claude", `{"hook_event_name":"Stop","session_id":"s"}`, "env"},
		{"claude", `{"hook_event_name":"stop","conversation_id":"s","cursor_version":"2"}`, ""},
		{"generic", `{"event":"stop","session":"s"}`, "env"},
		{"generic", `{"event":"stop","session":"s","lane":"own"}`, "own"},
	} {
		if e, err := Parse(tt.entry, "", tt.input, only("MESHD_LANE", "env")); err != nil || e.Lane != tt.want {
			t.Errorf("%s: lane %q, %v; want %q", tt.input, e.Lane, err, tt.want)
		}
	}
}

func TestBigResponseIsNotCopied(t *testing.T) {
	big := strings.Repeat("x", 4<<20)
	input := `{"hook_event_name":"PostToolUse","session_id":"s","tool_input":{"content":"` + big + `"},"tool_response":"` + big + `"}`
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Parse("claude", "", input, noEnv)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > 1<<20 {
		t.Errorf("allocated %d bytes, %v", used, err)
	}
}

func TestInAgentShell(t *testing.T) {
	for variable, want := range map[string]string{
		"CLAUDE_CODE_SESSION_ID": "claude", "CODEX_SESSION_ID": "codex", "CODEX_THREAD_ID": "codex",
		"COPILOT_AGENT_SESSION_ID": "copilot", "OPENCODE_SESSION_ID": "opencode", "CLAUDE_PROJECT_DIR": "",
		"GEMINI_CLI_IN_SHELL": "gemini", "OPENCODE_PID": "opencode", "MESHD_SESSION": "coding agent", "OPENCODE_CONFIG_DIR": "",
		"KILO": "kilo", "PI_SESSION_ID": "pi", "QWEN_CODE_SESSION_ID": "qwen", "AGENT_SESSION_ID": "goose", "NO_COLOR": "",
	} {
		if got, ok := InAgentShell(only(variable, "x")); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", variable, got, ok)
		}
	}
}

// FuzzToolArguments holds that no arguments get a call past a refusal.
func FuzzToolArguments(f *testing.F) {
	for _, seed := range []string{`{"command":["a"]}`, `"{\"path\":1}"`, `null`, `1e999`, `{"path":"\ud800"}`} {
		f.Add(seed, "Bash")
	}
	f.Fuzz(func(t *testing.T, args, tool string) {
		name, _ := json.Marshal(tool)
		input := `{"tool_input":` + args + `,"toolArgs":` + args + `,"paths":` + args + `,"tool_name":` + string(name) + `,"toolName":` + string(name) +
			`,"session_id":"s","sessionId":"s","session":"s"}`
		for entry, event := range map[string]string{
			"claude": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool", "copilot": "preToolUse", "generic": "pre-tool",
			"qwen": "PreToolUse", "kimi": "PreToolUse", "droid": "PreToolUse", "goose": "PreToolUse",
		} {
			e, err := Parse(entry, event, input, noEnv)
			if !json.Valid([]byte(args)) || !json.Valid([]byte(input)) {
				continue
			}
			if out := e.Render(harness.Answer{Deny: "no"}); err != nil || e.Session != "s" || !json.Valid(out) {
				t.Errorf("%s: session %q, answer %q, %v", entry, e.Session, out, err)
			}
		}
	})
}

func TestAnOldCopilotGetsItsRefusalAlone(t *testing.T) {
	for version, lines := range map[string]int{"0.0.420": 1, "1.0.54": 1, "1.0.55": 2, "1.0.102-1": 2} {
		e, err := Parse("copilot", "preToolUse", `{"sessionId":"s"}`, only("COPILOT_CLI_BINARY_VERSION", version))
		if out := e.Render(harness.Answer{Deny: "no", Notice: "fyi"}); err != nil || strings.Count(string(out), "\n") != lines || (e.Meanwhile("fyi", true) == nil) != (lines == 1) {
			t.Errorf("%s: %s, %v", version, out, err)
		}
	}
}
