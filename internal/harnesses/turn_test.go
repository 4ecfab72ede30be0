package harnesses

import (
	"os"
	"path/filepath"
	"testing"

	"meshd/internal/harness"
)

func TestQwenEndsOnlyAtItsEchoOfTheAnswer(t *testing.T) {
	for input, want := range map[string]bool{
		`"prompt":"` + harness.EndReason + `"`:                            true,
		`"prompt":"` + harness.EndReason + `","submitted_prompt":"typed"`: false,
		`"prompt":"a task"`: false,
	} {
		if e := parse(t, "qwen", "UserPromptSubmit", `{"session_id":"s",`+input+`}`); e.CanEnd() != want {
			t.Errorf("%s: can end is %t", input, e.CanEnd())
		}
	}
}

func TestOnlyAnotherToolsStopHookCounts(t *testing.T) {
	const ours, theirs = `{"command":"'/bin/meshd-hook' claude"}`, `{"command":"./loop"}`
	home := t.TempDir()
	for settings, want := range map[string]bool{
		`not JSON`: false,
		`{"hooks":{"Stop":[{"hooks":[` + ours + `]}]}}`:                            false,
		`{"hooks":{"PreToolUse":[{"hooks":[` + theirs + `]}]}}`:                    false,
		`{"hooks":{"Stop":[{"hooks":[` + ours + `]},{"hooks":[` + theirs + `]}]}}`: true,
		`{"hooks":{"Stop":[{"hooks":[` + ours + `,` + theirs + `]}]}}`:             true,
	} {
		if err := os.WriteFile(filepath.Join(home, "settings.json"), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := parseRecorded(t, "claude/Stop").HasOtherStopHook(only("CLAUDE_CONFIG_DIR", home), home); got != want {
			t.Errorf("%s: got %t", settings, got)
		}
	}
}
