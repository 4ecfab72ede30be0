package reporter

import (
	"context"
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
)

const (
	// maxHelpers is how many members are asked to stand in for a link that is missing.
	maxHelpers = 3
	maxHops    = 2
	// spareWait keeps a spare receipt out of the way of the first ones, and out of their packets.
	spareWait = 20 * time.Millisecond
)

// act does what a peer's note asks for.
func (c *Reporter) act(ctx context.Context, r received, local func() *status.Local) {
	if r.Presence != nil {
		behind := time.Duration(-c.Peers.Get(r.from).AheadMS) * time.Millisecond
		if err := c.ledger.NoteClock(ctx, r.from, behind); err != nil && ctx.Err() == nil {
			c.logger.Warn("cannot make up for a slow clock", "peer", r.from.Short(), "error", err)
		}
	}
	for _, s := range r.Relayed {
		if h := c.line(s.ID); h != nil && s.Portable() {
			c.pass(h, s, r.from)
			// A guest cannot leave its receipt with others for a sender that is away, so its host does.
			if r.guest && h.Sender != c.ledger.Team().Key() && c.outboxes[h.Sender] == nil {
				for _, peer := range c.helpers(h, h.Sender) {
					c.outboxes[peer].putReceipt(s, false)
				}
			}
		}
	}
	if s := r.Spare; s != nil && s.Node == r.from && s.Portable() {
		if h := c.line(s.ID); h != nil && c.outboxes[h.Sender] != nil {
			c.outboxes[h.Sender].putReceipt(*s, false)
		}
	}
	out := c.outboxes[r.from]
	if out == nil {
		return
	}
	if r.twin {
		out.putTwin()
	}
	if r.late { // With this machine's clock in hand, the peer makes up for it.
		out.putPresence(c.snapshot)
	}
	for _, id := range r.Ask {
		if h := c.line(id); h != nil && !h.LocalOnly && h.ForThisMachine {
			c.watch(h, r.from)
			t, receipt := c.track(h), local().Receipt(h)
			if t.quiet {
				t.note(receipt)
			}
			out.putReceipt(c.sign(t, receipt), true)
		}
	}
	for _, s := range r.Seek {
		c.serve(s, r.from)
	}
}

func (c *Reporter) watch(h *line.Held, peer membership.Key) {
	if !slices.Contains(c.watchers[h.ID], peer) {
		c.watchers[h.ID] = append(c.watchers[h.ID], peer)
	}
}

// pass hands a receipt to its line's sender and to whoever else wants it, but not back to where it came from.
func (c *Reporter) pass(h *line.Held, s peers.Signed, from membership.Key) {
	own := s.Node == c.ledger.Team().Key()
	for peer, out := range c.outboxes {
		// A machine that is connected to the sender has told it already.
		forSender := peer == h.Sender && (own || !c.Peers.Get(s.Node).Connected || !c.Peers.Get(s.Node).Reaches(peer))
		if peer != from && peer != s.Node && (forSender || slices.Contains(c.watchers[h.ID], peer)) {
			out.putReceipt(s, own)
		}
	}
}

// deposit leaves this machine's receipt with a few members, who hand it to the
// sender or keep it for when that is back.
func (c *Reporter) deposit(h *line.Held, s peers.Signed) {
	for _, peer := range c.helpers(h, h.Sender) {
		c.outboxes[peer].putReceipt(s, true)
	}
}

// sendSpare sends this machine's receipt a second way, through another member. That takes half
// a round trip more, where a transport takes one and a half to make up for a lost packet.
func (c *Reporter) sendSpare(h *line.Held, s peers.Signed) {
	if helpers := c.helpers(h, h.Sender); len(helpers) > 0 && c.asGuest == nil {
		out := c.outboxes[helpers[0]]
		time.AfterFunc(spareWait, func() { out.putSpare(s) })
	}
}

// serve answers a search: it asks the members that it is connected to, and gives what it holds of the rest.
func (c *Reporter) serve(s search, from membership.Key) {
	h := c.line(s.ID)
	if h == nil {
		return
	}
	c.watch(h, from)
	var further []membership.Key
	for _, node := range c.addressees(h) {
		if !slices.Contains(s.Nodes, node) {
			continue
		}
		if out := c.outboxes[node]; out != nil {
			out.putAsk([]string{h.ID})
			continue
		}
		if held, ok := c.Receipts.Get(h.ID, node); ok && held.Portable() {
			c.outboxes[from].putReceipt(held, false)
		}
		further = append(further, node)
	}
	if further = c.seekGuests(h, further, min(s.Hops, maxHops)); s.Hops <= 0 || len(further) == 0 {
		return
	}
	for _, peer := range c.helpers(h, further...) {
		if peer != from {
			c.outboxes[peer].putSearch(search{h.ID, further, min(s.Hops, maxHops) - 1})
		}
	}
}

// seek asks a few members for the receipts of some others.
func (c *Reporter) seek(h *line.Held, nodes []membership.Key) {
	if nodes = c.seekGuests(h, nodes, maxHops); len(nodes) == 0 {
		return
	}
	for _, peer := range c.helpers(h, nodes...) {
		c.outboxes[peer].putSearch(search{h.ID, nodes, maxHops})
	}
}

// helpers picks the peers that are best placed to reach some members. They are
// much the same for one line on every machine, so that a search meets a deposit.
func (c *Reporter) helpers(h *line.Held, nodes ...membership.Key) (peers []membership.Key) {
	rank := map[membership.Key]int{}
	for key := range c.outboxes {
		peer := c.Peers.Get(key)
		if slices.Contains(nodes, key) {
			continue
		}
		peers, rank[key] = append(peers, key), int(key[0]^h.Hash[0])
		if key == h.Sender || slices.ContainsFunc(nodes, peer.Reaches) {
			rank[key] -= 256
		}
	}
	slices.SortFunc(peers, func(a, b membership.Key) int { return rank[a] - rank[b] })
	return peers[:min(len(peers), maxHelpers)]
}

// addressees returns the other members and the guests that a line went to.
func (c *Reporter) addressees(h *line.Held) (nodes []membership.Key) {
	for _, m := range c.ledger.Membership().Peers() {
		nodes = append(nodes, m.Key)
	}
	return slices.DeleteFunc(append(nodes, c.Peers.Guests()...), func(node membership.Key) bool { return !c.addressedTo(h, node) })
}

// away returns those of them that are not connected, and whose last word on the line is yet to come.
func (c *Reporter) away(h *line.Held) []membership.Key {
	return slices.DeleteFunc(c.addressees(h), func(node membership.Key) bool {
		r, _ := c.Receipts.Brief(h.ID, node)
		return c.outboxes[node] != nil || r.Settled
	})
}

// fetch asks for every machine's receipt for another member's line.
func (c *Reporter) fetch(h *line.Held) {
	for _, node := range c.addressees(h) {
		if out := c.outboxes[node]; out != nil {
			out.putAsk([]string{h.ID})
		}
	}
	c.seek(h, c.away(h))
}
