package reporter

import (
	"slices"
	"time"

	"meshd/steer"
)

const (
	// After dozeTime without news, the process table is read only once in dozeStep.
	// On a laptop that is most of what an idle daemon does.
	dozeTime = 90 * time.Second
	dozeStep = 30 * time.Second
)

// worthLooking reports whether to look at the sessions. A round does so unless
// the machine has long been idle, with nothing in force that a receipt speaks for.
func (c *Reporter) worthLooking(e events, now time.Time) bool {
	if e.sessions || len(e.lines) > 0 || c.lastNews.IsZero() {
		c.lastNews = now
	}
	if e.sessions || !e.round {
		return e.sessions
	}
	if now.Sub(c.lastNews) < dozeTime || now.Sub(c.looked) >= dozeStep {
		return true
	}
	local := c.ledger.Local(nil)
	return slices.ContainsFunc(local.Enforced, func(m *steer.Message) bool {
		open := m.Standing() || m.Blocks() && slices.Contains(local.Pauses(), m)
		return open && steer.Force(m, local.Pauses(), nil, local.Now).InForce()
	})
}
