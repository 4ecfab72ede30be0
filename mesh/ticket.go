package mesh

import (
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// ForTicket returns the addresses that are to go into a node's ticket: those
// that [Mesh.Addrs] gave, and those through every other relay in its address
// book, which may be back by the time the ticket is used. If there are more than
// a ticket can hold, some of those through relays are left out.
func ForTicket(addrs []string, addressBook []byte, roster *membership.Roster, self membership.Key) (kept, leftOut []string) {
	b := newBook()
	_ = b.load(addressBook) // What is whole will do.
	all := parseKnown(addrs)
	for _, r := range b.all() {
		if !r.relay || r.left || r.key == self || !isMember(roster, r.key) {
			continue
		}
		for _, a := range throughRelay(r.addrs, r.key) {
			if !ma.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	room := ticketRoom
	for _, a := range bestFirst(all) {
		text := a.String()
		if isRelayed(a) {
			room -= len(text)
		}
		if isRelayed(a) && room < 0 {
			leftOut = append(leftOut, text)
		} else {
			kept = append(kept, text)
		}
	}
	return kept, leftOut
}

// bestFirst orders a node's addresses: one host of each relay, then its own, then the relays' other hosts.
func bestFirst(addrs []ma.Multiaddr) []ma.Multiaddr {
	var first, own, spare []ma.Multiaddr
	firstHost := map[peer.ID]*ma.Component{}
	for _, a := range addrs {
		_, relay := splitRelayed(a)
		if firstHost[relay] == nil {
			firstHost[relay] = &a[0]
		}
		switch {
		case relay == "":
			own = append(own, a)
		case a[0].Equal(firstHost[relay]):
			first = append(first, a)
		default:
			spare = append(spare, a)
		}
	}
	return slices.Concat(first, own, spare)
}
