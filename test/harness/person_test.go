package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

const wakeWords = "The pause that interrupted this session has ended"

// flat returns the screen's words, without the line breaks and frames between them.
func (t *terminal) flat() string {
	t.Helper()
	return strings.Join(strings.FieldsFunc(t.text(), func(r rune) bool { return r <= ' ' || r > '~' }), " ")
}

// waitForWords waits until the screen has each of some texts. A notice may be wrapped, so they are short.
func (t *terminal) waitForWords(texts ...string) {
	t.Helper()
	for _, text := range texts {
		t.cluster.Wait("the screen shows "+text, func() bool { return strings.Contains(t.flat(), text) })
	}
}

// hooksRunning counts the hooks that are running.
func (d *desk) hooksRunning() int {
	return strings.Count(d.run("ps", "-eo", "args"), "\n"+sealedHook+" ")
}

func (d *desk) waitHooksRunning(n int) {
	d.Helper()
	d.cluster.Wait(fmt.Sprint(n, " hooks are running"), func() bool { return d.hooksRunning() == n })
}

// interrupt pauses the session, has a call refused, and ends the turn as the model is told to.
func (a *agent) interrupt(reason string) {
	a.Helper()
	a.ana.Steer("pause", "all", reason)
	a.wantRefused(a.touch, "paused", reason)
	a.fallAsleep()
}

// fallAsleep ends an interrupted turn, and waits for the waiter if the harness has one.
func (a *agent) fallAsleep() {
	a.Helper()
	a.request.Answer(model.Call{})
	a.request = nil
	a.cluster.Wait("the turn ends", func() bool {
		return !slices.ContainsFunc(a.records(), func(r *session.Record) bool { return r.Working || r.Interrupted && a.harness.wakes && r.Waiter == "" })
	})
}

func (d *desk) records() []*session.Record {
	d.Helper()
	records, err := session.NewTable(store.Dir(d.ben.Store)).Read(nil)
	d.check(err)
	return records
}

func (a *agent) resumeAndWake() {
	a.Helper()
	a.wantWoken(a.ana.Steer("resume", "all", "all is well"))
}

// wantWoken wants the session to go on by itself, after a line whose report asks for no prompt.
func (a *agent) wantWoken(line testbed.Report) {
	a.Helper()
	before, start := a.wakes, time.Now()
	a.await()
	a.Log("woken after", time.Since(start).Round(10*time.Millisecond))
	if a.wakes = a.heard(wakeWords); a.wakes != before+1 || strings.Contains(strings.Join(line.Notes, ""), "need a prompt") {
		a.Fatalf("woken %d times, with the notes %q: %s", a.wakes-before, line.Notes, a.latest())
	}
}

// wantLeftAlone resumes, and wants no turn to start.
func (a *agent) wantLeftAlone(why string) testbed.Report {
	a.Helper()
	resume := a.ana.Steer("resume", "all")
	a.waitHooksRunning(0)
	time.Sleep(time.Second) // That nothing happens cannot be waited for.
	if r := a.model.Take(func(*model.Request) bool { return true }); r != nil {
		a.Fatalf("woken although %s: %s", why, ending(r.History))
	}
	return resume
}

func TestThePersonUnderstandsAndTheAgentCarriesOn(t *testing.T) {
	inEach(t, having(hasTerminal), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		for _, play := range []func(*agent){noticeAndWake, escapeFromAParkedCall, finishedUnderAPause, toldToEndItsTurn, closedTerminal} {
			play(a)
		}
	})
}

func noticeAndWake(a *agent) {
	a.ana.Steer("pause", "all", "db-is-down")
	a.wantRefused(a.touch, "paused", "db-is-down")
	a.wantRefused(a.touch, "paused", "db-is-down")
	a.fallAsleep()
	if notice := `meshd: "db-is-down" - paused by ana`; a.harness.notices {
		a.screen.waitForWords(notice, "until", "resume")
		if n := strings.Count(a.screen.flat(), notice); n != 1 {
			a.Errorf("the person has the notice %d times", n)
		}
	} else {
		a.screen.waitForWords("db-is-down") // The harness shows what the model was told.
	}
	if a.harness.wakes {
		a.resumeAndWake()
	} else {
		notes := strings.Join(a.wantLeftAlone("it cannot be").Notes, "\n")
		if !strings.Contains(notes, "need a prompt") || !strings.Contains(notes, "("+a.harness.meshdName+" in project)") {
			a.Errorf("the report does not name the terminal: %s", notes)
		}
		a.prompt()
	}
	if a.wantRuns(a.touch, "resumed"); a.heard("in another terminal") > 0 {
		a.Errorf("the model read the person's notice: %s", a.latest())
	}
}

func escapeFromAParkedCall(a *agent) {
	pause, file := a.ana.Steer("pause", "all", "hold-that", "--park"), a.newFile("parked")
	a.request.Answer(a.touch(file))
	a.request = nil
	a.waitReceipt(pause, "blocked")
	if a.harness.holding {
		a.screen.waitForWords("meshd is", "holding", "this call")
	}
	if a.harness.explains {
		a.screen.waitForWords(`"hold-that" - paused by ana`)
	}
	keys := a.harness.cancel
	if keys == nil {
		keys = []string{"Escape"}
	}
	for _, key := range keys {
		a.screen.press(key)
		time.Sleep(500 * time.Millisecond) // Two at once would be read as one sequence.
	}
	a.waitHooksRunning(0)
	a.waitReceipt(pause, "idle")
	if a.wantLeftAlone("its person cancelled the turn"); exists(file) {
		a.Fatal("the cancelled call ran")
	}
	a.prompt()
}

func finishedUnderAPause(a *agent) {
	a.wantRuns(a.touch, "last")
	a.ana.Steer("pause", "all")
	a.endTurn()
	if notes := strings.Join(a.wantLeftAlone("it had finished").Notes, ""); strings.Contains(notes, "need a prompt") {
		a.Errorf("the report asks for a prompt: %s", notes)
	}
	a.prompt()
}

// toldToEndItsTurn has a pause come while a command runs, so that no call is refused.
func toldToEndItsTurn(a *agent) {
	if !a.harness.wakes {
		return
	}
	began, gate := a.newFile("began"), a.newFile("gate")
	a.request.Answer(a.harness.shell("touch " + began + "; for i in `seq 900`; do [ -e " + gate + " ] && break; sleep 0.1; done"))
	a.cluster.Wait("the command runs", func() bool { return exists(began) })
	pause := a.ana.Steer("pause", "all", "after the command")
	a.put(gate, "")
	a.await()
	a.fallAsleep()
	a.wantWoken(a.ana.Steer("lift", pause.ID))
}

func closedTerminal(a *agent) {
	if !a.harness.wakes {
		return
	}
	a.interrupt("for the night")
	a.screen.tmux("kill-server")
	a.screen.closed = true
	a.waitHooksRunning(0)
	a.wantLeftAlone("its terminal is closed")
}

func wakes(h harness) bool { return h.wakes && !h.isFork }

func TestATellWakesOnlyIfAskedToAndAClearedSessionNever(t *testing.T) {
	inEach(t, having(wakes), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		d.ben.WriteFile("config.toml", `wake = "tell"`)
		a.endTurn()
		a.waitHooksRunning(1)
		d.ana.Steer("tell", "ben", "look-at-this")
		a.await()
		a.wantHeardOnce("look-at-this")
		d.ben.WriteFile("config.toml", `wake = "resume"`)

		a.interrupt("before the clear")
		if !d.harness.clearsSilently {
			a.screen.typeUntilShown(d.harness.renewals[0])
			time.Sleep(time.Second) // A UI takes an Enter that follows at once for part of a paste.
			a.screen.press("Enter")
			a.screen.answer(d.harness.dialogs, func() bool { return d.hooksRunning() == 0 })
		} else {
			a = a.renew(d.harness.renewals[0])
			a.request.Answer(model.Call{})
			a.cluster.Wait("the old session has no waiter", func() bool { return d.records()[0].Waiter == "" })
			return
		}
		a.wantLeftAlone("it was cleared")
	})
}

func TestAHeadlessRunEndsUnderAPause(t *testing.T) {
	inEach(t, having(wakes), func(d *desk) {
		a := d.headless()
		d.ana.Steer("pause", "all", "nobody is watching")
		a.wantRefused(d.touch, "paused", "nobody is watching")
		a.finish()
		a.wantLeftAlone("the run has ended")
	})
}
