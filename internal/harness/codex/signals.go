package codex

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"token_usage_record"`}
}

// usage reads a response's record. Its input includes what was cached, and its output the reasoning.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "token_usage_record" {
		return harness.Usage{}, nil
	}
	record, counts := line.Get("payload"), []string{"input_tokens", "output_tokens"}
	n, err := harness.SumTokens(record.Get("usage"), counts)
	total, noTotal := harness.SumTokens(record.Get("thread_token_usage"), counts)
	return harness.Usage{ID: record.Get("response_id").Str, At: harness.Timestamp(line), Tokens: n, Total: total}, cmp.Or(err, noTotal)
}

func signs() harness.Signs { return harness.Signs{Trace: trace, ByCommand: true} }

// readDialog takes up the events at which Codex begins to wait for its person.
func readDialog(e *harness.Event) {
	// Nothing would show the answer to an MCP tool's dialog, or to that of a running command that wants the network.
	answerIsUnseen := e.Server || strings.HasPrefix(e.Args.Text("description"), "network-access")
	switch {
	case e.Name == claude.DialogEvent && !answerIsUnseen:
		e.OpenDialog(false)
	case e.Phase == harness.PreTool && e.Tool == "request_user_input":
		e.Needs = harness.NeedsQuestion
	}
}

// trace goes by the count that follows the results of all of a response's calls. A failed request fires no hook.
func trace(line gjson.Result) harness.Trace {
	if line.Get("type").Str != "event_msg" {
		return harness.Trace{}
	}
	switch event := line.Get("payload"); event.Get("type").Str {
	case "task_complete":
		return harness.Trace{Moved: true, Failed: event.Get("error").Type != gjson.Null}
	case "task_started", "turn_aborted", "token_count":
		return harness.Trace{Moved: true}
	}
	return harness.Trace{}
}
