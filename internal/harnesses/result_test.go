package harnesses

import (
	"strings"
	"testing"
)

func TestAResultIsTheSameButForWhatItsHarnessAdds(t *testing.T) {
	for name, c := range map[string]struct {
		// volatile and real are texts of the payload: one that differs each time, and one of the result itself.
		volatile, real string
		failed         bool
	}{
		"claude/PostToolUse":               {`"duration_ms": `, `"stdout": "`, false},
		"claude/PostToolUseFailure":        {`"duration_ms": `, "Exit code ", true},
		"claude/PostToolUse.Agent":         {`"agentId": "`, `"status": "`, false},
		"codex/PostToolUse.exit3":          {"call_", `"tool_response": "`, true},
		"codex/PostToolUse.apply_patch":    {"Wall time: ", "Success", false},
		"gemini/AfterTool":                 {"PGID: ", "Output: ", false},
		"gemini/AfterTool.exit3":           {"PGID: ", "Exit Code: ", true},
		"copilot/postToolUse":              {"shellId: ", "completed ", false},
		"copilot/postToolUse.exit3":        {"shellId: ", "exit code ", true},
		"copilot-pascal/PostToolUse.exit3": {"shellId: ", "exit code ", true},
		"qwen/PostToolUseFailure":          {"PGID: ", "Exit Code: ", true},
		"kimi/PostToolUse":                 {"call_", "Command executed", false},
		"droid/PostToolUse":                {`"summary": "`, "Command completed", false},
	} {
		t.Run(name, func(t *testing.T) {
			entry, event := commandLine(name)
			first := parseRecorded(t, name)
			same := func(after string) bool {
				input := string(payload(t, name))
				if !strings.Contains(input, after) {
					t.Fatalf("the payload lacks %q", after)
				}
				// A harness writes no space after a key.
				compact := strings.NewReplacer(`": `, `":`).Replace
				a, b := parse(t, entry, event, compact(input)), parse(t, entry, event, compact(strings.ReplaceAll(input, after, after+"7")))
				return a.CallDigest().WithResult(&a) == b.CallDigest().WithResult(&b)
			}
			if !same(c.volatile) || same(c.real) || first.Result.Failed != c.failed {
				t.Errorf("the same after %q: %t, and after %q: %t; failed: %t", c.volatile, same(c.volatile), c.real, same(c.real), first.Result.Failed)
			}
		})
	}
}
