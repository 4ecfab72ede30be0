package integration

import (
	"errors"
	"os"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestMachineThatLeftIsNoLongerWaitedFor(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben, cy, dee := c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "steer"), c.Join(ana, "dee", "steer")
	c.WaitConnected()
	cy.Stop()
	dee.Stop()
	for _, n := range []*testbed.Node{ben, cy} {
		wantWords(t, n.Name+"'s leave", n.Must("leave").Stdout, "the team is told")
	}
	// Dee hears of it from ana.
	dee.Start()
	for _, n := range []*testbed.Node{ana, dee} {
		c.Wait(n.Name+" knows", func() bool { s := n.Status(); return s.Peer("ben").Left && s.Peer("cy").Left })
		if report := n.Steer("pause", "all"); len(report.Machines) != 2 {
			t.Errorf("the report has %+v", report.Machines)
		}
	}
	if r := ana.Run("pause", "ben"); r.Code != 1 || !strings.Contains(r.Stdout, "has left the team") {
		t.Error(r)
	}

	if r := ana.Run("members", "revoke", "ben", "nobody"); r.Code != 1 || ana.Status().Peer("ben").Name == "" {
		t.Errorf("one bad name must change nothing: %v", r)
	}
	if revoked := testbed.JSON[[]testbed.Member](ana, "members", "revoke", "ben", "CY"); len(revoked) != 2 || len(ana.Status().Peers) != 1 {
		t.Errorf("revoked %+v", revoked)
	}
}

func TestCopyThatLeavesDoesNotTakeTheOriginalOut(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben, clone := c.Join(ana, "ben", "steer"), c.Node("clone")
	c.WaitConnected()
	ben.Stop()
	if err := errors.Join(os.CopyFS(clone.Store, os.DirFS(ben.Store)), os.Chmod(clone.Store+"/key", 0o600)); err != nil {
		t.Fatal(err)
	}
	clone.Must("leave")
	farewell := func() bool { return strings.Contains(ana.ReadFile("daemon/addresses"), "left.invalid") }
	c.Wait("ana believes it", farewell)
	ben.Start()
	c.WaitConnected()
	ana.Steer("pause", "ben")
	c.Wait("ben takes it back", func() bool { return !farewell() })
	ben.Stop()
	waitApart(c, []*testbed.Node{ana}, []*testbed.Node{ben})
	if report := ana.Send("pause", "all"); report.Machine("ben").State != "pending" {
		t.Errorf("the report has %+v", report.Machines)
	}
}

func TestReinstalledLaptopComesBackInOneStep(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	old := c.Join(ana, "ben", "steer")
	c.WaitConnected()
	old.Stop()
	fresh := c.Node("ben")
	wantWords(t, "a name that is taken", fresh.Run("join", ana.Invite("steer"), "--name", "ben").Stderr, "\nhint: ", "meshd invite --replace ben")
	ticket := testbed.JSON[testbed.Invitation](ana, "invite", "--replace", "Ben").Ticket
	if ana.Status().Peer("ben").Node != old.Status().Node {
		t.Error("the old key went before the ticket was used")
	}
	id := testbed.JSON[testbed.Identity](fresh, "join", ticket)
	if peers := ana.Status().Peers; id.Name != "ben" || id.Role != "steer" || len(peers) != 1 || peers[0].Node != id.Node {
		t.Errorf("joined as %+v, and ana has %+v", id, peers)
	}
	fresh.Start()
	steerBothWays(t, c, crewOn(ana, fresh), ana, fresh)
	for _, args := range [][]string{{"invite"}, {"invite", "--replace", "ana"}} {
		if r := fresh.Run(args...); r.Code != 1 || strings.Contains(r.Stderr, "use --recovery-key") {
			t.Errorf("invite has no --recovery-key: %v", r)
		}
	}
}

func TestLastMachineDoesNotWaitForThoseThatLeft(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	c.WaitConnected()
	ben.Must("leave")
	c.Wait("ana knows", func() bool { return ana.Status().Peer("ben").Left })
	ana.Stop()
	ana.Start()
	if r := startJob(c, ana, "", "", "--require-team").Wait(); r.Code != 0 || r.Stderr != "" {
		t.Error(r)
	}
}
