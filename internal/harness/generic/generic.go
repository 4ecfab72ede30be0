// Package generic describes meshd's own protocol, for orchestrators, plugins and home-made agents.
package generic

import (
	"cmp"
	"fmt"
	"strings"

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
	needs, badNeeds := needsOf(phase, in.Text("needs"))
	var tokens *int64
	// A count that makes no sense must not keep a call from being checked.
	if n, ok := harness.TokenCount(in["tokens"]); ok {
		tokens = &n
	}
	return harness.Event{
		Needs:     needs,
		Awaits:    in.Text("dialog"),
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
	}, cmp.Or(err, badNeeds)
}

// needsOf reads what a dialog waits for. The end of a turn may say so too.
func needsOf(phase harness.Phase, text string) (string, error) {
	switch needs := strings.ToLower(strings.TrimSpace(text)); {
	case phase != harness.Dialog && phase != harness.Stop && phase != harness.Interrupt:
	case needs == harness.NeedsApproval, needs == harness.NeedsQuestion, needs == harness.NeedsError:
		return needs, nil
	case phase == harness.Dialog && needs != "nothing":
		return "", fmt.Errorf("a dialog needs %q\nhint: use approval, question or error, or nothing once it is over", text)
	}
	return "", nil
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
	case "dialog":
		return harness.Dialog, nil
	case "clock":
		return harness.Clock, nil
	case harness.WaitEvent:
		return harness.Wait, nil
	}
	return harness.Ignored, fmt.Errorf("unknown event %q\nhint: use start, prompt, request, pre-tool, dialog, clock, post-tool, stop, interrupt, end or wait", event)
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
