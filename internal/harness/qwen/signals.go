package qwen

import (
	"slices"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"qwen-code.api_response"`}
}

// usage reads a response's record, which for a subagent is in its session's file too.
func usage(line gjson.Result) (harness.Usage, error) {
	event := line.Get("systemPayload.uiEvent")
	// A fork's file begins with copies of its original's records.
	if event.Get(`event\.name`).Str != "qwen-code.api_response" || line.Get("forkedFrom").Exists() {
		return harness.Usage{}, nil
	}
	id := line.Get("uuid").Str
	n, err := harness.SumTokens(event, []string{"total_token_count"})
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}

func signs() harness.Signs { return harness.Signs{Trace: trace, ByCommand: true} }

// readDialog takes up a dialog's event, unless nothing would show its answer until a slow tool has run.
func readDialog(e *harness.Event) {
	if e.Name == claude.DialogEvent && !slices.Contains([]string{"agent", "web_fetch", "web_search"}, e.Tool) {
		e.OpenDialog(e.Tool == "ask_user_question")
	}
}

func trace(line gjson.Result) harness.Trace {
	kind := line.Get("type").Str
	// Its lines wait in a queue, so one call's result can be written after the next call's dialog has opened.
	return harness.Trace{Moved: kind == "tool_result" || kind == "user", Made: harness.Timestamp(line)}
}
