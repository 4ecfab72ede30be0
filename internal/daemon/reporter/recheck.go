package reporter

import (
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// recheckStep is how often the links are checked while a stop is in force.
const recheckStep = time.Second

// A recheck keeps the receipts for the pauses and standing vetoes in force from outliving what they say.
type recheck struct {
	// lines are the latest of those, and stopped is set if any is a stop.
	lines   []*line.Held
	stopped bool
	// pauses are those of the lines that hold sessions. The reporter's mutex guards them.
	pauses []*line.Held
	// found is when they were, and due is set if a steer has come since.
	found time.Time
	due   bool
	// checked is when the links last were.
	checked time.Time
	// away has the members that were out of reach then.
	away map[membership.Key]bool
}

// recheckReceipts notices the machines that go out of reach or come back, and returns the time until it has to look again.
func (c *Reporter) recheckReceipts(e events, now time.Time) time.Duration {
	v := &c.recheck
	// Finding the lines is left until a steer's receipts are out, and a burst of steers is over.
	if slices.ContainsFunc(e.lines, func(h *line.Held) bool { return h.Kind.Steers() }) && !v.due {
		v.due, v.found = true, now
	}
	if v.found.IsZero() || v.due && now.Sub(v.found) >= recheckStep || e.round && len(v.lines) > 0 {
		c.findLasting(now)
	}
	timely := v.stopped && now.Sub(v.checked) >= recheckStep
	if timely {
		v.checked = now
		c.network.Check()
	}
	told := slices.ContainsFunc(e.notes, func(r received) bool { return r.Presence != nil })
	if len(v.lines) > 0 && (e.round || timely || told && len(c.outboxes) < len(c.ledger.Membership().Peers())) {
		c.renewStale(now, e.round || timely)
	}
	if v.stopped || v.due {
		return recheckStep
	}
	return time.Hour
}

func (c *Reporter) findLasting(now time.Time) {
	v, s := &c.recheck, c.ledger.Snapshot(nil)
	v.lines, v.stopped, v.due, v.found = nil, false, false, now
	for _, h := range slices.Backward(s.Steers) {
		wanted := h.Stops() != steer.Leave && !v.stopped || len(v.lines) < latest && h.Blocks()
		if wanted && !h.LocalOnly && h.Counts() && s.Lasts(h) {
			v.lines, v.stopped = append(v.lines, h), v.stopped || h.Stops() != steer.Leave
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	v.pauses = slices.DeleteFunc(slices.Clone(v.lines), func(h *line.Held) bool { return !h.Kind.Traits().Holds })
}

// renewStale outdates the receipts of the machines that no member reaches any more, and may ask for those of the ones that are back.
func (c *Reporter) renewStale(now time.Time, ask bool) {
	away := map[membership.Key]bool{}
	for key, peer := range c.Peers.All(now, true) {
		if away[key] = !peer.Connected && !peer.Indirect; away[key] && !c.recheck.away[key] {
			c.Receipts.Outdate(key)
		}
	}
	c.recheck.away = away
	for _, h := range c.recheck.lines {
		if !ask || !c.wants(h) {
			continue
		}
		// One that is connected was asked when it came.
		c.seek(h, slices.DeleteFunc(c.away(h), func(node membership.Key) bool {
			r, _ := c.Receipts.Brief(h.ID, node)
			return !r.Stale || away[node]
		}))
	}
}
