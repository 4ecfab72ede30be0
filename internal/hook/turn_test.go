package hook_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/session"
	"meshd/steer"
)

func stopOrder() steer.Order {
	return steer.Order{Kind: steer.Pause, Stop: steer.Suspend, Park: true, AlsoNew: true}
}

func TestOnlyAStopEndsATurn(t *testing.T) {
	pause := steer.Order{Kind: steer.Pause, Park: true}
	for name, c := range map[string]struct {
		orders            []steer.Order
		event             string
		ends, interrupted bool
	}{
		"a loop under a stop":            {[]steer.Order{stopOrder()}, "Stop.continued", true, true},
		"a stop with a later pause":      {[]steer.Order{stopOrder(), pause}, "Stop.continued", true, true},
		"a finished turn under a stop":   {[]steer.Order{stopOrder()}, "Stop", true, false},
		"a loop under a pause":           {[]steer.Order{pause}, "Stop.continued", false, false},
		"a pause after a stop has ended": {[]steer.Order{stopOrder(), order(steer.Resume, ""), pause}, "Stop.continued", false, false},
	} {
		m := started(t)
		m.Steer(c.orders...)
		out, _ := m.Hook(m.payload(c.event), "claude")
		if r, _ := session.Read(m.Store, "s"); strings.Contains(out, `"continue":false`) != c.ends || r.Interrupted != c.interrupted || r.Working {
			t.Errorf("%s: answered %q, with the record %+v", name, out, r)
		}
	}
}

func TestOnlyAStopHoldsTheModelsTurn(t *testing.T) {
	const generic = `{"session":"s"}`
	for _, c := range []struct {
		harness, event, input string
		order                 steer.Order
		held                  bool
	}{
		{"claude", "UserPromptSubmit", `{"session_id":"s"}`, stopOrder(), true},
		{"claude", "UserPromptSubmit", `{"session_id":"s"}`, steer.Order{Kind: steer.Pause, Park: true}, false},
		{"generic", "request", generic, stopOrder(), true},
		{"generic", "request", generic, steer.Order{Kind: steer.Pause, Park: true}, false},
		{"generic", "prompt", `{"session":"s","harness":"claude"}`, stopOrder(), false},
		{"droid", "Stop", `{"session_id":"s","stop_hook_active":true}`, stopOrder(), true},
		{"droid", "Stop", `{"session_id":"s"}`, stopOrder(), false},
		{"goose", "Stop", `{"session_id":"s"}`, stopOrder(), false},
		{"codex", "Stop", `{"session_id":"s","stop_hook_active":true}`, stopOrder(), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := started(t).deafen()
			m.Steer(c.order)
			answer := make(chan string, 1)
			go func() {
				out, _ := m.Hook(c.input, "--timeout", "25h", c.harness, c.event)
				answer <- out
			}()
			time.Sleep(time.Minute)
			if held := len(answer) == 0; held != c.held {
				t.Errorf("%+v: held is %t", c, held)
			}
			m.Steer(order(steer.Resume, ""))
			out := <-answer
			if r, _ := session.Read(m.Store, "s"); r.Parked || c.held && strings.Contains(out, `"continue"`) {
				t.Errorf("%+v: after the resume it answered %q, with the record %+v", c, out, r)
			}
		})
	}
}

func TestOnlyAStopStopsACommandsClock(t *testing.T) {
	m := started(t)
	for _, c := range []struct {
		order steer.Order
		want  string
	}{{order(steer.Pause, ""), ""}, {stopOrder(), `{"stopped":true}` + "\n"}, {order(steer.Resume, ""), ""}} {
		m.Steer(c.order)
		if out, _ := m.Hook(`{"session":"s","tool":"bash","command":"job"}`, "generic", "clock"); out != c.want {
			t.Errorf("after %+v: got %q, want %q", c.order, out, c.want)
		}
	}
}
