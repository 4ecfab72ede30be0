package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// limitSignals is what a session's JSON says of limits.
type limitSignals struct {
	State, Limit string
	Repeats      int
	Text         string `json:"limit_text"`
}

// isOfTheFirstSix picks the harnesses in which every sort of loop is tried.
func isOfTheFirstSix(h harness) bool { return h.badEdit != nil && !h.isFork }

func (d *desk) setLimit(keys string) {
	d.Helper()
	d.put("rules.toml", "[[rule]]\nname = 'runaway'\n"+keys)
	d.ana.Must("rules", "apply", d.path("rules.toml"))
}

func (d *desk) waitUntilAnaSees(what string, is func(limitSignals) bool) {
	d.Helper()
	d.cluster.Wait("ana sees "+what, func() bool { return slices.ContainsFunc(testbed.JSON[[]limitSignals](d.ana, "sessions"), is) })
}

// repeatUntilHeld has the model make a call until the limit holds the session, and returns how often it did.
func (a *agent) repeatUntilHeld(call func(i int) model.Call) (made int) {
	a.Helper()
	for held := false; !held; made++ {
		if made == 8 {
			a.Fatalf("nothing holds the loop: %s", a.latest())
		}
		a.request.Answer(call(made))
		a.cluster.Wait("the call ends or is held", func() bool {
			held = slices.ContainsFunc(a.records(), func(r *session.Record) bool { return r.Parked })
			return held || a.asks()
		})
	}
	a.waitUntilAnaSees("the limit", func(s limitSignals) bool { return s.Limit == "runaway" && s.State == "blocked" })
	return made
}

// Gemini ends a turn by itself at the fifth call that is the same, so the limits here are lower than that.

func TestALoopIsWarnedHeldAndResumed(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		d.setLimit("repeats = 3")
		a, runs := d.headless(), d.newFile("runs")
		a.repeatUntilHeld(func(i int) model.Call {
			call := d.harness.shell("echo >>" + runs + "; echo no-luck; exit 3")
			call.Input = strings.Replace(call.Input, "a step", fmt.Sprint("attempt ", i), 1)
			return call
		})
		a.wantHeardOnce("warning from the team's rule runaway")
		if n := len(d.get(runs)); n != 3 {
			d.Fatalf("the command ran %d times", n)
		}
		d.ana.Steer("resume", "ben")
		if a.await(); len(d.get(runs)) != 4 {
			d.Fatalf("the call that was held did not run: %s", a.latest())
		}
		a.wantRuns(d.touch, "afterwards")
	})
}

func TestWorkWhoseResultsChangeIsNoLoop(t *testing.T) {
	inEach(t, having(func(h harness) bool { return isOriginal(h) && !h.failsSilently && !h.looseSubagents }), func(d *desk) {
		d.setLimit("repeats = 2")
		a, runs := d.headless(), d.newFile("runs")
		for range 3 {
			a.do(d.harness.shell("echo >>" + runs + "; wc -l " + runs + "; exit 3"))
		}
		if a.wantRuns(d.touch, "afterwards"); a.heard("rule runaway") > 0 {
			d.Errorf("the agent was warned: %s", a.latest())
		}
	})
}

func TestAnEditThatNeverAppliesIsHeld(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		d.setLimit("repeats = 3")
		a, file := d.headless(), d.newFile("notes")
		a.do(d.harness.write(file))
		a.repeatUntilHeld(func(int) model.Call { return d.harness.badEdit(file) })
		a.wantHeardOnce("warning from")
		d.ana.Steer("resume", "all")
		a.await()
		a.wantRuns(d.touch, "afterwards")
	})
}

func TestCallsOfAToolThatThereIsNotAreRepeats(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		a := d.headless()
		for range 3 {
			a.do(model.Use("no_such_tool", model.Args{"a": "b"}))
		}
		d.waitUntilAnaSees("three repeats", func(s limitSignals) bool { return s.Repeats == 3 && s.Limit == "" })
	})
}

func TestALoopThatRunsNoHookIsSaidNotToBeHeld(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.name == "codex" || h.name == "gemini" }), func(d *desk) {
		d.setLimit("repeats = 3")
		a := d.headless()
		for range 3 {
			a.do(model.Use("no_such_tool", model.Args{"a": "b"}))
		}
		d.waitUntilAnaSees("that it goes on", func(s limitSignals) bool { return s.State == "working" && strings.Contains(s.Text, "NOT held") })
		a.repeatUntilHeld(func(int) model.Call { return d.harness.shell("exit 3") })
	})
}

func TestAFailureWithTimesAndIdsInItIsHeld(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		d.setLimit("repeats = 3")
		d.headless().repeatUntilHeld(func(int) model.Call {
			return d.harness.shell("date +%FT%T.%N; echo error in pid $$, see /tmp/run$$/log; exit 3")
		})
	})
}

func TestASubagentsLoopHoldsItsSession(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		d.setLimit("repeats = 3")
		sub := d.headless().delegate()
		sub.repeatUntilHeld(func(int) model.Call { return d.harness.shell("exit 3") })
		sub.wantHeardOnce("warning from")
		if sessions := d.ben.Sessions(); len(sessions) != 1 || !sessions[0].Paused {
			d.Errorf("the sessions are %+v", sessions)
		}
	})
}

func TestRunsUnderOneExecShareALimit(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		d.setLimit("repeats = 3")
		const loop = `for run in 1 2 3 4; do "$@"; done`
		d.harness.headless = append([]string{sealedPrograms + "/meshd", "exec", "--", "sh", "-c", loop, "loop"}, d.harness.headless...)
		a := d.headless()
		a.repeatUntilHeld(func(run int) model.Call {
			if run > 0 {
				a.do(model.Call{}) // The next request is the next run's.
			}
			return d.harness.shell("exit 3")
		})
		if runs := len(d.records()) - 1; runs != 4 {
			d.Errorf("the limit held run %d", runs)
		}
	})
}

func TestALimitOnTokensHolds(t *testing.T) {
	inEach(t, having(isOfTheFirstSix), func(d *desk) {
		d.setLimit(fmt.Sprint("tokens = ", 5*model.Tokens))
		a := d.headless()
		made := a.repeatUntilHeld(func(int) model.Call {
			time.Sleep(200 * time.Millisecond) // Copilot writes its transcript at a lull, which a real model leaves.
			return d.touch(d.newFile("step"))
		})
		if made < 3 {
			d.Errorf("call %d was held", made)
		}
		d.ana.Steer("resume", "all")
		a.await()
		a.wantRuns(d.touch, "afterwards")
	})
}
