package testbed

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// recordedCommand is the shell command in the PreToolUse payload.
const recordedCommand = "touch ran_ok "

// Answer is what a hook told its harness. The zero Answer lets the session go on.
type Answer struct {
	// Deny is why a tool call is refused, Context what the model is shown, and Block why a stop is refused.
	Deny, Context, Block string
}

// Answer reads the output of the claude or the generic hook, which must have exited 0 with nothing on stderr.
func (r Result) Answer() Answer {
	r.t.Helper()
	if r.Code != 0 || r.Stderr != "" {
		r.t.Fatal(r)
	}
	if r.Stdout == "" {
		return Answer{}
	}
	out := Decode[struct {
		Deny, Context, Decision, Reason string
		HookSpecificOutput              struct{ PermissionDecision, PermissionDecisionReason, AdditionalContext string }
	}](r)
	a := Answer{Deny: out.Deny, Context: cmp.Or(out.Context, out.HookSpecificOutput.AdditionalContext)}
	if out.HookSpecificOutput.PermissionDecision == "deny" {
		a.Deny = out.HookSpecificOutput.PermissionDecisionReason
	}
	if out.Decision == "block" {
		a.Block = out.Reason
	}
	if a == (Answer{}) {
		r.t.Fatalf("an answer that a harness would not act on: %v", r)
	}
	return a
}

// Hook runs meshd-hook with any input and arguments.
func (n *Node) Hook(stdin string, args ...string) Result {
	n.t.Helper()
	return n.Spawn(Command{Program: MeshdHook, Args: args, Stdin: stdin}).Wait()
}

// Event is the input of the generic hook.
type Event struct {
	Event   string   `json:"event"`
	Session string   `json:"session"`
	Parent  string   `json:"parent,omitempty"`
	Harness string   `json:"harness,omitempty"`
	Lane    string   `json:"lane,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	Tool    string   `json:"tool,omitempty"`
	Command string   `json:"command,omitempty"`
	Paths   []string `json:"paths,omitempty"`
}

// Generic runs the generic hook. The args follow the harness's name.
func (n *Node) Generic(e Event, args ...string) Answer {
	n.t.Helper()
	input, err := json.Marshal(e)
	n.check(err)
	return n.Hook(string(input), append([]string{"generic"}, args...)...).Answer()
}

// Agent is a Claude Code session that is played from testdata/payloads/claude.
type Agent struct {
	Node     *Node
	ID, Lane string
}

// Claude starts a session. The lane may be empty.
func (n *Node) Claude(id, lane string) *Agent {
	n.t.Helper()
	a := &Agent{Node: n, ID: id, Lane: lane}
	a.Play("SessionStart")
	return a
}

// Command returns the hook's run on a payload, such as "Stop.continued", for
// [Node.Spawn]. The args follow the harness's name.
func (a *Agent) Command(payload string, args ...string) Command {
	n := a.Node
	n.t.Helper()
	data, err := os.ReadFile(filepath.Join(n.cluster.programs.Root, "testdata", "payloads", "claude", payload+".json"))
	n.check(err)
	var recorded struct {
		Session json.RawMessage `json:"session_id"`
	}
	n.check(json.Unmarshal(data, &recorded))
	c := Command{Program: MeshdHook, Args: append([]string{"claude"}, args...)}
	c.Stdin = strings.ReplaceAll(string(data), string(recorded.Session), n.quote(a.ID))
	if a.Lane != "" {
		c.Env = []string{"MESHD_LANE=" + a.Lane}
	}
	return c
}

// Play runs the hook on a payload.
func (a *Agent) Play(payload string, args ...string) Answer {
	a.Node.t.Helper()
	return a.Node.Spawn(a.Command(payload, args...)).Wait().Answer()
}

// Try asks to run a harmless tool call, and returns the refusal, or "" if it may run.
func (a *Agent) Try() string { a.Node.t.Helper(); return a.Play("PreToolUse").Deny }

// TryShell is [Agent.Try] for a shell command.
func (a *Agent) TryShell(command string) string {
	a.Node.t.Helper()
	c := a.Command("PreToolUse")
	c.Stdin = strings.Replace(c.Stdin, a.Node.quote(recordedCommand), a.Node.quote(command), 1)
	return a.Node.Spawn(c).Wait().Answer().Deny
}

// WaitPaused waits until a tool call is refused, and returns the refusal.
func (a *Agent) WaitPaused() (refusal string) {
	a.Node.t.Helper()
	a.Node.cluster.Wait(a.ID+" on "+a.Node.Name+" is paused", func() bool { refusal = a.Try(); return refusal != "" })
	return refusal
}

// WaitFree waits until a tool call may run.
func (a *Agent) WaitFree() {
	a.Node.t.Helper()
	a.Node.cluster.Wait(a.ID+" on "+a.Node.Name+" may run tools", func() bool { return a.Try() == "" })
}

func (n *Node) quote(text string) string {
	quoted, err := json.Marshal(text)
	n.check(err)
	return string(quoted)
}
