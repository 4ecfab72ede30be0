package mesh

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	envelope "github.com/libp2p/go-libp2p/core/record"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"
)

func TestAddressesAreJudged(t *testing.T) {
	for _, c := range []struct {
		addr          string
		valid, public bool
	}{
		{"/ip4/0.0.0.0/tcp/7433", true, false},
		{"/ip4/100.64.0.7/udp/7433/quic-v1", true, false},
		{"/ip6/2a00::1/tcp/7433", true, true},
		{"/dns4/relay.example.com/tcp/7433", true, true},
		{"/ip4/9.9.9.9/tcp/7433" + through(peerID([32]byte{})).String(), false, true},
		{"/ip4/10.0.0.1/udp/7433", false, false},
		{"10.0.0.1:7433", true, false},
		{"10.0.0.1:74330", false, false},
		{"10.0.1", false, false},
		{"https://relay.example.com", false, false},
		{"", false, false},
	} {
		_, err := parseAddr(c.addr)
		if (err == nil) != c.valid || err != nil && !strings.Contains(err.Error(), `"`+c.addr+`"`) {
			t.Errorf("parseAddr(%q) = %v", c.addr, err)
		}
		if Public(c.addr) != c.public {
			t.Errorf("Public(%q) = %v", c.addr, !c.public)
		}
	}
}

func TestPortInUseIsAnErrorEvenIfAnotherBinds(t *testing.T) {
	_, n := newTeam(t, 2)
	n[0].cfg.Listen = []string{anyTCP, anyQUIC}
	for _, taken := range n[0].start().Addrs() {
		n[1].cfg.Listen = []string{anyTCP, taken}
		m, err := Start(t.Context(), n[1].cfg)
		if err == nil {
			m.Close()
		}
		if err == nil || !strings.Contains(err.Error(), taken) {
			t.Errorf("listening twice on %s: %v", taken, err)
		}
	}
}

func TestAddressesInAnothersNameAreRefused(t *testing.T) {
	_, n := running(t, 2)
	forged := must(envelope.Seal(&peer.PeerRecord{PeerID: peerID(n[0].key), Seq: 1 << 63}, n[1].host.key))
	if _, err := parseRecord(must(forged.Marshal())); err == nil {
		t.Error("a forged record was accepted")
	}
}

func TestDamagedBookKeepsWhatIsWhole(t *testing.T) {
	_, n := newTeam(t, 2)
	n[1].knows(n[0].start())
	n[1].saved = append(n[1].saved, n[1].saved[:20]...)
	connected(n[0], n[1].start())
}

func TestLANAnswersAreDialledForMembersOnly(t *testing.T) {
	tm, n := newTeam(t, 2)
	outsider := tm.outsider("x").start()
	finder := lanFinder{n[0].start().Mesh}
	for _, o := range []*node{outsider, n[1].start()} {
		finder.HandlePeerFound(peer.AddrInfo{ID: peerID(o.key), Addrs: must(parseAddrs(o.Addrs()))})
	}
	connected(n...)
	n[0].mu.Lock()
	defer n[0].mu.Unlock()
	if n[0].contacts[outsider.key] != nil {
		t.Error("a stranger on the LAN was taken note of")
	}
}

func TestNewAddressDoesNotWaitForTheDialToAStaleOne(t *testing.T) {
	for source, tell := range map[string]func(n, mover *node){
		"the LAN": func(n, mover *node) {
			lanFinder{n.Mesh}.HandlePeerFound(peer.AddrInfo{ID: peerID(mover.key), Addrs: must(parseAddrs(mover.Addrs()))})
		},
		"a signed record": func(n, mover *node) { must(n.takeRecords([][]byte{mover.book.get(mover.key).raw})) },
	} {
		t.Run(source, func(t *testing.T) {
			_, n := newTeam(t, 2)
			// Counted and never ended, this stands for a dial that hangs.
			n[0].start().reschedule(n[1].key, func(c *contact) { c.dials++ })
			tell(n[0], n[1].start())
			connected(n...)
		})
	}
}

func TestHostAndPortMeanTCPAndQUIC(t *testing.T) {
	for given, want := range map[string]string{
		" Relay.Example.COM. ":  "/dns/relay.example.com/tcp/7433",
		"relay.example.com:443": "/dns/relay.example.com/tcp/443",
		"192.0.2.7":             "/ip4/192.0.2.7/tcp/7433",
		":8000":                 "/ip4/0.0.0.0/tcp/8000",
		"2001:db8::1":           "/ip6/2001:db8::1/tcp/7433",
		"[2001:db8::1]":         "/ip6/2001:db8::1/tcp/7433",
		"[2001:db8::1]:443":     "/ip6/2001:db8::1/tcp/443",
	} {
		got := texts(must(parseAddr(given)))
		if quic := strings.Replace(want, "tcp", "udp", 1) + "/quic-v1"; !slices.Equal(got, []string{want, quic}) {
			t.Errorf("%q = %q, want %s and %s", given, got, want, quic)
		}
	}
}

func TestBusyLaptopAnnouncesWhatCanBeDialledBestFirst(t *testing.T) {
	on := func(name string, addrs ...string) (a attachment) {
		a.name = name
		for _, addr := range addrs {
			a.addrs = append(a.addrs, netip.MustParseAddr(addr))
		}
		return a
	}
	laptop := []attachment{
		on("lo", "127.0.0.1", "::1"), on("docker0", "172.17.0.1"), on("br-0123456789ab", "172.18.0.1"), on("virbr0", "192.168.122.1"),
		on("wlan0", "192.168.1.5", "2a00:1::5", "2a00:1::6", "fe80::1"), on("br-lan", "10.1.0.2"), on("tailscale0", "100.64.0.7"),
	}
	for size, want := range map[int]string{7: "2a00:1::5 100.64.0.7 10.1.0.2 192.168.1.5", 2: "172.17.0.1", 1: "127.0.0.1 ::1"} {
		var got []string
		p := place{own: worthDialling(laptop[:size])}
		for _, a := range p.dialable(parseKnown([]string{"/ip4/0.0.0.0/tcp/1", "/ip6/::/tcp/1"})) {
			got = append(got, a[0].Value())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with %d interfaces: %v, want %s", size, got, want)
		}
	}
}

func TestQUICStartsWithSmallPacketsOnBothSides(t *testing.T) {
	host := must(newQuietHost(newKey(), newTCP))
	defer host.Close()
	for _, c := range host.closers {
		if sockets, ok := c.(*quicreuse.ConnManager); ok {
			field := reflect.ValueOf(sockets).Elem().FieldByName("serverConfig")
			if field.Type() != reflect.TypeFor[*quic.Config]() || field.Elem().FieldByName("InitialPacketSize").Uint() != 1200 || sockets.ClientConfig().InitialPacketSize != 1200 {
				t.Error("libp2p's QUIC settings are not where they were")
			}
			return
		}
	}
	t.Error("the host has no QUIC sockets")
}
