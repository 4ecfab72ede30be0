package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/hook/harness"
)

func TestAGlanceAgreesWithParsing(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini", "copilot"} {
		files, _ := filepath.Glob("../../../testdata/payloads/" + name + "/*.json")
		if len(files) == 0 {
			t.Fatalf("no payloads of %s", name)
		}
		for _, file := range files {
			input, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			event, _, _ := strings.Cut(filepath.Base(file), ".")
			e, err := harness.Parse(name, event, input, func(string) string { return "" })
			if got := harness.PlainPreTool(name, event, input); err != nil || got != (e.Phase == harness.PreTool && !e.Delegates) {
				t.Errorf("%s: a glance says %v of %+v (%v)", file, got, e, err)
			}
		}
	}
}

func TestAToolsOwnFieldsDoNotFoolAGlance(t *testing.T) {
	for _, input := range []string{
		`{"tool_response":{"hook_event_name":"PreToolUse"},"hook_event_name":"PostToolUse"}`,
		`{"hook_event_name":"Stop","last_assistant_message":"\"hook_event_name\":\"PreToolUse\""}`,
	} {
		if harness.PlainPreTool("claude", "", []byte(input)) {
			t.Errorf("%s was taken for a tool call", input)
		}
	}
}
