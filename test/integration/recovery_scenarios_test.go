package integration

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"meshd/test/internal/testbed"
)

// steerBothWays has each of two nodes steer every session, with every machine's receipt.
func steerBothWays(t *testing.T, c *testbed.Cluster, sessions crew, one, other *testbed.Node) {
	t.Helper()
	c.WaitConnected()
	// A dead connection looks connected until something goes unanswered on it.
	one.WaitConfirmed(one.Send("resume", "all"))
	sessions.free(t)
	other.Steer("pause", "all", "from "+other.Name)
	sessions.refused(t, "from "+other.Name)
	other.Steer("resume", "all")
	sessions.free(t)
}

func waitApart(c *testbed.Cluster, left, right []*testbed.Node) {
	for _, n := range left {
		c.Wait(n.Name+" gives up its dead connections", func() bool {
			status := n.Status()
			return !slices.ContainsFunc(right, func(other *testbed.Node) bool { return status.Peer(other.Name).Connected })
		})
	}
}

func aKilledNodeRestarts(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	f.ben.Kill()
	f.ana.Send("pause", "all", "while ben was dead")
	f.sessions.but(f.ben).waitRefused(c, "while ben was dead")
	f.sessions.on(f.ben).free(t)
	timeRecovery(t, "a restart", func() {
		f.ben.Start()
		f.sessions.on(f.ben).waitRefused(c, "while ben was dead")
	})
	steerBothWays(t, c, f.sessions, f.ben, f.ana)

	// Restarted at once, it meets peers that may still hold its old connections.
	f.ben.Kill()
	f.ben.Start()
	steerBothWays(t, c, f.sessions, f.ana, f.ben)
}

func aFrozenNodeThaws(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	f.ben.Freeze()
	waitApart(c, []*testbed.Node{f.ana, f.cy, f.dee, f.eli}, []*testbed.Node{f.ben})
	// Sent only now, so that it does not wait in the buffer of a frozen socket.
	f.ana.Send("pause", "all", "while ben slept")
	f.sessions.but(f.ben).waitRefused(c, "while ben slept")
	timeRecovery(t, "a thaw", func() {
		f.ben.Thaw()
		f.sessions.on(f.ben).waitRefused(c, "while ben slept")
	})
	steerBothWays(t, c, f.sessions, f.ben, f.ana)
}

func aPauseOutlivesItsSender(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben, cy := c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "member")
	c.WaitConnected()
	sessions := crewOn(ana, cy)
	cy.Stop()
	pause := ben.Send("pause", "all", "ben has gone home")
	sessions.on(ana).waitRefused(c, "ben has gone home")
	ben.Kill()
	sessions.on(cy).free(t)
	timeRecovery(t, "a return with the sender offline", func() {
		cy.Start()
		sessions.on(cy).waitRefused(c, "ben has gone home")
	})

	ben.Start()
	ben.WaitConfirmed(pause) // The receipts were made in its absence.
}

func aPartitionHeals(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	left, right := []*testbed.Node{f.ana, f.eli}, []*testbed.Node{f.ben, f.cy, f.dee}
	heal := c.Partition(left, right)
	standing := f.cy.Send("pause", "eli", "cy's pause stands")
	lapsing := f.ben.Send("pause", "all", "ben's pause lapses")
	f.ana.Must("members", "set", "ben", "member")
	f.sessions.on(right...).waitRefused(c, "ben's pause lapses")
	waitForRole(c, "ben", "member", left...)
	waitApart(c, left, right)
	waitApart(c, right, left)
	f.sessions.on(left...).free(t)
	f.sessions.on(right...).refused(t, "ben's pause lapses")

	timeRecovery(t, "a heal", func() {
		heal()
		f.sessions.on(f.eli).waitRefused(c, "cy's pause stands")
		f.sessions.on(f.cy, f.dee).waitFree()
	})
	waitForRole(c, "ben", "member", f.all...)
	for _, n := range f.all {
		c.Wait(n.Name+" holds both lines", func() bool { return len(n.Log()) == 2 })
		want := map[string]bool{standing.ID: true}
		if n == f.ben {
			want[lapsing.ID] = true
		}
		got := map[string]bool{}
		for _, r := range n.Admitted() {
			got[r.ID] = true
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s's admissions (-want +got):\n%s", n.Name, diff)
		}
	}
	f.sessions.on(f.ana, f.cy, f.dee).free(t)
	f.sessions.on(f.ben).refused(t, "ben's pause lapses")
	f.sessions.on(f.eli).refused(t, "cy's pause stands")
	steerBothWays(t, c, f.sessions, f.ana, f.cy)
}
