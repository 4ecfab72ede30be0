package harness

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// copilot adapts GitHub Copilot CLI.
type copilot struct {
	// claudeStyle is set when Copilot runs an entry that has Claude's name for
	// the event. The caller may then be a VS Code that gave no sign of itself,
	// so answers have its nested form too. An extra key does Copilot no harm.
	claudeStyle bool
	// old is set for a version that takes a line of progress for a bad answer, and runs the tool.
	old bool
}

func copilotProgram() Program {
	return Program{
		Name: "copilot", adapter: copilot{},
		// All but the first are those of AWS's program of the same name.
		others: []string{"plugin", "app", "svc", "env", "job", "task", "pipeline", "deploy", "init"},
		// The commands of a subagent name an id that no event has.
		shell: []string{"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI"}, ByDescent: true,
		// It takes no answer that ends a turn, but what keeps one going comes as a prompt.
		EndsTurns: true, holdsAt: Prompt,
		mark: func(getenv func(string) string, _ []string) Mark {
			if getenv("COPILOT_CLI") != "1" {
				return Mark{}
			}
			return naming(getenv("COPILOT_AGENT_SESSION_ID"))
		},
	}
}

type copilotOutput struct {
	Type             string       `json:"type,omitempty"`
	Message          string       `json:"message,omitempty"`
	Permission       string       `json:"permissionDecision,omitempty"`
	PermissionReason string       `json:"permissionDecisionReason,omitempty"`
	Context          string       `json:"additionalContext,omitempty"`
	Decision         string       `json:"decision,omitempty"`
	Reason           string       `json:"reason,omitempty"`
	Specific         hookSpecific `json:"hookSpecificOutput,omitzero"`
}

func (c copilot) parse(event string, in object) (Event, error) {
	switch {
	case in.text("hook_event_name") != "":
		return c.claudeStyleEvent(event, in), nil
	case event == "":
		return Event{}, errors.New("it does not name its event\nhint: put the event in the command, as in \"meshd-hook copilot preToolUse\"")
	}
	e := Event{
		Harness: "copilot", Session: in.text("sessionId"), Subagent: in.text("agentId") != "", Agent: in.text("agentId"), Cwd: in.text("cwd"),
		Tool: in.text("toolName"), Continued: in.flag("stop_hook_active"), caller: c,
	}
	args := in.object("toolArgs")
	// Arguments that come as a string are JSON from older versions, or the bare text of a patch.
	if text := in.text("toolArgs"); text != "" {
		var err error
		if args, err = decode(text); err != nil {
			args = object{"patch": in["toolArgs"]}
		}
	}
	e.readArguments(args)
	return c.complete(e, copilotPhase(event), in.text("parentAgentId")), nil
}

func (copilot) claudeStyleEvent(event string, in object) Event {
	if isVSCode(in) {
		return vscode{}.event(event, in)
	}
	c := copilot{claudeStyle: true}
	e := claudeEvent(in, "copilot", c, event)
	return c.complete(e, claudePhase(e.name), in.text("parent_agent_id"))
}

func (copilot) complete(e Event, phase Phase, parent string) Event {
	e.Phase, e.MayEcho, e.Subagent = phase, phase == Prompt, e.Subagent || parent != ""
	// The events that announce a subagent carry the parent's id in both fields.
	if parent != e.Session {
		e.Parent = parent
	}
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

func copilotLog(session string, getenv func(string) string) cancelLog {
	home := cmp.Or(getenv("COPILOT_HOME"), filepath.Join(getenv("HOME"), ".copilot"))
	return cancelLog{filepath.Join(home, "session-state", filepath.Base(session), "events.jsonl"), `{"type":"abort",`}
}

// copilotIsOld reports whether a version is known to be before 1.0.55, which brought lines of progress.
func copilotIsOld(version string) bool {
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	return err == nil && slices.Compare([]int{major, minor, patch}, []int{1, 0, 55}) < 0
}

// copilotProgress is a line that Copilot shows at once, and that may come before the answer.
func copilotProgress(notice string) []byte {
	return encode(copilotOutput{Type: "progress", Message: notice})
}

func (c copilot) answer(a Answer, flat copilotOutput, nested hookSpecific) []byte {
	if c.claudeStyle {
		flat.Specific = nested
	} else if a.Notice != "" && !c.old {
		return append(copilotProgress(a.Notice), encode(flat)...)
	}
	return encode(flat)
}

func (c copilot) deny(a Answer) []byte {
	return c.answer(a, copilotOutput{Permission: "deny", PermissionReason: a.Deny}, claudeDenial(a.Deny))
}

func (c copilot) inform(event string, a Answer) []byte {
	return c.answer(a, copilotOutput{Context: a.Context}, hookSpecific{Event: event, Context: a.Context})
}

func (c copilot) blockStop(a Answer) []byte {
	return c.answer(a, copilotOutput{Decision: "block", Reason: a.Context}, nestedBlock(a.Context))
}
