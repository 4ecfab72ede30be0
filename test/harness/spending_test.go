package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	known "meshd/internal/harnesses"
	"meshd/test/internal/model"
)

const keepGoing = "KEEP-GOING"

// keepGoingScript makes another tool's hook, which continues every turn that ends.
func (d *desk) keepGoingScript() string {
	d.Helper()
	script := d.path("keep-going")
	d.put(script, `#!/bin/sh
echo '{"decision":"block","reason":"`+keepGoing+`"}'`)
	d.check(os.Chmod(script, 0o755))
	return script
}

func (d *desk) keepGoingGroup() string {
	return fmt.Sprintf(`{"hooks":[{"type":"command","command":%q}]}`, d.keepGoingScript())
}

// loopIn adds that hook before meshd's, in a file that lists hooks by event.
func loopIn(file, event string) func(*desk) {
	return func(d *desk) {
		before, after, _ := strings.Cut(d.get(file), `"`+event+`"`)
		d.put(file, before+`"`+event+`"`+strings.Replace(after, "[", "["+d.keepGoingGroup()+",", 1))
	}
}

func (a *agent) wantNoRequest() {
	a.Helper()
	time.Sleep(2 * time.Second) // That nothing happens cannot be waited for.
	if a.asks() {
		a.Fatalf("the model was asked under a stop: %s", a.latest())
	}
}

func TestAStopEndsOrHoldsALoopThatAPauseLeavesAlone(t *testing.T) {
	inEach(t, having(func(h harness) bool { return known.Named(h.meshdName).EndsTurns || h.addLoop != nil }), func(d *desk) {
		d.harness.addLoop(d)
		var a *agent
		if hasTerminal(d.harness) {
			a = d.interactive(d.harness.terminal)
		} else {
			a = d.headless()
		}
		d.ana.Run("stop", "all", "production is down")
		a.request.Answer(model.Call{})
		if d.harness.stopEndsTurn {
			a.screen.waitForWords("has ended this")
		} else {
			d.cluster.Wait("the turn is held", func() bool { return d.records()[0].Parked })
		}
		a.wantNoRequest()

		resume := d.ana.Steer("resume", "all")
		if d.harness.stopEndsTurn && !d.harness.wakes {
			if notes := strings.Join(resume.Notes, ""); !strings.Contains(notes, "need a prompt") {
				d.Errorf("the report does not name the session: %s", notes)
			}
			a.prompt()
		} else {
			a.await()
		}
		d.ana.Run("pause", "all")
		before := a.heard(keepGoing)
		a.do(model.Call{})
		if d.harness.readsNotices {
			a.do(model.Call{})
		}
		if a.heard(keepGoing) <= before {
			d.Errorf("the loop does not go on: %s", a.latest())
		}
	})
}

func TestAStopHoldsAGoalThatNoAnswerEnds(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.hasGoals }), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.endTurn()
		a.screen.typeUntilShown("/goal make-it-work")
		a.screen.answer([]dialog{{"/goal make-it-work", "Enter"}}, a.asks)
		a.wantRuns(d.touch, "step")
		d.ana.Run("stop", "all")
		a.do(model.Call{}) // Only the turn that follows shows that the harness goes on by itself.
		a.request.Answer(model.Call{})
		d.cluster.Wait("the turn is held", func() bool { return d.records()[0].Parked })
		a.wantNoRequest()
		d.ana.Steer("resume", "all")
		a.await()
	})
}

func TestAPersonCancelsATurnThatAStopHolds(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.holdsPrompts && !h.isFork }), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.endTurn()
		stop := d.ana.Steer("stop", "all")
		a.screen.typeUntilShown("second-thoughts")
		a.screen.answer([]dialog{{"second-thoughts", "Enter"}}, func() bool { return d.records()[0].Parked })
		d.waitReceipt(stop, "blocked")
		keys := d.harness.cancel
		if keys == nil {
			keys = []string{"Escape"}
		}
		for _, key := range keys {
			time.Sleep(500 * time.Millisecond) // Two at once would be read as one sequence.
			a.screen.press(key)
		}
		d.waitHooksRunning(0)
		d.waitReceipt(stop, "idle")
		a.wantLeftAlone("its person cancelled the turn")
		a.prompt()
	})
}

// limited returns a shell call with a time limit.
func (d *desk) limited(command string, limit time.Duration) model.Call {
	call, amount := d.harness.shell(command), int64(limit/d.harness.limitUnit)
	call.Input = fmt.Sprintf(`{"timeout":%d,%s`, amount, call.Input[1:])
	return call
}

func TestTimeSuspendedDoesNotCountTowardACommandsLimit(t *testing.T) {
	const limit = 4 * time.Second
	inEach(t, having(func(h harness) bool { return h.limitUnit != 0 }), func(d *desk) {
		a := d.headless()
		began, gate := d.newFile("began"), d.newFile("gate")
		a.request.Answer(d.limited("touch "+began+"; until [ -e "+gate+" ]; do sleep 0.05; done; echo job-$((1+1))-done", limit))
		d.cluster.Wait("the command runs", func() bool { return exists(began) })
		d.ana.Steer("stop", "all")
		time.Sleep(limit + time.Second)
		d.put(gate, "")
		d.ana.Steer("resume", "all")
		a.await()
		a.wantHeardOnce("job-2-done")

		start := time.Now()
		a.do(d.limited("sleep 300", limit))
		if took := time.Since(start); took < limit || a.heard(d.harness.timedOut) != 1 {
			d.Errorf("a command that hangs was ended after %v: %s", took, a.latest())
		}
	})
}
