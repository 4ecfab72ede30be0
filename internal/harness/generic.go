package harness

import (
	"cmp"
	"fmt"
)

// generic is meshd's own protocol, for orchestrators, plugins and home-made
// agents.
type generic struct{}

type genericOutput struct {
	Deny    string `json:"deny,omitempty"`
	Context string `json:"context,omitempty"`
	Notice  string `json:"notice,omitempty"`
	Lasting bool   `json:"lasting,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
}

func (g generic) parse(event string, in object) (Event, error) {
	phase, err := genericPhase(cmp.Or(in.text("event"), event))
	parent := in.text("parent")
	if parent == in.text("session") {
		parent = ""
	}
	return Event{
		Phase:     phase,
		Harness:   cmp.Or(in.text("harness"), "generic"),
		Session:   in.text("session"),
		Parent:    parent,
		Subagent:  parent != "",
		PID:       in.number("pid"),
		Call:      in.text("call"),
		Lane:      in.text("lane"),
		Cwd:       in.text("cwd"),
		Dir:       in.text("dir"),
		Repo:      in.text("repo"),
		Tool:      in.text("tool"),
		Server:    in.flag("mcp"),
		Silent:    phase == PostTool && in.flag("silent"),
		Command:   in.text("command"),
		Paths:     in.texts("paths"),
		Continued: phase == Stop,
		notices:   in.flag("notices"),
		wakes:     in.flag("wakes"),
		caller:    g,
	}, err
}

func genericPhase(event string) (Phase, error) {
	switch event {
	case "start":
		return Start, nil
	case "prompt":
		return Prompt, nil
	case "pre-tool":
		return PreTool, nil
	case "post-tool":
		return PostTool, nil
	case "stop":
		return Stop, nil
	case "interrupt":
		return Interrupt, nil
	case "end":
		return End, nil
	case "request":
		return Request, nil
	case "clock":
		return Clock, nil
	case WaitEvent:
		return Wait, nil
	}
	return Ignored, fmt.Errorf("unknown event %q\nhint: use start, prompt, request, pre-tool, clock, post-tool, stop, interrupt, end or wait", event)
}

func (generic) deny(a Answer) []byte {
	return encode(genericOutput{Deny: a.Deny, Notice: a.Notice, Lasting: a.Lasting})
}

func (g generic) inform(_ string, a Answer) []byte { return g.blockStop(a) }

func (generic) blockStop(a Answer) []byte {
	return encode(genericOutput{Context: a.Context, Notice: a.Notice, Lasting: a.Lasting})
}
