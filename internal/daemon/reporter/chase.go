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
		for _, peer := range c.silent(h) {
			if c.outboxes[peer] == nil {
				c.network.Probe(peer)
			}
		}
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
	return min(c.toProbe.next(now), c.toAsk.next(now))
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
		_, answered := c.Receipts.Get(h.ID, node)
		return answered
	})
}
