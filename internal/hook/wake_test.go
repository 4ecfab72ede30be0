package hook_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/hook"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// plugin sends an event as a plugin does that can wake its session, and returns the answer.
func (m *desk) plugin(event string) string {
	out, _ := m.Hook(`{"session":"s","wakes":true,"cwd":"/shop","event":"`+event+`"}`, "generic")
	return out
}

// sleep ends the turn, and returns what its waiter will answer.
func (m *desk) sleep() chan string {
	m.plugin("stop")
	answer := make(chan string, 1)
	go func() { answer <- m.plugin("wait") }()
	time.Sleep(time.Minute)
	m.later(time.Minute)
	return answer
}

func (m *desk) setWake(value string) { m.WriteFile(store.Config, `wake = "`+value+`"`) }

func (m *desk) needsPrompt(h *line.Held) bool {
	records, err := session.NewTable(m.Store).Read(nil)
	m.Must(err)
	sessions := m.Local(records).Receipt(h).Sessions
	return len(sessions) == 1 && sessions[0].NeedsPrompt && sessions[0].Terminal == "generic in shop"
}

func TestAnInterruptedSessionIsWokenHoweverItsPauseEnds(t *testing.T) {
	for name, end := range map[string]func(*desk, *line.Held){
		"resume": func(m *desk, _ *line.Held) { m.Steer(order(steer.Resume, "a teammate's words")) },
		"lift":   func(m *desk, pause *line.Held) { m.Steer(steer.Order{Kind: steer.Lift, Lifts: pause.ID}) },
		"expiry": func(m *desk, _ *line.Held) { m.later(time.Hour) },
		"lapse":  func(m *desk, _ *line.Held) { m.Must(os.Remove(m.Store.Path(store.Admitted))) },
	} {
		for _, met := range []string{"pre-tool", "post-tool", "prompt"} {
			t.Run(name+" after "+met, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					m := newDesk(t)
					m.plugin("prompt")
					pause := m.Steer(steer.Order{Kind: steer.Pause, Text: "a teammate's words", ForMS: time.Hour.Milliseconds()})[0]
					m.plugin(met)
					answer := m.sleep()
					if len(answer) > 0 {
						t.Fatalf("the waiter ended under the pause, with %q", <-answer)
					}
					end(m, pause)
					start := time.Now()
					if got := <-answer; !strings.Contains(got, "has ended") || strings.Contains(got, "teammate") || time.Since(start) > time.Second {
						t.Errorf("got %q after %v", got, time.Since(start))
					}
				})
			})
		}
	}
}

func TestSessionsThatAreNotWoken(t *testing.T) {
	refused := func(m *desk) { m.plugin("pre-tool") }
	for name, c := range map[string]struct {
		before, after func(*desk)
		needsPrompt   bool
	}{
		"finished":         {before: func(*desk) {}},
		"ended":            {before: refused, after: func(m *desk) { m.plugin("end") }},
		"cancelled":        {before: refused, after: func(m *desk) { m.plugin("prompt"); m.plugin("interrupt") }},
		"working again":    {before: refused, after: func(m *desk) { m.plugin("prompt") }},
		"never":            {before: func(m *desk) { m.setWake("never"); refused(m) }, needsPrompt: true},
		"never, set later": {before: refused, after: func(m *desk) { m.setWake("never") }, needsPrompt: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newDesk(t)
				m.plugin("prompt")
				m.Steer(order(steer.Pause, ""))
				c.before(m)
				answer := m.sleep()
				if c.after != nil {
					c.after(m)
				}
				resume := m.Steer(order(steer.Resume, ""))[0]
				if got := <-answer; got != "" || m.needsPrompt(resume) != c.needsPrompt {
					t.Errorf("woken with %q, and needs a prompt: %v", got, m.needsPrompt(resume))
				}
			})
		})
	}
}

func TestWaitersDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newDesk(t)
		m.plugin("prompt")
		m.Steer(order(steer.Pause, ""))
		m.plugin("pre-tool")
		first, second := m.sleep(), m.sleep()
		if len(first)+len(second) != 1 {
			t.Errorf("%d waiters are left", 2-len(first)-len(second))
		}
		if m.needsPrompt(m.Steer(order(steer.Resume, ""))[0]) {
			t.Error("the report asks for a prompt")
		}
		if got := <-first + <-second; strings.Count(got, "has ended") != 1 {
			t.Errorf("woken with %q", got)
		}
	})
}

func TestATellWakesOnlyIfTheOwnerSaysSo(t *testing.T) {
	for setting, wakes := range map[string]bool{"resume": false, "tell": true} {
		synctest.Test(t, func(t *testing.T) {
			m := newDesk(t)
			m.setWake(setting)
			m.plugin("prompt")
			answer := m.sleep()
			waits := m.needsPrompt(m.Steer(order(steer.Tell, "news"))[0])
			if got := <-answer; (got != "") != wakes || waits == wakes || strings.Contains(got, "news") || !strings.Contains(m.plugin("prompt"), "news") {
				t.Errorf("%s: woken with %q, and said to wait for a prompt: %v", setting, got, waits)
			}
		})
	}
}

func TestClaudeIsWokenOnlyInATerminal(t *testing.T) {
	for entrypoint, want := range map[string]int{"cli": 2, "sdk-cli": 0} {
		synctest.Test(t, func(t *testing.T) {
			m := started(t)
			run := func(args ...string) int {
				p := m.Process(strings.NewReader(m.payload("Stop")), new(strings.Builder), args...)
				p.Getenv = func(name string) string { return map[string]string{"CLAUDE_CODE_ENTRYPOINT": entrypoint}[name] }
				return hook.Run(t.Context(), p)
			}
			m.Steer(order(steer.Pause, ""))
			m.claude("PreToolUse")
			status := make(chan int, 1)
			// Claude Code starts the two side by side, and the waiter may be first.
			go func() { status <- run("claude", "wait") }()
			time.Sleep(time.Second)
			run("claude")
			if time.Sleep(time.Minute); (len(status) == 0) != (want == 2) {
				t.Errorf("%s: %d waiters have ended", entrypoint, len(status))
			}
			if m.Steer(order(steer.Resume, "")); <-status != want {
				t.Errorf("%s: want the exit status %d", entrypoint, want)
			}
		})
	}
}

func TestTwoStoresWakeASessionOnceWhenNeitherHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newDesk(t), newDesk(t)
		a.Must(session.Introduce(a.Store, b.Store))
		for _, m := range []*desk{a, b} {
			m.plugin("prompt")
			m.Steer(order(steer.Pause, ""))
			m.plugin("pre-tool")
		}
		first, second := a.sleep(), b.sleep()
		a.Steer(order(steer.Resume, ""))
		if time.Sleep(time.Second); len(first)+len(second) > 0 {
			t.Fatal("woken under the second team's pause")
		}
		b.Steer(order(steer.Resume, ""))
		time.Sleep(time.Second)
		a.plugin("prompt")
		b.plugin("prompt")
		if got := <-first + <-second; strings.Count(got, "has ended") != 1 {
			t.Errorf("woken with %q", got)
		}
	})
}
