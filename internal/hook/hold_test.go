package hook_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/steer"
)

func TestAParkedCallRunsAtTheResume(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	m.wantLoop(always(failing("make")), 3, 1)
	refusal := make(chan string)
	go func() {
		deny, _ := m.fire("pre-tool", failing("make"), "--timeout", "1m")
		refusal <- deny
	}()
	for !session.Waiting(m.Store, "s") {
		select {
		case deny := <-refusal:
			t.Fatalf("the call did not wait: %q", deny)
		case <-time.After(time.Millisecond):
		}
	}
	m.Steer(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Session: "s"}})
	if deny := <-refusal; deny != "" {
		t.Errorf("the call was refused: %s", deny)
	}
	m.wantLoop(always(failing("make")), 3, 1)
}

func TestEachFigureTrips(t *testing.T) {
	varied := func(change func(*act, int)) func(int) act {
		return func(i int) act {
			a := giving(fmt.Sprint("step ", i), "ok")
			change(&a, i)
			return a
		}
	}
	t.Run("calls a minute", func(t *testing.T) {
		m := newDesk(t).rule("calls_per_minute = 12")
		m.wantLoop(varied(func(a *act, _ int) { a.takes = 10 * time.Second }), 30, 0)
		m.later(time.Minute)
		m.wantLoop(varied(func(*act, int) {}), 12, 1)
	})
	t.Run("tokens", func(t *testing.T) {
		m := newDesk(t).rule("tokens = 1_000")
		m.wantLoop(varied(func(a *act, i int) { a.Tokens = 100 * int64(i+1) }), 9, 1)
		m.Steer(order(steer.Resume, ""))
		m.wantLoop(varied(func(a *act, i int) { a.Tokens = 1000 + 100*int64(i) }), 10, 1)
	})
	t.Run("time", func(t *testing.T) {
		m := newDesk(t).rule("working_for = '1h'")
		tenMinutes := varied(func(a *act, _ int) { a.takes = 10 * time.Minute })
		for range 3 {
			m.fire("prompt", act{Session: "s"})
			if ran, warnings := m.loop(4, tenMinutes); ran != 4 || warnings > 0 {
				t.Fatalf("%d calls ran after a prompt, with %d warnings", ran, warnings)
			}
		}
		m.wantLoop(tenMinutes, 2, 1)
	})
	t.Run("time, while the model thinks", func(t *testing.T) {
		m := newDesk(t).rule("working_for = '1h'")
		m.fire("prompt", act{Session: "s"})
		m.later(time.Hour)
		m.wantLoop(always(giving("ls", "")), 0, 0)
	})
}

func TestWatchOnlyRecords(t *testing.T) {
	m := newDesk(t).rule("repeats = 5\naction = 'watch'")
	m.wantLoop(always(failing("make")), 30, 0)
	if e := m.limitEvents(); len(e) != 1 || e[0].Kind != "watch" || m.shown().Paused {
		t.Errorf("the history has %+v", e)
	}
}

func TestALimitHoldsOnlyWhereAndWhenItSays(t *testing.T) {
	m := newDesk(t)
	clock := func(d time.Duration) string { return m.now().Add(d).Format("15:04") }
	m.rule(fmt.Sprintf("repeats = 5\nwhere = 'lane:night'\nbetween = '%s-%s'", clock(2*time.Hour), clock(4*time.Hour)))
	inLane := failing("make")
	inLane.Session, inLane.Lane = "n", "night/1"
	m.wantLoop(always(inLane), 30, 0)
	m.later(3 * time.Hour)
	m.wantLoop(always(failing("make")), 30, 0)
	m.wantLoop(always(inLane), 1, 0) // Repeats are counted at the end of a call.
	m.later(3 * time.Hour)
	m.wantLoop(always(inLane), 0, 0) // It waits for a person, whatever the hour.
}

func TestAHoldEndsWithItsRule(t *testing.T) {
	for name, end := range map[string]func(*desk){
		"lifted":  func(m *desk) { m.Steer(m.Rules().Own.Lift("runaway")) },
		"watched": func(m *desk) { m.rule("repeats = 3\naction = 'watch'") },
		"removed": func(m *desk) {
			_, _, err := m.ApplyRules(m.Context(), "", true)
			m.Must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t).rule("repeats = 3")
			m.wantLoop(always(failing("make")), 3, 1)
			if end(m); m.shown().Paused {
				t.Error("it still shows as paused")
			}
			m.wantLoop(always(failing("make")), 30, 0)
		})
	}
}

func TestALoopThatNobodyResumesIsStillHeldDaysLater(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	m.Steer(order(steer.Resume, "from before"))
	m.wantLoop(always(failing("make")), 3, 1)
	m.later(50 * time.Hour)
	m.wantLoop(always(failing("make")), 0, 0)
}

func TestATeammatesResumeFreesWhateverTheirClockSays(t *testing.T) {
	for _, skew := range []time.Duration{-20 * time.Second, 20 * time.Second} {
		ana, ben := newDeskOf(t, "ana"), newDeskOf(t, "ben")
		ana.Found()
		ana.rule("repeats = 3\naction = 'stop'")
		ana.Admit(ben.Machine, "steer", 1)
		resume := func() {
			ana.ms.Store(ben.ms.Load() + skew.Milliseconds())
			ben.Offer(ana.Steer(order(steer.Resume, ""))[0].Raw)
		}
		for range 2 {
			resume()
			ben.wantLoop(always(failing("make")), 3, 1)
			if s := ben.shown(); !s.Stopped || !strings.Contains(s.LimitText, "it costs money") {
				t.Errorf("the team sees %+v", s)
			}
		}
	}
}
