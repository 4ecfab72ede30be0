package harnesses

import (
	"fmt"
	"testing"
)

func TestOnlyAServersToolIsMarked(t *testing.T) {
	for _, c := range []struct {
		entry, tool, more string
		want              bool
	}{
		{"claude", "mcp__demo__ping", "", true},
		{"claude", "ListMcpResourcesTool", "", false},
		{"claude", "MCP:ping", `,"cursor_version":"2"`, true},
		{"claude", "mcp_demo_ping", `,"timestamp":"now","tool_use_id":"1"`, true},
		{"qwen", "mcp__demo__ping", "", true},
		{"kimi", "mcp__demo__ping", "", true},
		{"droid", "demo___ping", "", true},
		{"goose", "demo__ping", "", true},
		{"goose", "todo__todo_write", "", false},
		{"generic", "ping", `,"mcp":true`, true},
		{"generic", "mcp__demo__ping", "", false},
	} {
		event := "PreToolUse"
		if c.entry == "generic" {
			event = "pre-tool"
		}
		e := parse(t, c.entry, event, fmt.Sprintf(`{"session":"s","session_id":"s","tool":%q,"tool_name":%[1]q%s}`, c.tool, c.more))
		if e.Server != c.want {
			t.Errorf("%+v: marked %t", c, e.Server)
		}
	}
}

func TestASilentEndOfACallTakesNoLine(t *testing.T) {
	for _, silent := range []bool{false, true} {
		if e := parse(t, "generic", "post-tool", fmt.Sprintf(`{"session":"s","silent":%t}`, silent)); e.Takes() == silent {
			t.Errorf("with silent %t it takes lines: %t", silent, e.Takes())
		}
	}
}
