package mesh

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// recordOf returns a node's entry in an address book. Nothing dials its hosts.
func recordOf(n *node, flags []ma.Multiaddr, hosts ...string) []byte {
	key := must(crypto.UnmarshalEd25519PrivateKey(n.private))
	return frame{kindRecord, must(signRecord(key, append(must(parseAnnounced(hosts)), flags...), 0)).raw}.appendTo(nil)
}

func TestTicketHoldsEveryRelayThatIsStillInTheTeam(t *testing.T) {
	tm, n := newTeam(t, 4)
	relays := []ma.Multiaddr{relayFlag}
	book := slices.Concat(
		recordOf(n[0], relays, "10.0.0.1"),
		recordOf(n[1], relays, "relay.example.com", "10.0.0.2"),
		recordOf(n[2], nil, "10.0.0.3"),
		recordOf(n[3], []ma.Multiaddr{relayFlag, leftFlag}, "10.0.0.4"),
		recordOf(tm.outsider("gone"), relays, "10.0.0.5"))
	via := through(peerID(n[1].key)).String()
	want := []string{
		"/dns/relay.example.com/tcp/7433" + via, "/dns/relay.example.com/udp/7433/quic-v1" + via,
		"/ip4/10.0.0.1/tcp/7433",
		"/ip4/10.0.0.2/tcp/7433" + via, "/ip4/10.0.0.2/udp/7433/quic-v1" + via,
	}
	for relay, addrs := range map[string][]string{"connected": want, "away": want[2:3]} {
		if got, leftOut := ForTicket(addrs, book, n[0].Roster(), n[0].key); !slices.Equal(got, want) || len(leftOut) > 0 {
			t.Errorf("with the relay %s: %q, without %q", relay, got, leftOut)
		}
	}
}

func TestOverfullTicketKeepsEachRelayAndSaysWhatItLacks(t *testing.T) {
	const relays, hosts = 20, 20
	_, n := newTeam(t, 1+relays)
	var book []byte
	for i, relay := range n[1:] {
		var at []string
		for j := range hosts {
			at = append(at, fmt.Sprintf("10.1.%d.%d", i, j))
		}
		book = append(book, recordOf(relay, []ma.Multiaddr{relayFlag}, at...)...)
	}
	kept, leftOut := ForTicket([]string{nowhere}, book, n[0].Roster(), n[0].key)
	if len(leftOut) == 0 || len(kept)+len(leftOut) != 1+2*relays*hosts || len(routesOf(parseKnown(kept))) != 1+relays {
		t.Errorf("kept %d addresses on %d routes, and left out %d", len(kept), len(routesOf(parseKnown(kept))), len(leftOut))
	}
	if got, err := membership.ParseTicket(membership.Ticket{Addrs: kept}.String()); err != nil || !slices.Equal(got.Addrs, kept) {
		t.Errorf("the ticket does not read back: %v", err)
	}
}

func TestPassHoldsAHundredMembersAndNamesThoseBeyondItsRoom(t *testing.T) {
	_, n := newTeam(t, 150)
	book := recordOf(n[0], []ma.Multiaddr{relayFlag}, "relay.example.com")
	for i, member := range n[1:] {
		book = append(book, recordOf(member, nil, fmt.Sprint("100.64.0.", i), fmt.Sprint("192.168.1.", i))...)
	}
	part, public, leftOut := ForPass(book, n[0].Roster())
	held := newBook()
	check(t, held.load(part))
	if len(held.all()) < 100 || len(leftOut) == 0 || !public || held.get(n[0].key).raw == nil {
		t.Errorf("holds %d members, leaves out %d, public: %v", len(held.all()), len(leftOut), public)
	}
	for _, member := range n {
		if (held.get(member.key).raw == nil) != slices.Contains(leftOut, member.key) {
			t.Errorf("%s is not either held or named", member.name)
		}
	}
	name := strings.Repeat("x", 32)
	if size := len(membership.Pass{CollectiveName: name, Name: name, Key: newKey(), Addresses: part}.String()); size > 48_000 {
		t.Errorf("the pass has %d characters", size)
	}
}

func TestWhateverMayBeAnnouncedFitsARecordWhole(t *testing.T) {
	_, n := newTeam(t, 1)
	for _, length := range []int{1, 30, 60, 120, 240} {
		var hosts []string
		for {
			more := append(hosts, fmt.Sprintf("%s.h%d", strings.Repeat("x", length), len(hosts)))
			if _, err := Dialable(nil, more); err != nil {
				break
			}
			hosts = more
		}
		b := newBook()
		check(t, b.load(recordOf(n[0], []ma.Multiaddr{relayFlag, leftFlag}, hosts...)))
		if got := len(b.get(n[0].key).addrs); got != 2*len(hosts) || length <= 30 && got != MaxAddrs {
			t.Errorf("of %d hosts with names of %d characters, the record has %d addresses", len(hosts), length, got)
		}
	}
}

func TestMemberIsDialledThroughEveryRelay(t *testing.T) {
	t.Parallel()
	_, n := newTeam(t, 8)
	dialler, absent, relays := n[0], n[1], n[2:]
	for _, relay := range relays {
		relay.cfg.Relay = true
		dialler.knows(relay.start())
	}
	dialler.start()
	eventually(t, "it has a place on each", func() bool { return len(routesOf(parseKnown(dialler.Addrs()))) == 1+len(relays) })
	if addrs := dialler.addrsOf(&contact{key: absent.key}, search, false); len(routesOf(addrs)) != len(relays) {
		t.Errorf("it dials %v", addrs)
	}
}
