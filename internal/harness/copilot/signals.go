package copilot

import (
	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"session.usage_record"`}
}

// usage reads a response's record, which for a subagent is in its session's file too. Its input includes what was cached.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "session.usage_record" {
		return harness.Usage{}, nil
	}
	id := line.Get("id").Str
	n, err := harness.SumTokens(line.Get("data.usage"), []string{"inputTokens", "outputTokens"})
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}

// DialogEvent fires when a dialog opens. Its "permissionRequest" fires for calls that need no dialog too.
const DialogEvent = "notification"

// readDialog takes up a dialog's event, which has Claude Code's key for its name and Copilot's for the rest.
func readDialog(in harness.Object) harness.Event {
	e := harness.Event{Session: in.Text("sessionId"), Cwd: in.Text("cwd"), Dialect: dialect{}}
	if kind := in.Text("notification_type"); kind == "permission_prompt" || kind == "elicitation_dialog" {
		e.OpenDialog(kind == "elicitation_dialog")
	}
	return e
}

// trace follows each approval by its id, since a subagent's may be open beside another.
func trace(line gjson.Result) harness.Trace {
	ofSubagent := line.Get("agentId").Str != ""
	switch line.Get("type").Str {
	case "permission.requested":
		return harness.Trace{Opens: line.Get("data.requestId").Str}
	case "permission.completed", "elicitation.completed", "user_input.completed":
		return harness.Trace{Closes: line.Get("data.requestId").Str}
	case "session.error":
		return harness.Trace{Failed: !ofSubagent}
	case "abort", "user.message":
		return harness.Trace{Moved: !ofSubagent}
	case "assistant.turn_start":
		return harness.Trace{Retries: !ofSubagent}
	}
	return harness.Trace{}
}
