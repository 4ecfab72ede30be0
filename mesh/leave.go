package mesh

import (
	"context"
	"slices"
	"time"
)

// Leave tells the members that this node is leaving the collective, and reports
// whether one has heard that before ctx ended. They pass it on. If the node runs
// on for a minute, or starts again with the same key, it takes that back.
func (m *Mesh) Leave(ctx context.Context) (told bool) {
	m.leaving.Store(time.Now().Add(time.Minute).UnixNano())
	m.republish()
	m.dialAll(everything, false)
	return poll(ctx, func() bool {
		sum, links := m.view(m.editIndex()).Sum(), m.usableLinks()
		for _, l := range links {
			l.behind.raise()
		}
		return slices.ContainsFunc(links, func(l *link) bool { return l.agrees(sum) })
	})
}
