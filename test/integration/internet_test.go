package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/membership"
	"meshd/test/internal/testbed"
)

// A remoteTeam is a founder on a laptop, a relay on a VM, and a second laptop.
type remoteTeam struct {
	*testbed.Internet
	ana, vm, ben *testbed.Node
	sessions     crew
}

// foundRemotely follows the README, with both laptops behind one kind of NAT.
func foundRemotely(t testing.TB, nat testbed.NAT) remoteTeam {
	return foundOn(testbed.NewInternet(t, programs), nat)
}

func foundOn(w *testbed.Internet, nat testbed.NAT) remoteTeam {
	r := remoteTeam{Internet: w}
	r.ana, r.vm = r.Behind(nat, "ana"), r.Behind(testbed.OneToOne, "vm")
	r.ana.Must("init", "acme", "--name", "ana")
	r.ana.Start()
	offer := testbed.JSON[testbed.Offer](r.vm, "init", "--relay", "--name", "vm", "--announce", r.vm.PublicIP())
	r.vm.Start()
	r.ana.Must("members", "add", offer.Offer)
	r.ben = r.arrive(nat, "ben")
	r.sessions = crewOn(r.ana, r.ben)
	r.WaitConnected()
	return r
}

func (r remoteTeam) arrive(nat testbed.NAT, name string) *testbed.Node {
	n := r.Behind(nat, name)
	n.Must("join", r.ana.Invite("steer"), "--name", name)
	n.Start()
	return n
}

func (r remoteTeam) waitVia(via string) {
	r.Wait("the laptops are connected: "+via, func() bool { return r.ana.Status().Peer("ben").Via == via && r.ben.Status().Peer("ana").Via == via })
}

func TestNamespacesFounderBehindNAT(t *testing.T) {
	t.Parallel()
	w := testbed.NewInternet(t, programs)
	ana, vm, ben := w.Behind(testbed.Cone, "ana"), w.Behind(testbed.OneToOne, "vm"), w.Behind(testbed.Cone, "ben")
	ana.Must("init", "acme", "--name", "ana")
	ana.Start()
	early := ana.Must("invite", "--json")
	wantWords(t, "the first invite", early.Stderr, "only private addresses", "meshd init --relay")
	refused := ben.Run("join", testbed.Decode[testbed.Invitation](early).Ticket)
	if lines := strings.Split(strings.TrimSpace(refused.Stderr), "\n"); len(lines) != 2 || len(lines[0]) > 120 || !strings.HasPrefix(lines[1], "hint: ") {
		t.Errorf("want one short line and a hint: %v", refused)
	}

	wantWords(t, "a relay with no public address", vm.Must("init", "--relay", "--name", "vm").Stderr, "--announce")
	offer := testbed.JSON[testbed.Offer](vm, "init", "--relay", "--announce", vm.PublicIP()+":443")
	wantWords(t, "adding a relay that is not running", ana.Run("members", "add", offer.Offer).Stderr, "connection refused", "meshd setup")
	vm.Start()
	if added := testbed.JSON[testbed.Member](ana, "members", "add", offer.Offer); added.Name != "vm" || added.Node != offer.Node || added.Role != "observe" {
		t.Errorf("added %+v", added)
	}

	// Three container networks and a VPN must not crowd the relay out.
	for i, name := range []string{"docker0", "br-0123456789ab", "br-ba9876543210", "tailscale0"} {
		ana.Network("link add name "+name+" up type bridge", fmt.Sprintf("address add %s/16 dev %s", []string{"172.17.0.1", "172.18.0.1", "172.19.0.1", "100.64.0.7"}[i], name))
	}
	w.Wait("ana announces the VPN", func() bool { return strings.Contains(fmt.Sprint(ana.Status().Addrs), "100.64.0.7") })
	invited := ana.Must("invite", "--role", "steer", "--json")
	text := testbed.Decode[testbed.Invitation](invited).Ticket
	ticket, err := membership.ParseTicket(text)
	if addrs := fmt.Sprint(ticket.Addrs); err != nil || invited.Stderr != "" ||
		!strings.Contains(ticket.Addrs[0], "p2p-circuit") || strings.Contains(addrs, "/172.") || !strings.Contains(addrs, "/100.64.0.7/") {
		t.Errorf("a ticket of %d characters, with %s: %v, %v", len(text), addrs, err, invited)
	}
	ben.Must("join", text, "--name", "ben")
	ben.Start()
	steerBothWays(t, w.Cluster, crewOn(ana, ben), ana, ben)

	other := w.Found("eve")
	wantWords(t, "a second team", other.Run("members", "add", offer.Offer).Stderr, "in a team already")
	if members := testbed.JSON[[]testbed.Member](other, "members"); len(members) != 1 {
		t.Errorf("the second team has %+v", members)
	}
}

func TestNamespacesHolePunchingAtAnMTUOf1280(t *testing.T) {
	t.Parallel()
	r := foundRemotely(t, testbed.Cone)
	r.waitVia("direct")
	for _, n := range []*testbed.Node{r.ana, r.ben, r.vm} {
		n.Stop()
		n.Network("link set dev wlan0 mtu 1280")
	}
	for _, n := range []*testbed.Node{r.vm, r.ana, r.ben} {
		n.Start()
	}
	r.waitVia("direct")
	if p := testbed.JSON[testbed.Ping](r.ana, "ping", "ben"); !p.Reachable || p.Via != "direct" || p.RTT <= 0 || !strings.Contains(p.Address, r.ben.PublicIP()+"/udp") {
		t.Errorf("ping = %+v", p)
	}
	r.vm.Kill()
	r.ana.Steer("pause", "ben", "without the relay")
	r.sessions.on(r.ben).refused(t, "without the relay")
}

func TestNamespacesSymmetricNAT(t *testing.T) {
	t.Parallel()
	r := foundRemotely(t, testbed.Symmetric)
	steerBothWays(t, r.Cluster, r.sessions, r.ana, r.ben)
	if p := testbed.JSON[testbed.Ping](r.ana, "ping", "ben"); !p.Reachable || p.Via != "relay" {
		t.Errorf("ping = %+v", p)
	}
	if s := r.ana.Status(); s.Peer("ben").Relay != "vm" || s.Peer("ben").RTT <= 0 || !s.Peer("vm").Relays {
		t.Errorf("peers = %+v", s.Peers)
	}
	wantWords(t, "members", r.ana.Must("members").Stdout, "by relay vm", " ms", "observe, relays")

	r.ben.Stop()
	gone := r.ana.Run("ping", "ben", "--json")
	if p := testbed.Decode[testbed.Ping](gone); gone.Code != 1 || p.Reachable {
		t.Error(gone)
	} else {
		wantWords(t, "the ping's error", p.Error, "7433/tcp: no answer", "not connected to the relay")
	}
	wantWords(t, "the log", r.ana.Logs(), "level=INFO msg=connected member=ben", "level=INFO msg=lost member=ben")
}

func TestNamespacesRebindingAndTravel(t *testing.T) {
	t.Parallel()
	r := foundRemotely(t, testbed.Cone)
	r.waitVia("direct")
	timeRecovery(t, "a NAT's rebinding", func() {
		r.Rebind(r.ben)
		r.ana.Send("pause", "all", "after the rebinding")
		r.sessions.waitRefused(r.Cluster, "after the rebinding")
	})
	steerBothWays(t, r.Cluster, r.sessions, r.ben, r.ana)

	r.ben.Freeze()
	r.Travel(r.ben, testbed.Symmetric)
	r.ana.Send("pause", "all", "while ben slept")
	waitApart(r.Cluster, []*testbed.Node{r.ana, r.vm}, []*testbed.Node{r.ben})
	timeRecovery(t, "waking on another network", func() {
		r.ben.Thaw()
		r.sessions.waitRefused(r.Cluster, "while ben slept")
	})
	steerBothWays(t, r.Cluster, r.sessions, r.ben, r.ana)
}

func TestNamespacesDoctorTellsWhyNobodyIsReached(t *testing.T) {
	t.Parallel()
	r := foundRemotely(t, testbed.Symmetric)
	diagnosis := func(words ...string) {
		t.Helper()
		got := r.ben.Run("doctor")
		if wantWords(t, "doctor", got.Stdout, words...); got.Code != 1 {
			t.Error(got)
		}
	}
	if got := r.ben.Run("doctor"); strings.Contains(got.Stdout, "reaches no member") {
		t.Error(got)
	}
	liftThere, liftHere := r.vm.Block(""), r.ben.Block("") // Each blocks one direction.
	cut := time.Now()
	diagnosis("reaches no member", "a firewall drops the packets")
	if seen := r.ben.Status().Peer("vm").Seen; seen.After(cut) {
		t.Errorf("last seen at %v, and nothing was heard since %v", seen, cut)
	}
	r.vm.Kill()
	liftThere()
	liftHere()
	diagnosis("the relay vm is down")
	r.ben.Network("link delete dev wlan0")
	diagnosis("it has no network")
}

func TestNamespacesDaemonWaitsForItsVPNAddress(t *testing.T) {
	t.Parallel()
	w := testbed.NewInternet(t, programs)
	ana := w.Found("ana", "--listen", "100.64.0.7")
	wantWords(t, "doctor", ana.Run("doctor").Stdout, "waiting to listen on /ip4/100.64.0.7/tcp/7433")
	ana.Network("address add 100.64.0.7/32 dev wan")
	w.Wait("ana listens", func() bool { return len(ana.Status().Addrs) == 2 })
}
