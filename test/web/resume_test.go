package web

import (
	"fmt"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

const free = "Agents are free to run"

func (tm team) waitState(state string, commands ...testbed.Child) {
	for _, command := range commands {
		tm.Wait("a command is "+state, func() bool { return command.State() == state })
	}
}

func TestAResumeHasItsOutcomeAndEndsOnlyWhatItListed(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	anas, bens, cys := atWork(tm.ana, "shop", "4f1c9a07"), atWork(tm.ben, "billing", "82671e3d"), atWork(tm.cy, "website", "c05b7e64")
	b := open(t, tm.serveByDaemon(t).behindNginx())
	b.waitText("h1", free)

	t.Log("a machine drops off under a stop, without closing its connections")
	b.confirm("#stop")
	b.waitMachines(allStopped)
	tm.cy.Freeze()
	b.confirm("#resume")
	b.waitText("#verdict", "Not everything has resumed", "2 of 3 machines", "Check cy")
	b.waitText("#machines li:first-child", "cy", "may still be held")
	b.waitFocus("answer")
	b.look("unresumed")
	if state := cys.State(); state != "suspended" {
		t.Fatalf("cy's command is %s", state)
	}
	tm.cy.Thaw()
	b.waitText("h1", free)
	b.waitText("#outcome", "3 of 3 confirmed the lift by ana")
	tm.waitState("running", anas, bens, cys)

	t.Log("what was said of the resume goes with a later stop, and a teammate's resume has its outcome too")
	tm.ben.Steer("stop", "all")
	b.waitMachines(allStopped)
	b.wantText("#outcome", "")
	tm.cy.Stop()
	tm.ben.Send("resume", "all")
	b.waitText("#verdict", "Not everything has resumed", "Check cy")
	tm.cy.Start()
	b.waitText("h1", free)

	t.Log("one stop is on its way when the dialog opens, and another comes while it is open")
	tm.ana.Steer("stop", "all", "listed")
	tm.ben.Stop()
	tm.ben.Send("stop", "cy", "on its way")
	b.waitText("#stops", "listed")
	b.click("#resume")
	tm.ana.Steer("stop", "here", "came later")
	b.waitText("#stops", "came later")
	b.waitText("#items", "stop all", "by ana", "listed")
	b.wantNoText("#items", "came later", "on its way")
	b.look("resume")
	b.send()
	tm.waitState("running", cys)
	tm.ben.Start()
	b.waitMachines("ben Connected, ana Stopped, cy Stopped")
	b.wantNoText("#stops", "listed")
	tm.waitState("running", bens)
	tm.waitState("suspended", anas, cys)

	t.Log("stops of the machines, one after another, add up")
	tm.ana.Steer("stop", "ben")
	b.waitMachines(allStopped)
	b.waitText("h1", "Everything is stopped")
	b.wantText("#verdict li button", "Lift\nLift\nLift")
	b.look("three")
	b.confirm(`#verdict [aria-label^="Lift ben's stop of cy"]`)
	b.waitMachines("cy Connected, ana Stopped, ben Stopped")
	b.waitFocus("answer")
	b.confirm("#resume")
	b.waitText("h1", free)

	t.Log("a pause")
	b.confirm("#pause")
	b.waitMachines("ana Paused, ben Paused, cy Paused")
	b.waitText("h1", "Paused, not stopped")
	b.waitFocus("pause")
	tm.waitState("running", anas, bens, cys)
}

func TestEachMachineHasItsOwnerAndItsRole(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	private := t.TempDir()
	tm.ben.WriteFile("config.toml", fmt.Sprintf("share = \"team\"\nprivate_paths = [%q]\n", private))
	tm.ben.Status()
	tm.ben.Generic(testbed.Event{Event: "start", Session: "hush-session", Cwd: private})
	anas, bens, cys := atWork(tm.ana, "shop", "4f1c9a07"), atWork(tm.ben, "billing", "82671e3d"), atWork(tm.cy, "website", "c05b7e64")
	b := open(t, tm.serveByDaemon(t))

	t.Log("an owner's stop shows, without its reason, and outlasts Resume all")
	tm.ana.Steer("resume", "all")
	b.waitText("#outcome", "3 of 3 confirmed the resume")
	tm.ben.Steer("stop", "here", "hush-reason")
	b.waitText("#stops", "held on ben", "by its owner", "1 session, since")
	b.waitText("#stops .time", ":")
	b.wantText("#outcome", "")
	b.waitText("h1", "Not everything is stopped")
	b.waitMachines("ana Connected, ben Owner holds, cy Connected")
	b.look("owner")
	tm.ana.Steer("stop", "cy")
	b.click("#resume")
	b.waitText("#effect", "What the owner holds on ben stays held")
	b.send()
	b.waitText("#outcome", "1 of 1 confirmed the lift by ana, sent to cy")
	tm.waitState("running", cys)
	tm.waitState("suspended", bens)
	b.wantNoText("body", "hush")
	// This leaves the stop with only the private session, of which nothing shows.
	tm.ana.Steer("resume", "ben")
	b.waitText("h1", free)

	t.Log("a double tap sends nothing, and no dialog says that the team sees a reason that stays")
	b.waitText("#sessions", "4f1c9a07@ana")
	before := len(tm.ana.Log())
	eval[bool](b, `document.querySelector('[aria-label="Stop the session 4f1c9a07@ana"]').click(), go.click(), cancel.click(), true`)
	b.waitReady()
	b.waitText("dialog", "Stop the session 4f1c9a07@ana?", "it stays on that machine", "Cancel")
	b.click("#cancel")
	b.wait("the focus on the session's button", func() bool { return b.text("#sessions :focus") == "Stop" })
	if log := tm.ana.Log(); len(log) != before {
		t.Errorf("it was sent: %+v", log[before:])
	}

	t.Log("a plain veto waits for its sessions")
	tm.ana.Steer("veto", "cy", "drop the migration")
	b.waitText("#steers", "veto cy", "drop the migration", "read by 0 sessions, waits for 1")
	tm.cy.Generic(testbed.Event{Event: "prompt", Session: "c05b7e64"})
	b.waitText("#steers", "read by 1 session ·")

	t.Log("a plain member is offered what holds on its own machine")
	tm.ana.Steer("stop", "all")
	tm.ana.Steer("stop", "82671e3d@ben")
	b = open(t, tm.serve(t, tm.cy))
	b.waitMachines(allStopped)
	b.wantText("#controls button", "Stop cy\nPause cy\nResume cy")
	b.wantText("#stops button", "Lift here")
	b.wantText("#sessions button", "Stop")
	b.click("#stop")
	b.waitText("dialog", "Stop the agents on cy?", "it stays on that machine")
	b.click("#cancel")
	b.click(`#stops [aria-label^="Lift"]`)
	b.waitText("dialog", "on cy alone?", "stays in force on every other machine")
	b.send()
	b.waitMachines("cy Resumed, ana Stopped, ben Stopped")
	b.waitText("#machines li:first-child", "resumed by its owner (cy)")
	b.waitText("#stops", "stop all")
	b.wantText("#stops button, #resume", "")
	b.look("member")
	tm.waitState("running", cys)
	tm.waitState("suspended", anas, bens)
}

func TestResumeAllLetsEveryKindOfSessionGoOn(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	refused := tm.cy.Claude("d3b07384", "")
	refused.Play("SessionStart")
	refused.Play("UserPromptSubmit")
	tm.ben.Steer("pause", "all")
	refused.WaitPaused()
	refused.Play("Stop")
	tm.ana.Steer("stop", "all")
	parked := tm.ben.Spawn(testbed.Command{Program: testbed.MeshdHook, Args: []string{"generic", "--timeout", "10m"}, Stdin: `{"event":"pre-tool","session":"82671e3d","command":"ls"}`})
	b := open(t, tm.serveByDaemon(t))
	b.waitText("#history", "82671e3d", "held")
	b.confirm("#resume")
	if r := parked.Wait(); r.Code != 0 || r.Stdout != "" {
		t.Error(r)
	}
	b.waitText("h1", free)
	b.waitText("#warnings", "not going on yet: 1 session")
	b.waitText("#sessions .alert", "may need a prompt")
	b.look("interrupted")
	if told := refused.Play("UserPromptSubmit").Context; !strings.Contains(told, "it was lifted") {
		t.Errorf("the session that was refused is told %q", told)
	}
	b.waitGone("#warnings li, #sessions .alert")
}

func TestARevocationEndsAStopOnlyWhereItIsHeard(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	cys := atWork(tm.cy, "website", "c05b7e64")
	b := open(t, tm.serveByDaemon(t))
	tm.ben.Steer("stop", "all")
	b.waitText("#sessions", "(suspended)", "stopped")
	tm.cy.Stop()
	tm.ana.Run("members", "revoke", "ben")
	b.waitText("#verdict", "Not everything has resumed", "Check cy")
	b.waitText("#machines li:first-child", "may still be held")
	tm.waitState("suspended", cys)
	tm.cy.Start()
	b.waitText("h1", free)
	tm.waitState("running", cys)

	t.Log("the page of the machine that was revoked does not speak for the team")
	b = open(t, tm.serve(t, tm.ben))
	b.waitText("#warnings", "ben is no longer in the team")
	b.confirm("#stop")
	b.waitMachines("ben Stopped")
	b.wantText("h1", "Cannot see the team")
	b.look("revoked")
}
