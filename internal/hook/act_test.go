package hook_test

import (
	"encoding/json"
	"strings"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/history"
	"meshd/internal/hook"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/steer"
)

// An act is an event of the generic hook.
type act struct {
	Event   string   `json:"event"`
	Session string   `json:"session"`
	Parent  string   `json:"parent,omitempty"`
	Lane    string   `json:"lane,omitempty"`
	Tool    string   `json:"tool,omitempty"`
	Command string   `json:"command,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	Input   string   `json:"input,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
	Result  string   `json:"result,omitempty"`
	Tokens  int64    `json:"tokens,omitempty"`
	Silent  bool     `json:"silent,omitempty"`
	Needs   string   `json:"needs,omitempty"`
	// exec is the meshd exec that it runs under, and takes is how long its call does.
	exec  string
	takes time.Duration
}

func failing(command string) act {
	return act{Session: "s", Tool: "shell", Command: command, Failed: true, Result: "exit 1"}
}

func giving(command, result string) act {
	return act{Session: "s", Tool: "shell", Command: command, Result: result}
}

// fire runs the hook, and returns its refusal and its context.
func (m *desk) fire(event string, a act, args ...string) (deny, context string) {
	m.Helper()
	a.Event = event
	input, err := json.Marshal(a)
	m.Must(err)
	var out strings.Builder
	p := m.Process(strings.NewReader(string(input)), &out, append(args, "generic")...)
	p.Getenv = func(name string) string { return map[string]string{session.ExecVariable: a.exec}[name] }
	hook.Run(m.Context(), p)
	var answer struct{ Deny, Context string }
	if out.Len() > 0 {
		m.Must(json.Unmarshal([]byte(out.String()), &answer))
	}
	return answer.Deny, answer.Context
}

// try makes a call unless it is refused, and returns what the agent reads.
func (m *desk) try(a act) (ran bool, read string) {
	m.Helper()
	if deny, _ := m.fire("pre-tool", a); deny != "" {
		return false, deny
	}
	m.later(a.takes)
	_, read = m.fire("post-tool", a)
	return true, read
}

// loop tries a call until a limit refuses it, at most so often. It returns how many ran, and how many warnings came.
func (m *desk) loop(most int, call func(i int) act) (ran, warnings int) {
	m.Helper()
	for i := range most {
		ok, read := m.try(call(i))
		if strings.Contains(read, "paused by") && strings.Contains(read, "reached a limit") {
			break
		}
		if warnings += strings.Count(read, "warning from"); ok {
			ran++
		}
	}
	return ran, warnings
}

func always(a act) func(int) act { return func(int) act { return a } }

func (m *desk) wantLoop(call func(int) act, wantRan, wantWarnings int) {
	m.Helper()
	if ran, warnings := m.loop(30, call); ran != wantRan || warnings != wantWarnings {
		m.Fatalf("%d calls ran, with %d warnings; want %d with %d", ran, warnings, wantRan, wantWarnings)
	}
}

func (m *desk) rule(keys string) *desk {
	m.Helper()
	_, after, err := m.ApplyRules(m.Context(), "[[rule]]\nname = 'runaway'\nreason = 'it costs money'\n"+keys, m.Team().Roster() == nil)
	if m.Must(err); len(after.Problems) > 0 {
		m.Fatal(after.Problems)
	}
	return m
}

// shown returns what the team sees of the session s.
func (m *desk) shown() status.Announced {
	m.Helper()
	records, err := session.NewTable(m.Store).Read(nil)
	m.Must(err)
	local := m.Local(records)
	local.Work = brake.New(m.Store, "", session.NewTable(m.Store)).Look(func() []sys.Process { return nil }, records, steer.Leave, m.now())
	for _, s := range local.Presence().Sessions {
		if s.ID == "s" {
			return s
		}
	}
	m.Fatal("there is no session s")
	return status.Announced{}
}

func (m *desk) limitEvents() (events []history.Event) {
	m.Helper()
	all, err := history.Read(m.Store, history.Window{})
	m.Must(err)
	for _, e := range all {
		if e.Event == history.Limit {
			events = append(events, e)
		}
	}
	return events
}
