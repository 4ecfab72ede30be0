package kimi

import (
	"path/filepath"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// AnswerEvent fires when a dialog is answered or cancelled.
const AnswerEvent = "PermissionResult"

// readDialog takes up the events at which Kimi Code begins and ceases to wait for its person.
func readDialog(e *harness.Event, in harness.Object) {
	switch {
	case e.Name == claude.DialogEvent:
		e.OpenDialog(false)
		e.Awaits = in.Text("id")
	case e.Name == AnswerEvent:
		e.Phase, e.Awaits = harness.Dialog, in.Text("id")
	case e.Phase == harness.PreTool && e.Tool == "AskUserQuestion":
		e.Needs = harness.NeedsQuestion
	}
}

// transcript finds the session's file, which no event names. Each subagent has one like it in a folder beside that one's.
func transcript(call harness.Call, session string) string {
	home := folders().User(call.Getenv, call.Getenv("HOME"))
	found, _ := filepath.Glob(filepath.Join(home, "sessions", "*", filepath.Base(session), "agents"))
	if len(found) != 1 {
		return ""
	}
	// Under meshd exec the folder is reached through a link that does not last.
	agents, err := filepath.EvalSymlinks(found[0])
	if err != nil {
		return ""
	}
	return filepath.Join(agents, "main", "wire.jsonl")
}

func metering() harness.Metering {
	return harness.Metering{Read: usage, Marker: `"usage.record"`, Subagents: func(transcript, _ string) string {
		return filepath.Dir(filepath.Dir(transcript))
	}}
}

// usage reads a response's record, which has no id but its time.
func usage(line gjson.Result) (harness.Usage, error) {
	if line.Get("type").Str != "usage.record" {
		return harness.Usage{}, nil
	}
	at := line.Get("time")
	n, err := harness.SumTokens(line.Get("usage"), []string{"inputOther", "output"}, "inputCacheRead", "inputCacheCreation")
	if at.Type != gjson.Number {
		err = harness.ErrUsage
	}
	return harness.Usage{ID: at.Raw, At: at.Int(), Tokens: n}, err
}
