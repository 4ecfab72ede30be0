package harness

import (
	"cmp"
	"errors"
)

// copilot adapts GitHub Copilot CLI.
type copilot struct {
	// claudeStyle is set when Copilot runs an entry that has Claude's name for
	// the event. The caller may then be a VS Code that gave no sign of itself,
	// so answers have its nested form too. An extra key does Copilot no harm.
	claudeStyle bool
}

type copilotInput struct {
	Session        string   `json:"sessionId"`
	Cwd            string   `json:"cwd"`
	Agent          string   `json:"agentId"`
	ParentAgent    string   `json:"parentAgentId"`
	Tool           string   `json:"toolName"`
	Args           toolArgs `json:"toolArgs"`
	StopHookActive bool     `json:"stop_hook_active"`
	ClaudeEvent    string   `json:"hook_event_name"`
}

// copilotTextArgs reads arguments that came as a string.
type copilotTextArgs struct {
	Text string `json:"toolArgs"`
}

type copilotOutput struct {
	Permission       string       `json:"permissionDecision,omitempty"`
	PermissionReason string       `json:"permissionDecisionReason,omitempty"`
	Context          string       `json:"additionalContext,omitempty"`
	Decision         string       `json:"decision,omitempty"`
	Reason           string       `json:"reason,omitempty"`
	Specific         hookSpecific `json:"hookSpecificOutput,omitzero"`
}

func (c copilot) parse(event string, input []byte) (Event, error) {
	in, err := decode[copilotInput](input)
	switch {
	case err != nil:
		return Event{}, err
	case in.ClaudeEvent != "":
		styled, err := decode[claudeInput](input)
		return c.claudeStyleEvent(event, styled), err
	case event == "":
		return Event{}, errors.New("it does not name its event\nhint: put the event in the command, as in \"meshd-hook copilot preToolUse\"")
	}
	if command, paths := in.Args.effects(in.Tool); in.Tool != "" && command == "" && paths == nil {
		in.Args = copilotArgsFromText(input)
	}
	return c.event(copilotPhase(event), in), nil
}

// copilotArgsFromText reads arguments given as a string: JSON from older
// versions, or the bare text of a patch.
func copilotArgsFromText(input []byte) toolArgs {
	in, _ := decode[copilotTextArgs](input) // the caller has decoded it once
	args, err := decode[toolArgs]([]byte(in.Text))
	if err != nil {
		return toolArgs{Patch: in.Text}
	}
	return args
}

func (copilot) claudeStyleEvent(event string, in claudeInput) Event {
	if in.isVSCode() {
		return vscode{}.event(event, in)
	}
	name := cmp.Or(in.Event, event)
	e := copilot{claudeStyle: true}.event(claudePhase(name), copilotInput{
		Session:        in.Session,
		Cwd:            in.Cwd,
		Agent:          in.Agent,
		ParentAgent:    in.ParentAgent,
		Tool:           in.Tool,
		Args:           in.Args,
		StopHookActive: in.StopHookActive,
	})
	e.name = name
	return e
}

func (c copilot) event(phase Phase, in copilotInput) Event {
	e := Event{
		Phase:     phase,
		Harness:   "copilot",
		Session:   in.Session,
		Subagent:  in.Agent != "" || in.ParentAgent != "",
		Cwd:       in.Cwd,
		Tool:      in.Tool,
		Continued: in.StopHookActive,
		MayEcho:   phase == Prompt,
		caller:    c,
	}
	// The events that announce a subagent carry the parent's id in both fields.
	if in.ParentAgent != in.Session {
		e.Parent = in.ParentAgent
	}
	e.Command, e.Paths = in.Args.effects(in.Tool)
	return e
}

func copilotPhase(event string) Phase {
	switch event {
	case "sessionStart":
		return Start
	case "userPromptSubmitted":
		return Prompt
	case "preToolUse":
		return PreTool
	case "postToolUse", "postToolUseFailure":
		return PostTool
	case "agentStop":
		return Stop
	case "sessionEnd":
		return End
	}
	return Ignored
}

func (c copilot) answer(flat copilotOutput, nested hookSpecific) []byte {
	if c.claudeStyle {
		flat.Specific = nested
	}
	return encode(flat)
}

func (c copilot) deny(reason string) []byte {
	return c.answer(copilotOutput{Permission: "deny", PermissionReason: reason}, claudeDenial(reason))
}

func (c copilot) inform(event, text string) []byte {
	return c.answer(copilotOutput{Context: text}, hookSpecific{Event: event, Context: text})
}

func (c copilot) blockStop(text string) []byte {
	return c.answer(copilotOutput{Decision: "block", Reason: text}, nestedBlock(text))
}
