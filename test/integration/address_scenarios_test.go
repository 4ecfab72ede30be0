package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func aNodeReturnsWithANewAddress(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben, cy := c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "steer")
	c.WaitConnected()
	sessions := crewOn(ana, ben, cy)

	// Both move, so each has only a stale address for the other and must learn the new one from ana.
	ben.Stop()
	cy.Stop()
	ben.Move()
	cy.Move()
	ana.Send("pause", "all", "while they travelled")
	timeRecovery(t, "a restart at a new address", func() {
		ben.Start()
		sessions.on(ben).waitRefused(c, "while they travelled")
	})
	cy.Start()
	steerBothWays(t, c, sessions, ben, cy)

	// A laptop changes networks with its daemon running.
	ben.Freeze()
	ben.Move()
	ana.Send("pause", "all", "while ben roamed")
	timeRecovery(t, "waking at a new address", func() {
		ben.Thaw()
		sessions.on(ben).waitRefused(c, "while ben roamed")
	})
	steerBothWays(t, c, sessions, ben, ana)

	timeRecovery(t, "a change of address while running", func() {
		ben.Move()
		ana.Send("pause", "all", "as ben moved")
		sessions.on(ben).waitRefused(c, "as ben moved")
	})
	ip := "/ip4/" + ben.IP() + "/"
	c.Wait("ben announces "+ip, func() bool {
		return slices.ContainsFunc(ben.Status().Addrs, func(addr string) bool { return strings.HasPrefix(addr, ip) })
	})
	steerBothWays(t, c, sessions, ben, cy)
}

func twoNetworksShareOnlyARelay(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	hub := c.Join(ana, "hub", "observe", "--relay")
	hubIsNamed := func(addr string) bool { return strings.Contains(addr, "/p2p-circuit") }
	c.Wait("ana has reserved on the relay", func() bool { return slices.ContainsFunc(ana.Status().Addrs, hubIsNamed) })

	fay, gus := c.Join(ana, "fay", "steer"), c.Join(ana, "gus", "member")
	c.WaitConnected()
	status := fay.Status()
	for name, want := range map[string]bool{"ana": true, "ben": true, "hub": false} {
		if got := status.Peer(name).Relayed; got != want {
			t.Errorf("fay's link to %s is relayed: %v, want %v", name, got, want)
		}
	}
	sessions := crewOn(ana, ben, hub, fay, gus)
	steerBothWays(t, c, sessions, ana, fay)
	steerBothWays(t, c, sessions, fay, ana)

	hub.Kill()
	fay.Send("pause", "all", "with the relay down")
	sessions.on(fay, gus).waitRefused(c, "with the relay down")
	sessions.on(ana, ben).free(t)
	timeRecovery(t, "the relay's restart", func() {
		hub.Start("--relay")
		sessions.on(ana, ben).waitRefused(c, "with the relay down")
	})
	steerBothWays(t, c, sessions, ana, fay)
}

func twelveMembersShareAnAddress(t *testing.T, c *testbed.Cluster) {
	const count = 12
	ana, router := c.Found("ana"), c.Node("ben")
	ticket := ana.Invite("member", "--uses", fmt.Sprint(count))
	var guests []*testbed.Node
	for i := range count {
		guest := c.Guest(router, fmt.Sprint("guest-", i+1))
		guest.Must("join", ticket, "--name", guest.Name)
		guest.Start()
		guests = append(guests, guest)
	}
	allConnected := func() bool {
		status := ana.Status()
		return !slices.ContainsFunc(guests, func(n *testbed.Node) bool { return !status.Peer(n.Name).Connected })
	}
	c.Wait("all twelve are connected to ana", allConnected)
	sessions := crewOn(guests...)

	// After a restart they all dial at once.
	ana.Kill()
	timeRecovery(t, "a restart, until twelve from one address are connected", func() {
		ana.Start()
		c.Wait("all twelve are connected to ana again", allConnected)
	})
	ana.Steer("pause", "all", "the whole office")
	sessions.refused(t, "the whole office")
}

func lanFindsAMemberWhenAllAddressesAreStale(t *testing.T, c *testbed.Cluster) {
	lou := c.Found("lou")
	mia := c.Join(lou, "mia", "steer")
	c.WaitConnected()
	sessions := crewOn(lou, mia)
	both := []*testbed.Node{lou, mia}
	for _, n := range both {
		n.Stop()
		n.Move()
	}
	lou.Send("pause", "all", "in a new office")

	// Without --lan they stay apart, so it is --lan that brings them together.
	before := map[*testbed.Node]int{}
	for _, n := range both {
		before[n] = len(n.Logs())
		n.Start()
	}
	for _, n := range both {
		c.Wait(n.Name+" dials the stale address in vain", func() bool { return strings.Contains(n.Logs()[before[n]:], "dial failed") })
	}
	sessions.on(mia).free(t)
	lou.Stop()
	mia.Stop()

	lou.Start("--lan")
	timeRecovery(t, "a start with --lan and only stale addresses", func() {
		mia.Start("--lan")
		sessions.on(mia).waitRefused(c, "in a new office")
	})
	steerBothWays(t, c, sessions, mia, lou)
}
