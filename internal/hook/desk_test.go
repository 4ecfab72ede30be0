package hook_test

import (
	"encoding/json"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/steer"
	"meshd/test/fixture"
)

// desk is a machine that runs Claude Code, with a clock that moves a millisecond at each look.
type desk struct {
	*fixture.Machine
	testing.TB
	ms atomic.Int64
}

func newDesk(t testing.TB) *desk { return newDeskOf(t, "ana") }

func newDeskOf(t testing.TB, name string) *desk {
	m := &desk{TB: t}
	m.ms.Store(time.Now().UnixMilli())
	m.Machine = fixture.New(t, name, m.now)
	return m
}

func (m *desk) now() time.Time        { return time.UnixMilli(m.ms.Add(1)) }
func (m *desk) later(d time.Duration) { m.ms.Add(d.Milliseconds()) }

func order(kind steer.Kind, text string) steer.Order { return steer.Order{Kind: kind, Text: text} }

// payload returns Claude Code's recorded input for an event, as from the session "s".
func (m *desk) payload(name string) string {
	m.Helper()
	data, err := os.ReadFile("../../testdata/payloads/claude/" + name + ".json")
	m.Must(err)
	var recorded struct {
		ID string `json:"session_id"`
	}
	m.Must(json.Unmarshal(data, &recorded))
	return strings.ReplaceAll(string(data), recorded.ID, "s")
}

// claude runs the hook on a recorded event, and returns what the model would read.
func (m *desk) claude(name string, args ...string) string {
	m.Helper()
	out, status := m.Hook(m.payload(name), append([]string{"claude"}, args...)...)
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
func (m *desk) reads(event string, want ...string) {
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
func started(t testing.TB) *desk {
	m := newDesk(t)
	m.reads("SessionStart")
	m.reads("UserPromptSubmit")
	return m
}

// deafen has a parked call poll, as on macOS. The clock of a synctest bubble stands still while a pipe is read.
func (m *desk) deafen() *desk {
	m.Must(os.MkdirAll(m.Store.Path(store.BellPipe), 0o700))
	return m
}
