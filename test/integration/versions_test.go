package integration

import (
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestTwoVersionsInOneTeamAndTheUpgrade(t *testing.T) {
	t.Parallel()
	release1 := testbed.BuildRelease(t, testbed.Release1, nil, "./cmd/meshd", "./cmd/meshd-hook")
	c := testbed.Local(t, programs)
	join := func(inviter *testbed.Node, name string, runs *testbed.Programs) *testbed.Node {
		n := c.Node(name)
		n.Use(runs)
		n.Must("join", inviter.Invite("admin"), "--name", name)
		n.Start()
		return n
	}
	// Each version takes the other's ticket.
	ana := c.Found("ana")
	old := join(ana, "old", release1)
	cy := join(old, "cy", programs)
	sessions := crewOn(ana, old, cy)
	steerBothWays(t, c, sessions, ana, old)
	wantResult(t, cy.Run("pause", "all", "from cy", "--timeout", "45s"), 3, "needs an upgrade")
	sessions.refused(t, "from cy")
	cy.Steer("resume", "all")
	sessions.free(t)

	job := startJob(c, c.Node("runner"), passFrom(ana), idle)
	command := job.shell()
	wantDoubt(t, ana.Run("stop", "all", "--for", "1h", "--timeout", "45s", "--json"), "old", "upgrade")
	wantState(t, "suspended", command)
	old.Steer("resume", "all")
	waitState(t, "running", command)
	if members := testbed.JSON[[]testbed.Member](old, "members"); len(members) != 3 {
		t.Errorf("release 1 takes the pass for a member: %+v", members)
	}

	// Release 1 carries a line that it does not know, says so, and enforces it after the upgrade.
	cy.Stop()
	freeze := ana.Send("veto", "all", "release freeze", "--command", "git push", "--for", "5d")
	c.Wait("release 1 refuses the freeze", func() bool {
		return testbed.Decode[testbed.Report](ana.Run("receipts", freeze.ID, "--json")).Machine("old").State == "refused"
	})
	ana.Stop()
	old.Send("pause", "lane:nightly", "from release 1")
	old.Send("tell", "lane:later", "kept for you")
	cy.Start()
	c.Wait("cy has the freeze", func() bool { return strings.Contains(sessions.on(cy)[0].TryShell("git push"), "release freeze") })

	old.Stop()
	before := len(old.Log())
	old.Use(programs)
	wantWords(t, "the new hook on the old store", old.Claude("night", "nightly").Try(), "from release 1")
	wantWords(t, "the tell from before", old.Generic(testbed.Event{Event: "start", Session: "late", Lane: "later"}).Context, "kept for you")
	old.Start()
	wantWords(t, "the freeze after the upgrade", sessions.on(old)[0].TryShell("git push"), "release freeze")
	if after := len(old.Log()); after != before {
		t.Errorf("the log had %d lines, and has %d", before, after)
	}
	ana.Start()
	steerBothWays(t, c, sessions, ana, old)
}
