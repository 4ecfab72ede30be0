// Package copilot describes GitHub Copilot CLI.
package copilot

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "copilot"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Copilot CLI", Folders: folders(),
		Metering: metering(), Signs: harness.Signs{Trace: trace},
		Protocol: harness.Protocol{
			Parse:     parse,
			Borrows:   func(call harness.Call) bool { return call.Entry == claude.Name && call.Input["timestamp"].Exists() },
			EditTools: []string{"create", "edit", "str_replace", "insert", "str_replace_editor", "apply_patch"},
			CommandOf: commandOf, InOrder: true,
			// It takes no answer that ends a turn, but what keeps one going comes as a prompt.
			HoldsAt: harness.Prompt,
		},
		OpensAtPrompt: true, EndsTurns: true, CancelKey: "Ctrl-C",
		// All but the first are those of AWS's program of the same name.
		Others: []string{"plugin", "app", "svc", "env", "job", "task", "pipeline", "deploy", "init"},
		// The commands of a subagent name an id that no event has.
		Shell: []string{"COPILOT_AGENT_SESSION_ID", "COPILOT_CLI"}, Mark: mark, ByDescent: true,
	}
}

func folders() harness.Folders {
	return harness.Folders{Variable: "COPILOT_HOME", UnderHome: ".copilot", Project: ".github"}
}

func mark(getenv func(string) string, _ []string) harness.Mark {
	if getenv("COPILOT_CLI") != "1" {
		return harness.Mark{}
	}
	return harness.Naming(getenv("COPILOT_AGENT_SESSION_ID"))
}

// commandOf returns what Copilot types into a shell that is running.
func commandOf(tool string, args harness.Object) string {
	if tool == "write_bash" || tool == "write_powershell" {
		return args.Text("input")
	}
	return ""
}

type dialect struct {
	// claudeStyle is set when Copilot runs an entry that has Claude's name for
	// the event. The caller may then be a VS Code that gave no sign of itself,
	// so answers have its nested form too. An extra key does Copilot no harm.
	claudeStyle bool
	// old is set for a version that takes a line of progress for a bad answer, and runs the tool.
	old bool
}

type output struct {
	Type             string          `json:"type,omitempty"`
	Message          string          `json:"message,omitempty"`
	Permission       string          `json:"permissionDecision,omitempty"`
	PermissionReason string          `json:"permissionDecisionReason,omitempty"`
	Context          string          `json:"additionalContext,omitempty"`
	Decision         string          `json:"decision,omitempty"`
	Reason           string          `json:"reason,omitempty"`
	Specific         claude.Specific `json:"hookSpecificOutput,omitzero"`
}

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	switch {
	case call.Entry == Name && call.Event == DialogEvent:
		return complete(call, readDialog(in), ""), nil
	case call.Entry != Name, in.Text("hook_event_name") != "":
		return complete(call, claude.Read(call, dialect{claudeStyle: true}), in.Text("parent_agent_id")), nil
	case call.Event == "":
		return harness.Event{}, errors.New("it does not name its event\nhint: put the event in the command, as in \"meshd-hook copilot preToolUse\"")
	}
	e := harness.Event{
		Phase: phase(call.Event), Session: in.Text("sessionId"), Subagent: in.Text("agentId") != "", Agent: in.Text("agentId"), Cwd: in.Text("cwd"),
		Tool: in.Text("toolName"), Continued: in.Flag("stop_hook_active"), Args: in.Object("toolArgs"),
		Dialect: dialect{old: isOld(call.Getenv("COPILOT_CLI_BINARY_VERSION"))},
	}
	// Arguments that come as a string are JSON from older versions, or the bare text of a patch.
	if text := in.Text("toolArgs"); text != "" {
		var err error
		if e.Args, err = harness.Decode(text); err != nil {
			e.Args = harness.Object{"patch": in["toolArgs"]}
		}
	}
	return complete(call, e, in.Text("parentAgentId")), nil
}

// complete adds what is the same in both forms of input.
func complete(call harness.Call, e harness.Event, parent string) harness.Event {
	e.MayEcho = e.Phase == harness.Prompt
	e.Subagent = e.Subagent || parent != ""
	e.Server = strings.Contains(e.Tool, "-")
	e.Result = result(call.Input)
	// The events that announce a subagent carry the parent's id in both fields.
	if parent != e.Session {
		e.Parent = parent
	}
	e.Log = filepath.Join(folders().User(call.Getenv, call.Getenv("HOME")), "session-state", filepath.Base(cmp.Or(e.Parent, e.Session)), "events.jsonl")
	if e.Phase == harness.PreTool || e.Phase == harness.Prompt {
		e.CancelLog = harness.CancelLog{Path: e.Log, Text: `{"type":"abort",`}
	}
	return e
}

// result reads either form of input. A command that fails is reported as a success.
func result(in harness.Object) harness.Result {
	text := cmp.Or(in["toolResult"].Get("textResultForLlm").Raw, in["tool_result"].Get("text_result_for_llm").Raw, in["error"].Raw)
	_, code, exited := strings.Cut(text[max(0, len(text)-40):], "exit code ")
	return harness.Result{
		Text: text, Failed: in["error"].Exists() || exited && !strings.HasPrefix(code, "0"),
		Volatile: []string{"shellId: ", "agent_id: ", "Saved to: "},
	}
}

func phase(event string) harness.Phase {
	switch event {
	case "sessionStart":
		return harness.Start
	case "userPromptSubmitted":
		return harness.Prompt
	case "preToolUse":
		return harness.PreTool
	case "postToolUse", "postToolUseFailure":
		return harness.PostTool
	case "agentStop":
		return harness.Stop
	case "sessionEnd":
		return harness.End
	}
	return harness.Ignored
}

// isOld reports whether a version is known to be before 1.0.55, which brought lines of progress.
func isOld(version string) bool {
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	return err == nil && slices.Compare([]int{major, minor, patch}, []int{1, 0, 55}) < 0
}

// Meanwhile returns a line that Copilot shows at once, and that may come before the answer.
func (d dialect) Meanwhile(notice string, _ bool) []byte {
	if d.claudeStyle || d.old {
		return nil
	}
	return harness.Encode(output{Type: "progress", Message: notice})
}

func (d dialect) answer(a harness.Answer, flat output, nested claude.Specific) []byte {
	if d.claudeStyle {
		flat.Specific = nested
	} else if a.Notice != "" {
		return append(d.Meanwhile(a.Notice, a.Lasting), harness.Encode(flat)...)
	}
	return harness.Encode(flat)
}

func (d dialect) Deny(a harness.Answer) []byte {
	return d.answer(a, output{Permission: "deny", PermissionReason: a.Deny}, claude.Denial(a.Deny))
}

func (d dialect) Inform(event string, a harness.Answer) []byte {
	return d.answer(a, output{Context: a.Context}, claude.Specific{Event: event, Context: a.Context})
}

func (d dialect) BlockStop(a harness.Answer) []byte {
	return d.answer(a, output{Decision: "block", Reason: a.Context}, claude.NestedBlock(a.Context))
}
