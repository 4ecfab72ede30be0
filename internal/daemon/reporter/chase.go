package reporter

import (
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/membership"
)

// deadlines has lines in the order in which their answers fall overdue.
type deadlines []deadline

type deadline struct {
	held *line.Held
	by   time.Time
}

// await sets the times at which to chase the answers to one of this machine's lines.
func (c *Reporter) await(h *line.Held, now time.Time) {
	c.toAsk = append(c.toAsk, deadline{h, now.Add(askWait)})
	if !h.Kind.Steers() {
		return
	}
	// Those that are not connected are dialled now; the rest get time to answer.
	if len(c.toProbe) == 0 {
		c.reconsider(now)
	}
	c.toProbe = append(c.toProbe, deadline{h, now.Add(answerWait)})
}

// chase acts on the answers that are overdue, and returns the time until the next is.
func (c *Reporter) chase(now time.Time) time.Duration {
	for peer := range c.overdue(&c.toProbe, now) {
		c.network.Probe(peer)
	}
	// A line that came through a third machine while the link was being made
	// was too early for its receipt, and too late for the greeting's question.
	for peer, ids := range c.overdue(&c.toAsk, now) {
		if out := c.outboxes[peer]; out != nil {
			out.putAsk(ids)
		}
	}
	return min(c.toProbe.next(now), c.toAsk.next(now), c.pursue(now))
}

// overdue takes out the lines whose time has come, and returns their ids by the members that have not answered.
func (c *Reporter) overdue(d *deadlines, now time.Time) map[membership.Key][]string {
	ids := map[membership.Key][]string{}
	for ; d.next(now) <= 0; *d = (*d)[1:] {
		h := (*d)[0].held
		silent := c.silent(h)
		for _, peer := range silent {
			ids[peer] = append(ids[peer], h.ID)
		}
		// A link that looks alive may be dead, so those that are connected are sought too.
		c.seek(h, silent)
	}
	return ids
}

func (d deadlines) next(now time.Time) time.Duration {
	if len(d) == 0 {
		return time.Hour
	}
	return d[0].by.Sub(now)
}

// silent returns the members that a line is addressed to and that have not answered.
func (c *Reporter) silent(h *line.Held) []membership.Key {
	return slices.DeleteFunc(c.addressees(h), func(node membership.Key) bool {
		_, answered := c.Receipts.Brief(h.ID, node)
		return answered || !c.Peers.Get(node).Awaited(h)
	})
}

const (
	// pursueStep is the time between two probes of a member that lacks a steer.
	pursueStep = 4 * time.Second
	// fresh is how long a steer is worth pursuing whatever has become of it.
	fresh = 2 * time.Minute
)

// pursue keeps the network dialling the members that lack a steer, and returns the time until it must again.
func (c *Reporter) pursue(now time.Time) time.Duration {
	if c.pursued.IsZero() {
		return time.Hour
	}
	if wait := c.pursued.Add(pursueStep).Sub(now); wait > 0 {
		return wait
	}
	lacking := c.lacking()
	for _, peer := range lacking {
		c.network.Probe(peer)
	}
	c.pursued = now
	if len(lacking) == 0 {
		c.pursued = time.Time{}
	}
	return pursueStep
}

// reconsider has pursue look at the given time, after a steer or a link has come or gone.
func (c *Reporter) reconsider(at time.Time) { c.pursued = at.Add(-pursueStep) }

// lacking returns the absent members that are owed a steer: one of this
// machine's, or one whose sender is absent too and cannot pursue them.
func (c *Reporter) lacking() []membership.Key {
	absent := slices.DeleteFunc(c.ledger.Membership().Peers(), func(m membership.Entry) bool { return c.outboxes[m.Key] != nil })
	if len(absent) == 0 {
		return nil
	}
	s := c.ledger.Snapshot(nil)
	var lacking []membership.Key
	for _, m := range absent {
		heard := c.Peers.Get(m.Key).Seen
		// braked is set once there is a line that may still be holding it back.
		var braked bool
		for _, h := range s.Steers {
			if !h.Kind.Steers() || !h.Counts() || !c.addressedTo(h, m.Key) || h.Expired(s.Now) {
				continue
			}
			own, brakes := h.Sender == s.Self, h.Blocks()
			if _, answered := c.Receipts.Brief(h.ID, m.Key); answered || !own && heard >= h.MS || h.Sender == m.Key {
				braked = braked || brakes
				continue
			}
			matters := own && s.Now.Sub(time.UnixMilli(h.MS)) < fresh || braked && h.Kind.Traits().Ends || brakes && s.Lasts(h)
			if matters && (own || c.outboxes[h.Sender] == nil) {
				lacking = append(lacking, m.Key)
				break
			}
		}
	}
	return lacking
}
