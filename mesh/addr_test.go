package mesh

import (
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	envelope "github.com/libp2p/go-libp2p/core/record"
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
		{"10.0.0.1:7433", false, false},
		{"", false, false},
	} {
		err := CheckAddr(c.addr)
		if (err == nil) != c.valid || err != nil && !strings.Contains(err.Error(), `"`+c.addr+`"`) {
			t.Errorf("CheckAddr(%q) = %v", c.addr, err)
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

func TestRedialStaysPromptForTheLikeliestAndCheapInAll(t *testing.T) {
	c := contact{tried: time.Now(), failures: 1000}
	if wait := c.next(1).Sub(c.tried); wait > 2*time.Second {
		t.Errorf("the member seen last is dialled every %v", wait)
	}
	perSecond := 0.0
	for rank := range 100 {
		perSecond += 1 / c.next(rank+1).Sub(c.tried).Seconds()
	}
	if perSecond > 5 {
		t.Errorf("100 absent members cost %.1f dials a second", perSecond)
	}
}
