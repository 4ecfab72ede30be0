package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/membership"
	"meshd/test/internal/testbed"
)

// A relayedTeam is a founder behind a NAT, and some relays.
type relayedTeam struct {
	*testbed.Internet
	t      *testing.T
	ana    *testbed.Node
	relays []*testbed.Node
}

// foundBehindNAT makes the relays' machines, and does not add them yet.
func foundBehindNAT(t *testing.T, relays int) relayedTeam {
	t.Parallel()
	r := relayedTeam{Internet: testbed.NewInternet(t, programs), t: t}
	r.ana = r.Behind(testbed.Symmetric, "ana")
	r.ana.Must("init", "acme", "--name", "ana")
	r.ana.Start()
	for i := range relays {
		r.relays = append(r.relays, r.Node(fmt.Sprint("relay-", i+1)))
	}
	return r
}

func (r relayedTeam) add(relays []*testbed.Node, flags ...string) {
	for _, vm := range relays {
		offer := testbed.JSON[testbed.Offer](vm, append([]string{"init", "--relay", "--name", vm.Name}, flags...)...)
		vm.Start()
		r.ana.Must("members", "add", offer.Offer)
	}
}

// ticket wants one that comes with no warning.
func (r relayedTeam) ticket() string {
	invited := r.ana.Must("invite", "--role", "steer", "--uses", "20", "--json")
	if invited.Stderr != "" {
		r.t.Error(invited)
	}
	ticket := testbed.Decode[testbed.Invitation](invited).Ticket
	r.t.Logf("the ticket has %d characters", len(ticket))
	return ticket
}

// silence has the relays, but for one, drop what comes from a node.
func (r relayedTeam) silence(from, except *testbed.Node) (lift func()) {
	var lifts []func()
	for _, vm := range r.relays {
		if vm != except {
			lifts = append(lifts, vm.Block("ip saddr "+from.PublicIP()))
		}
	}
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

// joinByEachAlone has a machine join by each relay, while the others are silent to it.
func (r relayedTeam) joinByEachAlone(ticket string) {
	for _, vm := range r.relays {
		joiner := r.Behind(testbed.Symmetric, "by-"+vm.Name)
		lift := r.silence(joiner, vm)
		joiner.Must("join", ticket, "--name", joiner.Name)
		lift()
	}
}

// addAddresses gives a machine private addresses at which nobody can reach it, 10.0.0.1 and up.
func addAddresses(c *testbed.Cluster, n *testbed.Node, count int) {
	lines := []string{"link add name tenants up type bridge"}
	for i := count; i > 0; i-- {
		lines = append(lines, fmt.Sprintf("address add 10.0.0.%d/32 dev tenants", i))
	}
	n.Network(lines...)
	if n.Logs() != "" {
		c.Wait(n.Name+" announces them", func() bool { return slices.Contains(n.Status().Addrs, "/ip4/10.0.0.1/tcp/7433") })
	}
}

func TestNamespacesTicketWorksByEitherOfTwoNamedRelays(t *testing.T) {
	r := foundBehindNAT(t, 2)
	names := map[string]*testbed.Node{"relay-eu.infra.example.com": r.relays[0], "relay-us.infra.example.com": r.relays[1]}
	r.Name(names)
	r.ana.Stop()
	r.ana.Start()
	for name, vm := range names {
		r.add([]*testbed.Node{vm}, "--announce", name)
	}
	r.joinByEachAlone(r.ticket())
}

func TestNamespacesTicketWorksByEachOfFourRelaysAndOnTheLAN(t *testing.T) {
	r := foundBehindNAT(t, 4)
	r.add(r.relays)
	ticket := r.ticket()
	r.joinByEachAlone(ticket)

	for _, vm := range r.relays {
		vm.Block("")
	}
	r.Beside(r.ana, "ben").Must("join", ticket, "--name", "ben")
	refused := r.Behind(testbed.Cone, "cy").Run("join", ticket)
	for _, vm := range r.relays {
		wantFailure(t, refused, "the relay "+vm.PublicIP()+":7433 (no answer)")
	}
}

func TestNamespacesTicketWorksWithIPv6Alone(t *testing.T) {
	r := foundBehindNAT(t, 1)
	r.AddIPv6(r.relays[0])
	r.add(r.relays)
	ben := r.Node("ben")
	r.AddIPv6(ben)
	ben.Network("address delete " + ben.PublicIP() + "/26 dev wan")
	ben.Must("join", r.ticket(), "--name", "ben")
	ben.Start()
	steerBothWays(t, r.Cluster, crewOn(r.ana, ben), r.ana, ben)
}

func TestNamespacesTicketWorksByEachOfSixRelays(t *testing.T) {
	r := foundBehindNAT(t, 6)
	r.add(r.relays)
	ticket := r.ticket()
	r.joinByEachAlone(ticket)

	// Five relays answer the joiner, and then wait for an inviter that they no longer hear.
	r.silence(r.ana, r.relays[0])
	r.Behind(testbed.Symmetric, "ben").Must("join", ticket, "--name", "ben")
}

func TestNamespacesTicketWorksByARelaysPrivateAddress(t *testing.T) {
	r := foundBehindNAT(t, 1)
	r.relays[0].Network("address add 100.64.0.1/24 dev wan")
	r.add(r.relays)
	ben := r.Node("ben")
	ben.Network("address delete "+ben.PublicIP()+"/26 dev wan", "address add 100.64.0.2/24 dev wan")
	ben.Must("join", r.ticket(), "--name", "ben")
}

func TestNamespacesTicketWorksByARelayThatWasDownWhenItWasMade(t *testing.T) {
	r := foundBehindNAT(t, 2)
	r.add(r.relays)
	up, down := r.relays[0], r.relays[1]
	down.Stop()
	r.Wait("ana has lost a relay", func() bool { return !r.ana.Status().Peer(down.Name).Connected })
	invited := r.ana.Must("invite", "--json")
	if wantWords(t, "the warning", invited.Stderr, "the relay relay-2 is not connected"); strings.Contains(invited.Stderr, up.Name) {
		t.Error(invited)
	}
	up.Stop()
	down.Start()
	r.Wait("ana has a place on it again", func() bool { return strings.Contains(fmt.Sprint(r.ana.Status().Addrs), down.PublicIP()+"/") })
	r.Behind(testbed.Symmetric, "ben").Must("join", testbed.Decode[testbed.Invitation](invited).Ticket, "--name", "ben")
}

func TestNamespacesSilentAddressesHideNoWayIn(t *testing.T) {
	r := foundBehindNAT(t, 1)
	r.add(r.relays)
	// The address on her LAN is the last of 31.
	addAddresses(r.Cluster, r.ana, 30)
	ticket := r.ticket()
	ben := r.Behind(testbed.Symmetric, "ben")
	addAddresses(r.Cluster, ben, 30)
	ben.Must("join", ticket, "--name", "ben")
	ben.Start()
	r.WaitConnected(r.ana, ben)

	r.relays[0].Stop()
	cy := r.Beside(r.ana, "cy")
	cy.Must("join", ticket, "--name", "cy")
	cy.Start()
	r.WaitConnected(r.ana, cy)
}

func TestNamespacesMachineWithTooManyAddressesIsToldWhichAreLeftOut(t *testing.T) {
	t.Parallel()
	w := testbed.NewInternet(t, programs)
	ana, vm := w.Node("ana"), w.Node("vm")
	const leftOut = "leaves out 10.0.0.32, 10.0.0.33"
	addAddresses(w.Cluster, ana, 33)
	addAddresses(w.Cluster, vm, 33)
	ana.Must("init", "acme", "--name", "ana")
	ana.Start()
	invited, offered := ana.Must("invite", "--json"), vm.Must("init", "--relay", "--json")
	for what, text := range map[string]string{"invite": invited.Stderr, "the offer": offered.Stderr, "doctor": ana.Run("doctor").Stdout, "the log": ana.Logs()} {
		wantWords(t, what, text, leftOut, "listen or announce")
	}
	ticket, err := membership.ParseTicket(testbed.Decode[testbed.Invitation](invited).Ticket)
	if err != nil || len(ticket.Addrs) != 64 {
		t.Errorf("the ticket has %q: %v", ticket.Addrs, err)
	}
	vm.Start()
	ana.Must("members", "add", testbed.Decode[testbed.Offer](offered).Offer)

	flags := []string{"init", "--relay"}
	for i := range 33 {
		flags = append(flags, "--announce", fmt.Sprint("10.0.0.", i+1))
	}
	refused := w.Node("other").Run(flags...)
	if wantWords(t, "announcing too many", refused.Stderr, "66 addresses to announce, want at most 64"); refused.Code == 0 {
		t.Error(refused)
	}
}
