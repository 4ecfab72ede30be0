package integration

import (
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestASteerThatTheOthersRefuseChangesNothingThere(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	agent := ben.Claude("s", "")
	ana.Must("pause", "all", "for everyone", "--timeout", "1m")
	ana.Must("stop", "ben", "for ben", "--timeout", "1m")
	c.Wait("cy has both", func() bool { return strings.Contains(cy.Must("status").Stdout, "for ben") })

	r := cy.Run("resume", "all", "--timeout", "1m")
	wantResult(t, r, 1, "ends, on this machine only, ana's pause of all")
	r.Stdout += cy.Run("resume", "ben", "--timeout", "1m").Stdout
	if strings.Contains(r.Stdout, "for ben") || strings.Contains(r.Stdout, "no pause was in force") {
		t.Errorf("the stop of ben is said to be over:\n%s", r.Stdout)
	}
	wantResult(t, cy.Run("pause", "ana", "in vain", "--timeout", "1m"), 1, "refused")
	agent.WaitPaused()
	status := cy.Must("status").Stdout
	if !strings.Contains(status, "for everyone") || !strings.Contains(status, "for ben") || strings.Contains(status, "in vain") {
		t.Errorf("status:\n%s", status)
	}
	if history := cy.Must("history").Stdout; strings.Contains(history, "resumed by cy") {
		t.Errorf("history:\n%s", history)
	}
}

func TestTheSenderKnowsThatAnotherMachinesPauseWasLifted(t *testing.T) {
	_, ana, _ := pair(t)
	pause := testbed.Decode[testbed.Report](ana.Must("pause", "ben", "--timeout", "1m", "--json"))
	wantResult(t, ana.Run("lift", pause.ID, "--here"), 1, "does not hold on this machine")
	wantResult(t, ana.Run("status"), 0, "pause ben")
	ana.Must("lift", pause.ID, "--timeout", "1m")
	wantResult(t, ana.Run("status"), 0, "no pause or standing veto is in force")
	wantResult(t, ana.Run("history"), 0, "lifted by ana")
}

func TestAPauseOfAMachineThatHasGoneIsNotInForce(t *testing.T) {
	c, ana, ben := pair(t)
	c.Join(ana, "cy", "member")
	c.WaitConnected()
	ana.Must("pause", "ben", "--timeout", "1m")
	ana.Must("pause", "cy", "--timeout", "1m")
	ben.Must("leave")
	c.Wait("ana hears of it", func() bool { return !strings.Contains(ana.Must("status").Stdout, "pause ben") })
	wantResult(t, ana.Run("status"), 0, "pause cy")
	ana.Must("members", "revoke", "cy")
	wantResult(t, ana.Run("status"), 0, "no pause or standing veto is in force")
	wantResult(t, ana.Run("log"), 0, "cy is no longer in the team")
}

func TestASteererLiftsAnotherMembersFreezeByItsKey(t *testing.T) {
	_, ana, ben := pair(t)
	ana.Must("members", "set", "ben", "steer")
	ana.Must("veto", "all", "release", "--key", "freeze", "--command", "git push", "--timeout", "1m")
	wantResult(t, ben.Run("check", "--command", "git push"), 1, "blocked by ana")
	ben.Must("lift", "--key", "Freeze", "--timeout", "1m")
	wantResult(t, ana.Run("check", "--command", "git push"), 0, "not blocked")
	wantResult(t, ana.Run("lift", "--key", "freeze"), 1, "no line with the key")
}

func TestAKeyIsLiftedInAnyLetterCase(t *testing.T) {
	_, ana, _ := pair(t)
	ana.Must("pause", "here", "first", "--key", "Disk")
	ana.Must("pause", "here", "second", "--key", "disk")
	wantResult(t, ana.Run("lift", "--key", "Disk"), 0, ": second")
	wantResult(t, ana.Run("lift", "--key", "DISK"), 0, "lifted")
	wantResult(t, ana.Run("lift", "--key", "disk"), 1, "no line with the key")
}

func TestTheTeamSeesWhatAnOwnerHasEnded(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	const mark = "ENDED by the owner on ben"
	marks := func(want int) {
		t.Helper()
		c.Wait("cy's status has the marks", func() bool { return strings.Count(cy.Must("status").Stdout, mark) == want })
	}
	veto := testbed.Decode[testbed.Report](ana.Must("veto", "all", "freeze", "--command", "git push", "--timeout", "1m", "--json"))
	ana.Must("stop", "all", "--timeout", "1m")
	ana.Must("pause", "ben", "--timeout", "1m")
	ben.Must("resume", "here")
	marks(2)
	ben.Must("lift", veto.ID, "--here")
	marks(3)
	c.Wait("the veto's report fails", func() bool { return ana.Run("receipts", veto.ID).Code == 1 })
	wantResult(t, ana.Run("receipts", veto.ID), 1, "veto in force only in part")

	ana.Must("resume", "all", "--timeout", "1m")
	ana.Must("pause", "all", "anew", "--timeout", "1m")
	c.Wait("cy has the new pause", func() bool { return strings.Contains(cy.Must("status").Stdout, "anew") })
	marks(1)
}
