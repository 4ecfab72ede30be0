package gemini

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"tokens"`, Subagents: func(transcript, session string) string {
		return filepath.Join(filepath.Dir(transcript), session)
	}}
}

// usage reads a response, which is written again whenever it changes, and at first may have no
// count. Its input includes what was cached, and its output leaves out the reasoning.
func usage(line gjson.Result) (harness.Usage, error) {
	tokens, id := line.Get("tokens"), line.Get("id").Str
	if line.Get("type").Str != "gemini" || tokens.Type == gjson.Null {
		return harness.Usage{}, nil
	}
	n, err := harness.SumTokens(tokens, []string{"input", "output"}, "thoughts", "tool")
	if id == "" {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: id, At: harness.Timestamp(line), Tokens: n}, err
}

// DialogEvent fires when a dialog opens.
const DialogEvent = "Notification"

func signs() harness.Signs { return harness.Signs{Trace: trace, ByCommand: true} }

// readDialog takes up a dialog's event. No sign follows an approval until the tool has run, so
// the dialogs of tools that take long and start no command, such as an MCP server's, are left out.
func readDialog(e *harness.Event, in harness.Object) {
	details := in.Object("details")
	kind := details.Text("type")
	if e.Name == DialogEvent && in.Text("notification_type") == "ToolPermission" && slices.Contains([]string{"exec", "sandbox_expansion", "edit", "ask_user", "exit_plan_mode"}, kind) {
		e.OpenDialog(kind == "ask_user")
		e.Command = details.Text("command")
	}
}

// trace takes no response for the end of a dialog, since one is written again while its calls wait.
func trace(line gjson.Result) harness.Trace {
	switch text := line.Get("content").Str; line.Get("type").Str {
	case "user":
		return harness.Trace{Moved: true}
	case "gemini":
		return harness.Trace{Retries: true}
	case "info":
		return harness.Trace{Moved: text == cancelled}
	case "error":
		return harness.Trace{Failed: strings.HasPrefix(text, "[API Error")}
	}
	return harness.Trace{}
}

// cancelled is what Gemini CLI records at Escape.
const cancelled = "Request cancelled."
