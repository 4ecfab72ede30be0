package harness

import (
	"cmp"
	"fmt"
)

// generic is meshd's own protocol, for orchestrators, plugins and home-made
// agents.
type generic struct{}

type genericInput struct {
	Event   string   `json:"event"`
	Session string   `json:"session"`
	Parent  string   `json:"parent"`
	Harness string   `json:"harness"`
	Lane    string   `json:"lane"`
	Cwd     string   `json:"cwd"`
	Tool    string   `json:"tool"`
	Command string   `json:"command"`
	Paths   []string `json:"paths"`
}

type genericOutput struct {
	Deny    string `json:"deny,omitempty"`
	Context string `json:"context,omitempty"`
}

func (g generic) parse(event string, input []byte) (Event, error) {
	in, err := decode[genericInput](input)
	if err != nil {
		return Event{}, err
	}
	phase, err := genericPhase(cmp.Or(in.Event, event))
	if in.Parent == in.Session {
		in.Parent = ""
	}
	return Event{
		Phase:     phase,
		Harness:   cmp.Or(in.Harness, "generic"),
		Session:   in.Session,
		Parent:    in.Parent,
		Subagent:  in.Parent != "",
		Lane:      in.Lane,
		Cwd:       in.Cwd,
		Tool:      in.Tool,
		Command:   in.Command,
		Paths:     in.Paths,
		Continued: phase == Stop,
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
	}
	return Ignored, fmt.Errorf("unknown event %q\nhint: use start, prompt, pre-tool, post-tool, stop, interrupt or end", event)
}

func (generic) deny(reason string) []byte { return encode(genericOutput{Deny: reason}) }

func (generic) inform(_, text string) []byte { return encode(genericOutput{Context: text}) }

func (generic) blockStop(text string) []byte { return encode(genericOutput{Context: text}) }
