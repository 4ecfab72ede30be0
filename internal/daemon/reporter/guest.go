package reporter

import (
	"context"
	"sync/atomic"

	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// guestState is what a guest's reporter has besides a member's.
type guestState struct {
	card peers.CardText
	// lines commits what a member has sent, and is told whether that completes what it held.
	lines func(raws [][]byte, caughtUp bool)
	gone  atomic.Bool
}

// Visit makes this the reporter of a guest. It comes before Run.
func (c *Reporter) Visit(pass membership.Pass, lines func(raws [][]byte, caughtUp bool)) {
	self := c.ledger.Team().Key()
	c.asGuest = &guestState{card: peers.CardText{Guest: self, Pass: membership.KeyOf(pass.Key), Visa: pass.Visa(self), Started: c.ledger.Now().UnixMilli()}, lines: lines}
}

// Depart tells a guest's members that it has ended.
func (c *Reporter) Depart(ctx context.Context) {
	c.asGuest.gone.Store(true)
	for key, peer := range c.Peers.All(c.ledger.Now(), true) {
		if peer.Connected {
			_ = c.network.Tell(ctx, key, c.stamped(note{Presence: &status.Presence{}}).encode()) // If not, it is forgotten later.
		}
	}
}

// stamped returns a note as it goes out, in which a guest's presence is a card.
func (c *Reporter) stamped(n note) note {
	if n.Presence == nil {
		return n
	}
	n.Presence.Clock, n.Presence.Run, n.Presence.Serial = c.ledger.Now().UnixMilli(), c.run, c.serial.Add(1)
	if c.asGuest != nil {
		card := c.asGuest.card
		card.Presence, card.Gone = *n.Presence, c.asGuest.gone.Load()
		n.Presence, n.Card = nil, card.Sign(c.ledger.Team().Private())
	}
	return n
}

// cameAfter reports whether this is a guest that came well after a line. It answers such a line only when asked.
func (c *Reporter) cameAfter(h *line.Held) bool {
	return c.asGuest != nil && h.MS+h.Lag+steer.Skew.Milliseconds() < c.asGuest.card.Started
}
