// Package cursor describes Cursor, which runs Claude Code's hook entries. It follows
// Cursor's documentation: no input of Cursor's has been recorded.
package cursor

import (
	"cmp"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "cursor"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Cursor", Editor: true,
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"Write", "Delete"},
			Borrows: func(call harness.Call) bool {
				return call.Entry == claude.Name && call.Input["cursor_version"].Exists()
			},
		},
		Shell: []string{"CURSOR_AGENT"},
	}
}

type dialect struct{}

type output struct {
	Permission   string `json:"permission,omitempty"`
	UserMessage  string `json:"user_message,omitempty"`
	AgentMessage string `json:"agent_message,omitempty"`
	Context      string `json:"additional_context,omitempty"`
	Followup     string `json:"followup_message,omitempty"`
}

func parse(call harness.Call) (harness.Event, error) {
	in := call.Input
	e := claude.Read(call, dialect{})
	e.Phase = phase(e.Name)
	e.Session = cmp.Or(in.Text("conversation_id"), e.Session)
	e.Continued = in.Number("loop_count") > 0
	if e.Phase == harness.Stop && (in.Text("status") == "aborted" || in.Text("status") == "error") {
		e.Phase = harness.Interrupt
	}
	if roots := in.Texts("workspace_roots"); e.Cwd == "" && len(roots) > 0 {
		e.Cwd = roots[0]
	}
	e.Result.Text, e.FailsUnreported = cmp.Or(in["tool_output"].Raw, e.Result.Text), true
	e.Server = strings.HasPrefix(e.Tool, "MCP:")
	return e, nil
}

// phase ignores prompts and failed calls. Cursor takes no context there,
// so a line handed over would count as shown and be lost.
func phase(event string) harness.Phase {
	switch event {
	case "sessionStart", "SessionStart":
		return harness.Start
	case "preToolUse", "PreToolUse":
		return harness.PreTool
	case "postToolUse", "PostToolUse":
		return harness.PostTool
	case "stop", "Stop":
		return harness.Stop
	case "sessionEnd", "SessionEnd":
		return harness.End
	}
	return harness.Ignored
}

func (dialect) Deny(a harness.Answer) []byte {
	return harness.Encode(output{Permission: "deny", UserMessage: cmp.Or(a.Notice, a.Deny), AgentMessage: a.Deny})
}

func (dialect) Inform(_ string, a harness.Answer) []byte {
	return harness.Encode(output{Context: a.Context})
}

func (dialect) BlockStop(a harness.Answer) []byte { return harness.Encode(output{Followup: a.Context}) }
