package hook_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/steer"
)

// send gives a harness's hook an event with Claude's keys, and more members if there are any.
func (m *desk) send(harness, event, more string, args ...string) string {
	out, _ := m.Hook(`{"session_id":"s","hook_event_name":"`+event+`"`+more+`}`, append(args, harness)...)
	return out
}

func (m *desk) receipt(h *line.Held) status.Receipt {
	records, err := session.NewTable(m.Store).Read(nil)
	m.Must(err)
	return m.Local(records).Receipt(h)
}

func TestAParkedCallIsRefusedBeforeAHarnessesOwnLimit(t *testing.T) {
	for harness, limit := range map[string]time.Duration{"qwen": time.Minute, "kimi": 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			m := newDesk(t).deafen()
			m.Steer(steer.Order{Kind: steer.Pause, Park: true})
			start := time.Now()
			out := m.send(harness, "PreToolUse", "", "--timeout", "25h")
			if held := time.Since(start); !strings.Contains(out, `"deny"`) || held > limit-5*time.Second || held < limit/2 {
				t.Errorf("%s: %q after %v", harness, out, held)
			}
		})
	}
}

func TestGoosesSubagentIsUnguardedWhileItIsOpen(t *testing.T) {
	const waited, detached = `,"tool_name":"delegate"`, `,"tool_name":"delegate","tool_input":{"async":true}`
	m := newDesk(t)
	m.send("goose", "PreToolUse", detached)
	m.send("goose", "PostToolUse", detached)
	m.send("goose", "PreToolUse", waited)
	pause := m.Steer(order(steer.Pause, ""))[0]
	for _, step := range []struct {
		event, more string
		open        int
	}{
		{"PreToolUse", waited, 2}, // Refused, and so never opened.
		{"PostToolUse", waited, 1},
		{"Stop", "", 1},
		{"PostToolUse", `,"tool_name":"load","tool_input":{"source":"a-recipe"}`, 1},
		{"PostToolUse", `,"tool_name":"load","tool_input":{"source":"20261226_2"}`, 0},
	} {
		m.send("goose", step.event, step.more)
		if r := m.receipt(pause); r.Unguarded != step.open || step.open > 0 && r.Sessions[0].State != status.Working {
			t.Errorf("after %+v: %+v", step, r)
		}
	}
}

func TestGoosesFolderIsTheHooksUntilAnEventNamesIt(t *testing.T) {
	m := newDesk(t)
	here, _ := os.Getwd()
	for _, step := range [][2]string{{"", here}, {`,"working_dir":"/shop"`, "/shop"}, {"", "/shop"}} {
		m.send("goose", "UserPromptSubmit", step[0])
		if r, _ := session.Read(m.Store, "s"); r.Cwd != step[1] {
			t.Errorf("after %q it is in %s", step[0], r.Cwd)
		}
	}
}

func TestKimisSubagentNeitherEndsTheTurnNorTakesALine(t *testing.T) {
	for _, background := range []bool{false, true} {
		m, call := newDesk(t), fmt.Sprintf(`,"tool_name":"Agent","tool_input":{"run_in_background":%t}`, background)
		m.send("kimi", "UserPromptSubmit", "")
		m.send("kimi", "PreToolUse", call)
		tell := m.Steer(order(steer.Tell, "news"))[0]
		events := []string{"Stop", "PostToolUse"}
		if background {
			slices.Reverse(events)
		}
		for _, event := range events {
			if out := m.send("kimi", event, call); out != "" || m.receipt(tell).Sessions[0].NeedsPrompt {
				t.Errorf("at %s: %q, %+v", event, out, m.receipt(tell))
			}
		}
		if out := m.send("kimi", "Stop", ""); !strings.Contains(out, "news") {
			t.Errorf("at its own stop: %q", out)
		}
	}
}

func TestKimisReportOfARefusedCallIsNoAlarm(t *testing.T) {
	m := newDesk(t)
	pause := m.Steer(order(steer.Pause, ""))[0]
	m.send("kimi", "PreToolUse", `,"tool_call_id":"1"`)
	m.send("kimi", "PostToolUseFailure", `,"tool_call_id":"1"`)
	if r := m.receipt(pause); r.RanAnyway != 0 || r.Sessions[0].State != status.Blocked {
		t.Errorf("receipt %+v", r)
	}
}

func TestOnlyTheEndOfARefusedCallIsAnAlarm(t *testing.T) {
	m := started(t)
	pause := m.Steer(order(steer.Pause, ""))[0]
	m.claude("PreToolUse.Write")
	record := session.Stamp(m.Store, "s")
	if m.claude("PreToolUse"); session.Stamp(m.Store, "s") != record {
		t.Error("a second refusal has rewritten the record, which wakes the daemon")
	}
	for want, end := range []string{"PostToolUse.Edit", "PostToolUse.Write"} {
		if m.claude(end); m.receipt(pause).RanAnyway != want {
			t.Errorf("after %s: %+v", end, m.receipt(pause))
		}
	}
}
