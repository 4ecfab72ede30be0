package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"meshd/internal/hook"
)

// The outcomes of a tool call.
const (
	ran     = "ran"
	refused = "refused"
	waits   = "waits"
)

// claudeEvent is what Claude Code gives a hook.
type claudeEvent struct {
	Event   string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Cwd     string `json:"cwd"`
	Tool    string `json:"tool_name,omitempty"`
	Input   struct {
		Command string `json:"command"`
	} `json:"tool_input,omitzero"`
}

// answer is what Claude Code makes of a hook's output.
type answer struct {
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason"`
	Context  string `json:"additionalContext"`
}

// fire runs the hook for one event of the machine's session.
func (m *machine) fire(event, command string) answer {
	if m.failed() {
		return answer{}
	}
	e := claudeEvent{Event: event, Session: m.session, Cwd: filepath.Join(m.home, "shop")}
	if command != "" {
		e.Tool, e.Input.Command = "Bash", command
	}
	var stdin, stdout, stderr bytes.Buffer
	var out struct{ HookSpecificOutput answer }
	err := json.NewEncoder(&stdin).Encode(e)
	status := hook.Run(m.ctx, hook.Process{
		Args: []string{"--timeout", "5m", "claude"}, Getenv: m.getenv, Now: time.Now,
		Stdin: &stdin, Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && stdout.Len() > 0 {
		err = json.Unmarshal(stdout.Bytes(), &out)
	}
	m.check(err == nil && status == 0, fmt.Sprintf("on %s, the hook exited with %d and printed %q", m.name, status, stdout.String()+stderr.String()))
	return out.HookSpecificOutput
}

func (m *machine) startSession() {
	m.fire("SessionStart", "")
	m.fire("UserPromptSubmit", "")
	m.working = true
}

// call makes a tool call as an agent does: it is prompted first if its turn had
// ended, and ends its turn if a pause refuses the call.
func (m *machine) call(command string) Event {
	e := Event{Machine: m.name, Actor: agent, Command: command, Outcome: ran}
	var prompted string
	if !m.working {
		prompted, m.working = m.fire("UserPromptSubmit", "").Context, true
	}
	if a := m.fire("PreToolUse", command); a.Decision == "deny" {
		e.Outcome, e.Output = refused, a.Reason
		if strings.Contains(a.Reason, "end your turn") {
			m.fire("Stop", "")
			m.working = false
		}
		return e
	}
	e.Output = strings.TrimSpace(prompted + "\n" + m.fire("PostToolUse", command).Context)
	return e
}

// tries makes a tool call that must have the given outcome, with the agent told each of the phrases.
func (m *machine) tries(command, outcome string, phrases ...string) {
	m.expect(m.call(command), outcome, phrases...)
}

func (s *stage) expect(e Event, outcome string, phrases ...string) {
	s.record(e)
	s.check(e.Outcome == outcome, fmt.Sprintf("the tool call on %s: got %q, want %q", e.Machine, e.Outcome, outcome))
	for _, phrase := range phrases {
		s.check(strings.Contains(e.Output, phrase), fmt.Sprintf("the agent on %s was not told %q", e.Machine, phrase))
	}
}
