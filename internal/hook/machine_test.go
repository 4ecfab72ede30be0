package hook_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"meshd/internal/hook"
	"meshd/internal/hook/match"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/steer"
)

// machine is a store with a clock that moves a millisecond at each look.
type machine struct {
	testing.TB
	dir    store.Dir
	ledger *ledger.Ledger
	ms     atomic.Int64
}

func newMachine(t testing.TB) *machine {
	m := &machine{TB: t, dir: store.Dir(filepath.Join(t.TempDir(), "store"))}
	m.ms.Store(time.Now().UnixMilli())
	_, err := ledger.Create(t.Context(), m.dir, "ana")
	m.must(err)
	m.ledger, err = ledger.Open(t.Context(), m.dir, ledger.Options{Now: m.now})
	m.must(err)
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) now() time.Time        { return time.UnixMilli(m.ms.Add(1)) }
func (m *machine) later(d time.Duration) { m.ms.Add(d.Milliseconds()) }

func (m *machine) send(orders ...steer.Order) {
	m.Helper()
	_, err := m.ledger.Send(m.Context(), orders...)
	m.must(err)
}

func order(kind steer.Kind, text string) steer.Order { return steer.Order{Kind: kind, Text: text} }

func (m *machine) process(stdin io.Reader, stdout io.Writer, args ...string) hook.Process {
	return hook.Process{
		Blocks: match.Blocks, Args: append([]string{"--store", string(m.dir)}, args...), Getenv: func(string) string { return "" },
		Now: m.now, Stdin: stdin, Stdout: stdout, Stderr: stdout,
	}
}

func (m *machine) run(input string, args ...string) (output string, status int) {
	var out bytes.Buffer
	status = hook.Run(m.Context(), m.process(strings.NewReader(input), &out, args...))
	return out.String(), status
}

// payload returns Claude Code's recorded input for an event, as from the session "s".
func (m *machine) payload(name string) string {
	m.Helper()
	data, err := os.ReadFile("../../testdata/payloads/claude/" + name + ".json")
	m.must(err)
	var recorded struct {
		ID string `json:"session_id"`
	}
	m.must(json.Unmarshal(data, &recorded))
	return strings.ReplaceAll(string(data), recorded.ID, "s")
}

// claude runs the hook on a recorded event, and returns what the model would read.
func (m *machine) claude(name string, args ...string) string {
	m.Helper()
	out, status := m.run(m.payload(name), append([]string{"claude"}, args...)...)
	if status != 0 {
		m.Errorf("%s: exit status %d", name, status)
	}
	if out == "" {
		return ""
	}
	var answer struct {
		Reason   string
		Specific struct{ PermissionDecisionReason, AdditionalContext string } `json:"hookSpecificOutput"`
	}
	if json.Unmarshal([]byte(out), &answer) != nil {
		return out
	}
	return answer.Reason + answer.Specific.PermissionDecisionReason + answer.Specific.AdditionalContext
}

// reads checks that the answer to an event has these texts in this order, or is empty if none is given.
func (m *machine) reads(event string, want ...string) {
	m.Helper()
	got := m.claude(event)
	if len(want) == 0 && got != "" {
		m.Errorf("%s: got %q, want silence", event, got)
	}
	rest := got
	for _, text := range want {
		var ok bool
		if _, rest, ok = strings.Cut(rest, text); !ok {
			m.Errorf("%s: got %q, want %q", event, got, want)
			return
		}
	}
}

// started returns a machine with one session in mid-turn.
func started(t testing.TB) *machine {
	m := newMachine(t)
	m.reads("SessionStart")
	m.reads("UserPromptSubmit")
	return m
}
