package integration

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func wantDoubt(t *testing.T, r testbed.Result, machine, why string) {
	t.Helper()
	doubts := testbed.Decode[testbed.Report](r).Machine(machine).Doubts
	if r.Code != 3 || !slices.ContainsFunc(doubts, func(d struct{ Why, Text string }) bool { return d.Why == why }) {
		t.Errorf("want exit 3, and the doubt %q: %v", why, r)
	}
}

func TestAPauseIsInDoubtOnceASessionIsFreeOfIt(t *testing.T) {
	_, ana, ben := pair(t)
	ben.Claude("old", "")
	pause := ana.Steer("pause", "all")
	ben.Claude("new", "")
	wantDoubt(t, ana.Run("receipts", pause.ID, "--json"), "ben", "free")
	ana.Steer("pause", "all", "--also-new")
	ana.WaitConfirmed(pause)
}

func TestAPauseDoesNotHoldAProgramWithNoHook(t *testing.T) {
	c, ana, ben := pair(t)
	startJob(c, ben, "", idle).shell()
	wantDoubt(t, ana.Run("pause", "all", "--json", "--timeout", "45s"), "ben", "no-hook")
	ana.Steer("stop", "all")
}

func TestAStopDoubtsASessionThatTheTeamIsNotToldOf(t *testing.T) {
	_, ana, ben := pair(t)
	ben.WriteFile("config.toml", "a typo")
	agent, _ := atWork(ben, "hidden")
	ana.Steer("stop", "all")
	ana.Steer("resume", "all")
	agent.Fire("PreToolUse", "hidden", `"tool_name":"mcp__db__run"`)
	r := ana.Run("stop", "all", "--json", "--timeout", "45s")
	if wantDoubt(t, r, "ben", "unlisted"); strings.Contains(r.Stdout, "hidden") {
		t.Error(r)
	}
}

func TestAHookIsJudgedInEachSessionsOwnFolder(t *testing.T) {
	n := alone(t)
	if err := errors.Join(os.Mkdir(n.Home+"/blog", 0o700), os.MkdirAll(n.Home+"/shop/.claude", 0o700)); err != nil {
		t.Fatal(err)
	}
	n.Must("install", "claude", "--project", n.Home+"/blog")
	n.Launch("claude", "shop").Fire("SessionStart", "s")
	stop := n.Steer("stop", "here")
	n.WriteFile("../blog/.claude/settings.json", "{}")
	n.Must("receipts", stop.ID)

	n.WriteFile("../shop/.claude/settings.json", `{"disableAllHooks":true}`)
	wantDoubt(t, n.Run("receipts", stop.ID, "--json"), "ana", "hook-gone")
	n.WriteFile("../shop/.claude/settings.json", "{}")
	n.Must("install", "claude", "--project", n.Home+"/blog")
	n.Must("uninstall", "claude")
	wantDoubt(t, n.Run("receipts", stop.ID, "--json"), "ana", "hook-gone")
}

func TestAMembersViewIsWhatHoldsInTheTeam(t *testing.T) {
	c, ana, _ := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	cy.Claude("first", "")
	cy.Claude("second", "")
	if r := cy.Run("stop", "ana", "--timeout", "45s"); r.Code != 1 || !strings.HasPrefix(r.Stdout, "failed: ") {
		t.Error(r)
	}

	stop := ana.Steer("stop", "all")
	if s := ana.Sessions(); len(s) != 2 || !s[0].Stopped || !s[1].Paused {
		t.Errorf("straight after a confirmed stop, the sessions are %+v", s)
	}
	if text := ana.Must("sessions").Stdout + ana.Must("top").Stdout + ana.Must("receipts", stop.ID).Stdout; strings.Contains(text, "paused") || strings.Contains(text, "idle") {
		t.Errorf("a stopped session reads as something else:\n%s", text)
	}

	cy.Must("resume", "first")
	c.Wait("ana's status marks the session", func() bool { return slices.Contains(ana.Status().InForce[0].Except, "first@cy") })

	cy.Run("lift", stop.ID, "--timeout", "45s")
	if got := cy.Status().InForce; len(got) != 1 || !slices.Equal(got[0].EndedOn, []string{"cy"}) {
		t.Errorf("after a member's lift, its status has %+v", got)
	}
	ana.Steer("lift", stop.ID)
	if got := cy.Status().InForce; len(got) != 0 {
		t.Errorf("after the admin's, it has %+v", got)
	}
}

func TestAnExpiredStopIsNotOK(t *testing.T) {
	n := alone(t)
	n.Claude("s", "")
	stop := n.Send("stop", "here", "--for", "1s")
	testbed.Local(t, programs).Wait("its report fails", func() bool { return strings.HasPrefix(n.Run("receipts", stop.ID).Stdout, "failed: the stop expired") })
}
