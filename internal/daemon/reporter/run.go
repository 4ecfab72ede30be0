package reporter

import (
	"context"
	"slices"
	"sync"
	"time"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/membership"
)

// tracked is another machine's line whose receipt may still change.
type tracked struct {
	held *line.Held
	sent status.Receipt
}

// Run keeps the others informed until ctx ends.
func (c *Reporter) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, h := range c.ledger.Lines() {
		c.track(h)
	}
	c.readSessions()
	c.snapshot = c.ledger.Local(c.sessions).Presence()
	timer := time.NewTimer(0)
	defer timer.Stop()
	var reviewed time.Time
	review := true // every open receipt, and the presence
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.kick:
		case <-timer.C:
		}
		c.mu.Lock()
		e := c.pending
		c.pending = events{}
		c.mu.Unlock()

		now := time.Now()
		// A line can come before the watch has reported a session that it covers.
		if e.sessions || slices.ContainsFunc(e.lines, c.answers) || c.anyParked() {
			c.readSessions()
		}
		if e.sessions || len(e.lines) > 0 {
			c.announce()
		}
		local := c.ledger.Local(c.sessions)
		for peer, up := range e.links {
			c.relink(ctx, &senders, peer, up)
		}
		for _, h := range e.lines {
			review = review || h.Kind.Steers()
			c.take(h, local, now)
		}
		for id, peer := range e.asked {
			if h := c.line(id); h != nil && h.ForThisMachine && c.outboxes[peer] != nil {
				c.outboxes[peer].putReceipt(local.Receipt(h))
			}
		}

		wake := c.chase(now)
		if review = review || e.sessions || c.anyParked(); review && now.Sub(reviewed) >= settleStep {
			reviewed = now
			for _, t := range c.open {
				c.answer(t, local)
			}
			review = c.present(local, now)
		}
		if review {
			wake = min(wake, settleStep)
		}
		if c.anyParked() {
			wake = min(wake, presenceStep) // A killed hook changes no file.
		}
		timer.Reset(wake)
	}
}

func (c *Reporter) readSessions() {
	sessions, err := c.table.Read(c.ledger.Config().PrivatePaths)
	if err != nil {
		c.logger.Warn("cannot read the sessions", "error", err)
	}
	c.sessions = sessions
}

func (c *Reporter) anyParked() bool {
	return slices.ContainsFunc(c.sessions, func(r *session.Record) bool { return r.Parked })
}

// answers reports whether this machine owes another a receipt for the line.
func (c *Reporter) answers(h *line.Held) bool {
	return h.ForThisMachine && h.Sender != c.ledger.Team().Key()
}

func (c *Reporter) track(h *line.Held) *tracked {
	if !c.answers(h) {
		return nil
	}
	if c.open[h.ID] == nil {
		c.open[h.ID] = &tracked{}
	}
	c.open[h.ID].held = h
	return c.open[h.ID]
}

// take answers another machine's line at once, and awaits the answers to one of this one's.
func (c *Reporter) take(h *line.Held, local *status.Local, now time.Time) {
	if t := c.track(h); t != nil {
		c.answer(t, local)
	} else if h.New && !h.LocalOnly && h.Sender == c.ledger.Team().Key() {
		c.await(h, now)
	}
}

// answer sends a line's receipt if it has changed. A sender that is away asks when it is back.
func (c *Reporter) answer(t *tracked, local *status.Local) {
	r := local.Receipt(t.held)
	if r.State == admission.Deferred && t.sent.State == admission.Deferred {
		r = t.sent
	}
	if out := c.outboxes[t.held.Sender]; out != nil && !r.Equal(t.sent) {
		out.putReceipt(r)
	}
	t.sent = r
	if r.Settled || c.ledger.Line(t.held.Hash) == nil {
		delete(c.open, t.held.ID)
	}
}

// present tells the others of a change here, and reports whether one has to wait.
func (c *Reporter) present(local *status.Local, now time.Time) (waiting bool) {
	snapshot := local.Presence()
	news, life := snapshot.Differs(c.snapshot)
	if since := now.Sub(c.told); news && since >= presenceStep || life && since >= lifeStep {
		c.snapshot, c.told = snapshot, now
		for _, out := range c.outboxes {
			out.putPresence(snapshot)
		}
		return false
	}
	return news
}

// relink greets a peer that has come with this machine's presence, and asks it
// about the lines that are not settled there.
func (c *Reporter) relink(ctx context.Context, senders *sync.WaitGroup, peer membership.Key, up bool) {
	if !up {
		if out := c.outboxes[peer]; out != nil {
			out.stop()
			delete(c.outboxes, peer)
		}
		return
	}
	var ask []string
	self, now := c.ledger.Team().Key(), c.ledger.Now().UnixMilli()
	for _, h := range c.ledger.Lines() {
		if h.Sender != self || !addressedTo(h, peer) {
			continue
		}
		// A change of settings or of the roster can reverse a refusal.
		if r, _ := c.Receipts.Get(h.ID, peer); !r.Settled || r.State == admission.Refused && now < h.Expires() {
			ask = append(ask, h.ID)
		}
	}
	out := c.outboxFor(ctx, senders, peer)
	out.putAsk(ask)
	out.putPresence(c.snapshot)
}
