package hook_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// parked runs a test with a tool call that has been waiting for a minute.
func parked(t *testing.T, test func(t *testing.T, m *desk, answer chan string)) {
	synctest.Test(t, func(t *testing.T) {
		m := started(t).deafen()
		m.Steer(steer.Order{Kind: steer.Pause, Text: "hold on", Park: true, ForMS: time.Hour.Milliseconds()})
		answer := make(chan string, 1)
		go func() { answer <- m.claude("PreToolUse", "--timeout", "2m") }()
		time.Sleep(time.Minute)
		if r, _ := session.Read(m.Store, "s"); len(answer) > 0 || !r.Parked || !session.Waiting(m.Store, "s") {
			t.Fatalf("the call is not parked: %+v", r)
		}
		test(t, m, answer)
		if r, _ := session.Read(m.Store, "s"); r.Parked || session.Waiting(m.Store, "s") {
			t.Errorf("the call is still parked: %+v", r)
		}
	})
}

func TestParkedCallEndsWithThePause(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*desk)
		want string
	}{
		"resume": {func(m *desk) { m.Steer(order(steer.Resume, "")) }, ""},
		"expiry": {func(m *desk) { m.later(time.Hour) }, ""},
		"lapse":  {func(m *desk) { m.Must(os.Remove(m.Store.Path(store.Admitted))) }, ""},
		"resume under a standing veto": {func(m *desk) {
			m.Steer(steer.Order{Kind: steer.Veto, Text: "freeze", Commands: []string{"touch *"}}, order(steer.Resume, ""))
		}, "freeze"},
	} {
		t.Run(name, func(t *testing.T) {
			parked(t, func(t *testing.T, m *desk, answer chan string) {
				c.end(m)
				start := time.Now()
				if got := <-answer; !strings.Contains(got, c.want) || (got == "") != (c.want == "") || time.Since(start) > 250*time.Millisecond {
					t.Errorf("got %q after %v, want %q", got, time.Since(start), c.want)
				}
			})
		})
	}
}

func TestWhatEndsAPauseRingsTheBell(t *testing.T) {
	m := started(t)
	for _, kind := range []steer.Kind{steer.Resume, steer.Lift} {
		pause := m.Steer(steer.Order{Kind: steer.Pause, Park: true})[0]
		end := steer.Order{Kind: kind}
		if kind == steer.Lift {
			end.Lifts = pause.ID
		}
		bell := m.Store.Listen()
		m.Steer(end)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		if bell.Wait(ctx, time.Hour); ctx.Err() != nil {
			t.Errorf("a %s woke nobody", kind)
		}
		cancel()
		bell.Close()
	}
}

func TestAPlainPauseLeavesAParkedCallParked(t *testing.T) {
	parked(t, func(t *testing.T, m *desk, answer chan string) {
		m.Steer(steer.Order{Kind: steer.Pause, ForMS: 5000})
		if time.Sleep(time.Second); len(answer) > 0 {
			t.Fatalf("the call was ejected with %q", <-answer)
		}
		m.Steer(order(steer.Resume, ""))
		if got := <-answer; got != "" {
			t.Errorf("after the resume: %q", got)
		}
	})
}

func TestAParkedCallOutwaitsAPlainPauseThatIsLiftedLast(t *testing.T) {
	parked(t, func(t *testing.T, m *desk, answer chan string) {
		parking, _ := m.Snapshot(nil).InForce()
		plain := m.Steer(order(steer.Pause, ""))[0]
		m.Steer(steer.Order{Kind: steer.Lift, Lifts: parking[0].ID})
		if time.Sleep(time.Second); len(answer) > 0 {
			t.Fatalf("the call was ejected with %q", <-answer)
		}
		m.Steer(steer.Order{Kind: steer.Lift, Lifts: plain.ID})
		if got := <-answer; got != "" {
			t.Errorf("after both lifts: %q", got)
		}
	})
}

func TestParkedCallIsRefusedBeforeTheHarnessTimesOut(t *testing.T) {
	parked(t, func(t *testing.T, _ *desk, answer chan string) {
		start := time.Now().Add(-time.Minute)
		if got := <-answer; !strings.Contains(got, "hold on") || time.Since(start) > 2*time.Minute-5*time.Second {
			t.Errorf("got %q after %v", got, time.Since(start))
		}
	})
}

func TestSessionAboutToParkIsNotToldToEndItsTurn(t *testing.T) {
	m := started(t)
	m.Steer(steer.Order{Kind: steer.Pause, Park: true})
	m.reads("PostToolUse", "will wait: carry on")
}

func TestHookWithNoTimeoutDoesNotPark(t *testing.T) {
	m := started(t)
	m.Steer(steer.Order{Kind: steer.Pause, Text: "hold on", Park: true})
	m.reads("PreToolUse", "hold on")
}

func TestAParkedCallWaitsForAnotherStoresPauseToo(t *testing.T) {
	parked(t, func(t *testing.T, m *desk, answer chan string) {
		other := started(t).deafen()
		m.Must(session.Introduce(m.Store, other.Store))
		other.Steer(steer.Order{Kind: steer.Pause, Park: true})
		m.Steer(order(steer.Resume, ""))
		if time.Sleep(time.Second); len(answer) > 0 || !session.Waiting(other.Store, "s") {
			t.Fatal("one team's resume let the call past the other's pause")
		}
		other.Steer(order(steer.Resume, ""))
		if got := <-answer; got != "" {
			t.Errorf("after both resumes: %q", got)
		}
	})
}
