package reporter

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
)

// noteBytes bounds the lines, or the cards, in one note.
const noteBytes = 256 << 10

// Guests is the reporter as the mesh's guests see it.
type Guests struct{ C *Reporter }

// Connected reports that a guest has shown its visa.
func (g Guests) Connected(guest membership.Key) {
	g.C.record(func(e *events) { e.visits = append(e.visits, visit{guest, true}) })
}

// Disconnected reports that its connection has ended.
func (g Guests) Disconnected(guest membership.Key) {
	g.C.Peers.Unvouched(guest, g.C.ledger.Now())
	g.C.record(func(e *events) { e.visits = append(e.visits, visit{guest, false}) })
	g.C.announce()
}

// Note takes a guest's own card, receipts, requests and history. Whatever else it says is ignored.
func (g Guests) Note(guest membership.Key, body []byte) {
	var n note
	if json.Unmarshal(body, &n) != nil {
		return
	}
	if n.Requests != nil && n.Requests.From == guest {
		g.C.takeParcel(*n.Requests)
		return
	}
	if n.History != nil {
		if visit := g.C.Peers.Get(guest).Guest; visit != nil && g.C.GuestHistory != nil {
			g.C.GuestHistory(visit.Name, n.History.Events)
		}
		return
	}
	own := note{Receipts: n.Receipts}
	if n.Card != nil {
		own.Guests = []peers.Vouch{{Guest: guest, Card: n.Card}}
	}
	g.C.take(received{note: own, from: guest, guest: true})
}

// A visit is a guest's coming or going.
type visit struct {
	guest membership.Key
	up    bool
}

// vouched files what a peer says of guests, and returns those to which that is a new way.
func (c *Reporter) vouched(r received) (reached []membership.Key) {
	for _, v := range r.Guests {
		if c.Peers.Vouched(r.from, v, c.ledger.Shared(), c.ledger.Now()) {
			reached = append(reached, v.Guest)
		}
	}
	return reached
}

// host serves the guests that are connected here, and tells the members of all.
func (c *Reporter) host(ctx context.Context, senders *sync.WaitGroup, e events) {
	for _, v := range e.visits {
		if out := c.visitors[v.guest]; out != nil {
			out.stop()
			delete(c.visitors, v.guest)
		}
		if v.up {
			c.visitors[v.guest] = c.newOutbox(ctx, senders, v.guest)
			// A guest learns this machine's clock, and nothing of its sessions.
			c.visitors[v.guest].putPresence(status.Presence{Version: c.snapshot.Version})
		}
	}
	for guest, out := range c.visitors {
		// Its card says which lines are for it. So the team has heard of it before it runs anything.
		if peer := c.Peers.Get(guest); peer.Guest != nil && !out.briefed {
			out.briefed = true
			out.putLines(c.linesFor(c.ledger.Lines(), guest, peer), true)
		} else if out.briefed && len(e.lines) > 0 {
			out.putLines(c.linesFor(e.lines, guest, peer), false)
		}
	}
	news := len(e.visits) > 0 || len(e.links) > 0 || e.round
	for _, r := range e.notes {
		news = news || r.vouches || r.Presence != nil
		c.greet(r.reached)
	}
	for peer, out := range c.outboxes {
		if news && !c.ledger.Membership().Visiting() {
			out.putVouches(c.Peers.Vouches(peer, out.told))
		}
	}
}

func (c *Reporter) linesFor(lines []*line.Held, guest membership.Key, peer status.Peer) (raws [][]byte) {
	for _, h := range lines {
		if !h.LocalOnly && peer.Addressed(h, guest) {
			raws = append(raws, h.Raw)
		}
	}
	return raws
}

// greet asks some guests for the receipts that may have been lost on another way.
func (c *Reporter) greet(guests []membership.Key) {
	if len(guests) == 0 {
		return
	}
	now := c.ledger.Now()
	for _, h := range c.ledger.Lines() {
		if c.wants(h) && !h.Expired(now) {
			c.seekGuests(h, slices.DeleteFunc(slices.Clone(guests), func(guest membership.Key) bool {
				peer := c.Peers.Get(guest)
				return peer.Guest == nil || !peer.Addressed(h, guest) || !h.Blocks() && !peer.Awaited(h)
			}), maxHops)
		}
	}
}

// seekGuests asks for the receipts of those of some nodes that are guests, each by its own ways, and returns the others.
func (c *Reporter) seekGuests(h *line.Held, nodes []membership.Key, hops int) (members []membership.Key) {
	for _, node := range nodes {
		if out := c.visitors[node]; out != nil {
			out.putAsk([]string{h.ID})
		} else if c.Peers.Get(node).Guest == nil {
			members = append(members, node)
			continue
		}
		for _, way := range c.Peers.Ways(node) {
			if out := c.outboxes[way]; out != nil && hops > 0 && c.visitors[node] == nil {
				out.putSearch(search{h.ID, []membership.Key{node}, hops - 1})
			}
		}
	}
	return members
}
