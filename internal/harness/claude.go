package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// claude adapts Claude Code.
type claude struct{}

func claudeProgram() Program {
	return Program{
		Name: "claude", adapter: claude{}, spares: []string{"bg-spare"}, hookless: []string{"--bare", "--safe-mode"}, Silent: 10 * time.Second,
		others: []string{"daemon", "bg-pty-host", "agents", "attach", "logs", "setup-token", "plugin", "install", "remote-control"},
		// A scheduled prompt looks like one that a person typed, so none may be refused.
		EndsTurns: true, takesEnd: true, holdsAt: Prompt,
		stopHooks: func(getenv func(string) string, project string) []string {
			return []string{ClaudeDir(getenv) + "/settings.json", project + "/.claude/settings*.json"}
		},
		shell: []string{"CLAUDE_CODE_SESSION_ID"}, daemons: []string{"daemon", "bg-pty-host"},
		mark: func(getenv func(string) string, _ []string) Mark {
			if !strings.HasSuffix(getenv("AI_AGENT"), "_agent") {
				return Mark{}
			}
			return naming(getenv("CLAUDE_CODE_SESSION_ID"))
		},
	}
}

type claudeOutput struct {
	Decision      string       `json:"decision,omitempty"`
	Reason        string       `json:"reason,omitempty"`
	Specific      hookSpecific `json:"hookSpecificOutput,omitzero"`
	SystemMessage string       `json:"systemMessage,omitempty"` // for the person only
}

type hookSpecific struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
	// Only VS Code blocks a stop from in here.
	StopDecision string `json:"decision,omitempty"`
	StopReason   string `json:"reason,omitempty"`
}

// claudeEvent reads the keys of Claude Code's input, which the other harnesses took as their model.
func claudeEvent(in object, harness string, caller dialect, name string) Event {
	e := Event{
		Harness:   harness,
		Session:   in.text("session_id"),
		Subagent:  in.text("agent_id") != "",
		Agent:     in.text("agent_id"),
		Source:    in.text("source"),
		Call:      in.text("tool_use_id"),
		Cwd:       in.text("cwd"),
		Tool:      in.text("tool_name"),
		Continued: in.flag("stop_hook_active"),
		caller:    caller,
		name:      cmp.Or(in.text("hook_event_name"), name),
	}
	e.readArguments(in.object("tool_input"))
	return e
}

func (c claude) parse(event string, in object) (Event, error) {
	// Cursor, Copilot and VS Code run Claude's hook entries as well as their own.
	switch {
	case in["cursor_version"].Exists():
		return cursor{}.event(event, in), nil
	case in["timestamp"].Exists():
		return copilot{}.claudeStyleEvent(event, in), nil
	}
	e := claudeEvent(in, "claude", c, event)
	e.Phase = claudePhase(e.name)
	e.followSubagents(in)
	if in.flag("is_interrupt") {
		e.Phase = Interrupt
	}
	return e, nil
}

// followSubagents reads what Claude Code and Codex say of the subagents that are running.
func (e *Event) followSubagents(in object) {
	switch tasks := in["background_tasks"]; {
	case e.name == "SubagentStart" && e.Subagent:
		e.Phase = Start
	case e.name == "SubagentStop" && e.Subagent:
		e.Phase = Interrupt
	case e.Phase == Stop && tasks.IsArray():
		e.Background = []string{}
		for _, item := range tasks.Array() {
			if task := object(item.Map()); task.text("type") == "subagent" && task.text("status") == "running" {
				e.Background = append(e.Background, task.text("id"))
			}
		}
	}
}

// MovedFrom returns the session that Claude Code moved to the background under this one's id, if it did.
func (e Event) MovedFrom(getenv func(string) string) string {
	job, _ := os.ReadFile(filepath.Join(ClaudeDir(getenv), "jobs", fmt.Sprintf("%.8s", filepath.Base(e.Session)), "state.json"))
	return gjson.GetBytes(job, "movedFromSessionId").Str
}

// ClaudeDir returns the folder in which Claude Code keeps its state.
func ClaudeDir(getenv func(string) string) string {
	return cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(getenv("HOME"), ".claude"))
}

func claudePhase(event string) Phase {
	switch event {
	case "SessionStart":
		return Start
	case "UserPromptSubmit":
		return Prompt
	case "PreToolUse":
		return PreTool
	case "PostToolUse", "PostToolUseFailure":
		return PostTool
	case "Stop":
		return Stop
	case "StopFailure", "Interrupt":
		return Interrupt
	case "SessionEnd":
		return End
	}
	return Ignored
}

func claudeDenial(reason string) hookSpecific {
	return hookSpecific{Event: "PreToolUse", Decision: "deny", Reason: reason}
}

func (claude) deny(a Answer) []byte {
	return encode(claudeOutput{Specific: claudeDenial(a.Deny), SystemMessage: a.Notice})
}

func (claude) inform(event string, a Answer) []byte {
	return encode(claudeOutput{Specific: hookSpecific{Event: event, Context: a.Context}, SystemMessage: a.Notice})
}

func (claude) blockStop(a Answer) []byte {
	return encode(claudeOutput{Decision: "block", Reason: a.Context, SystemMessage: a.Notice})
}
