package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"meshd/internal/hook"
	"meshd/internal/sys"
)

// The outcomes of a tool call.
const (
	ran     = "ran"
	runs    = "runs"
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
}

// call makes a tool call as an agent does.
func (m *machine) call(command string) Event {
	e := Event{Machine: m.name, Actor: agent, Command: command, Outcome: ran}
	if a := m.fire("PreToolUse", command); a.Decision == "deny" {
		e.Outcome, e.Output = refused, a.Reason
		return e
	}
	e.Output = m.fire("PostToolUse", command).Context
	return e
}

// runs starts a real command, marked as Claude Code marks its own, which lasts until the demo ends.
func (m *machine) runs(command string) sys.ID {
	m.fire("PreToolUse", command)
	words := strings.Fields(command)
	cmd := exec.CommandContext(m.ctx, words[0], words[1:]...)
	cmd.Dir = m.home
	cmd.Env = []string{"HOME=" + m.home, "AI_AGENT=claude-code_agent", "CLAUDE_CODE_SESSION_ID=" + m.session}
	if err := cmd.Start(); err != nil {
		m.fail(err)
		return sys.ID{}
	}
	m.background.Go(func() { _ = cmd.Wait() })
	m.record(Event{Machine: m.name, Actor: agent, Command: command, Outcome: runs})
	p, _ := sys.Read(cmd.Process.Pid) // Without it, the next check fails.
	return p.ID
}

// tries makes a tool call that must have the given outcome.
func (m *machine) tries(command, outcome string) { m.expect(m.call(command), outcome) }

func (s *stage) expect(e Event, outcome string) {
	s.record(e)
	s.check(e.Outcome == outcome, fmt.Sprintf("the tool call on %s: got %q, want %q", e.Machine, e.Outcome, outcome))
}
