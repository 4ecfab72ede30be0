package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

// calls reads the calls that have ended. A call and its output are a line each.
func calls(lines string) (ended []harness.Recorded) {
	open := map[string]harness.Recorded{}
	for line := range strings.Lines(lines) {
		if !strings.Contains(line, `"call_id"`) || !gjson.Valid(line) {
			continue
		}
		whole := gjson.Parse(line)
		item := whole.Get("payload")
		id := item.Get("call_id").Str
		switch item.Get("type").Str {
		case "function_call", "custom_tool_call":
			open[id] = harness.Recorded{Call: id, Tool: item.Get("name").Str, Input: cmp.Or(item.Get("arguments").Raw, item.Get("input").Raw)}
		case "function_call_output", "custom_tool_call_output":
			if call, known := open[id]; known {
				output := item.Get("output").Str
				call.At, call.Result = harness.Timestamp(whole), harness.Result{Text: output, Failed: hadNoEvent(output)}
				ended = append(ended, call)
			}
		}
	}
	return ended
}

// hadNoEvent reports whether an output is that of an unknown tool, of bad arguments, or of a patch that does not apply.
func hadNoEvent(output string) bool {
	return slices.ContainsFunc([]string{"unsupported ", "failed to parse ", "apply_patch verification failed"}, func(start string) bool {
		return strings.HasPrefix(output, start)
	})
}
