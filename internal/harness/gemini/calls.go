package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

// calls reads the calls that have ended. A response is written again, with all its calls, whenever it changes.
func calls(lines string) (ended []harness.Recorded) {
	for line := range strings.Lines(lines) {
		if !strings.Contains(line, `"toolCalls"`) || !gjson.Valid(line) {
			continue
		}
		for _, call := range gjson.Get(line, "toolCalls").Array() {
			id, failure := call.Get("id").Str, call.Get("result.0.functionResponse.response.error").Str
			ended = slices.DeleteFunc(ended, func(earlier harness.Recorded) bool { return earlier.Call == id })
			ended = append(ended, harness.Recorded{
				Call: id, Tool: call.Get("name").Str, Input: call.Get("args").Raw, At: harness.Timestamp(call),
				Result: harness.Result{Text: failure, Failed: hadNoEvent(failure)},
			})
		}
	}
	return ended
}

// hadNoEvent reports whether an error is that of an unknown tool, or of bad arguments.
func hadNoEvent(failure string) bool {
	return strings.HasPrefix(failure, `Tool "`) || strings.HasPrefix(failure, "params")
}
