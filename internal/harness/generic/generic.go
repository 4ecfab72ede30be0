// Package generic describes meshd's own protocol, for orchestrators, plugins and home-made agents.
package generic

import (
	"cmp"
	"fmt"

	"meshd/internal/harness"
)

// Name is what meshd calls it.
const Name = "generic"

type output struct {
	Deny    string `json:"deny,omitempty"`
	Context string `json:"context,omitempty"`
	Notice  string `json:"notice,omitempty"`
	Lasting bool   `json:"lasting,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
}

// Parse reads a call. Its input may name the agent.
func Parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	phase, err := phaseOf(cmp.Or(in.Text("event"), call.Event))
	parent := in.Text("parent")
	if parent == in.Text("session") {
		parent = ""
	}
	var tokens *int64
	// A count that makes no sense must not keep a call from being checked.
	if n, ok := harness.TokenCount(in["tokens"]); ok {
		tokens = &n
	}
	return harness.Event{
		Tokens:    tokens,
		Phase:     phase,
		Harness:   cmp.Or(in.Text("harness"), Name),
		Session:   in.Text("session"),
		Parent:    parent,
		Subagent:  parent != "",
		PID:       in.Number("pid"),
		Call:      in.Text("call"),
		Lane:      in.Text("lane"),
		Cwd:       in.Text("cwd"),
		Dir:       in.Text("dir"),
		Repo:      in.Text("repo"),
		Tool:      in.Text("tool"),
		Server:    in.Flag("mcp"),
		Silent:    phase == harness.PostTool && in.Flag("silent"),
		Command:   in.Text("command"),
		Paths:     in.Texts("paths"),
		Input:     in["input"].Raw,
		Result:    harness.Result{Text: result(in), Failed: in.Flag("failed")},
		Continued: phase == harness.Stop,
		Wakes:     in.Flag("wakes"),
		Generic:   true,
		Dialect:   dialect{notices: in.Flag("notices")},
	}, err
}

// result returns the text of a result, which may be any JSON value.
func result(in harness.Object) string {
	if raw := in["result"].Raw; raw != "null" {
		return raw
	}
	return ""
}

func phaseOf(event string) (harness.Phase, error) {
	switch event {
	case "start":
		return harness.Start, nil
	case "prompt":
		return harness.Prompt, nil
	case "pre-tool":
		return harness.PreTool, nil
	case "post-tool":
		return harness.PostTool, nil
	case "stop":
		return harness.Stop, nil
	case "interrupt":
		return harness.Interrupt, nil
	case "end":
		return harness.End, nil
	case "request":
		return harness.Request, nil
	case "clock":
		return harness.Clock, nil
	case harness.WaitEvent:
		return harness.Wait, nil
	}
	return harness.Ignored, fmt.Errorf("unknown event %q\nhint: use start, prompt, request, pre-tool, clock, post-tool, stop, interrupt, end or wait", event)
}

type dialect struct {
	// notices is set if the caller says that it can show them.
	notices bool
}

func (d dialect) encode(out output, a harness.Answer) []byte {
	if d.notices {
		out.Notice, out.Lasting = a.Notice, a.Lasting
	}
	return harness.Encode(out)
}

func (d dialect) Deny(a harness.Answer) []byte { return d.encode(output{Deny: a.Deny}, a) }

func (d dialect) Inform(_ string, a harness.Answer) []byte {
	return d.encode(output{Context: a.Context, Stopped: a.Stopped}, a)
}

func (d dialect) BlockStop(a harness.Answer) []byte { return d.encode(output{Context: a.Context}, a) }

func (d dialect) Meanwhile(notice string, lasting bool) []byte {
	if !d.notices {
		return nil
	}
	return harness.Encode(output{Notice: notice, Lasting: lasting})
}
