package mesh

import (
	"sync/atomic"
	"time"

	"meshd/internal/beat"
)

// keepTime does all that is periodic. Its cost does not grow with the mesh:
// at most two pings a tick, and two catch-ups a round.
func (m *Mesh) keepTime() {
	step := min(tick, m.cfg.Round)
	defer m.lan.stop()
	m.refreshLAN(true)
	// Reading the interfaces at each tick would be a third of an idle node's wake-ups.
	var unwatched atomic.Bool
	changed := newSignal()
	m.tasks.Go(func() {
		m.cfg.system.watchAddresses(m.ctx, changed.raise)
		unwatched.Store(true)
	})
	// The wall clock, unlike the monotonic one, runs while a laptop sleeps.
	last, round := time.Now().Round(0), time.Now()
	next := time.After(beat.Until(round, step))
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-changed:
			m.checkWhereabouts(m.host.place.look(), false)
			continue
		case <-next:
		}
		now := time.Now()
		next = time.After(beat.Until(now, step))
		if gap := now.Round(0).Sub(last); gap.Abs() > tick-step/2 {
			last = now.Round(0)
			m.host.lag.fade()
			m.checkWhereabouts(unwatched.Load() && m.host.place.look(), gap > sleepGap)
			m.tend(now)
			m.saveBook()
		}
		if late := now.Sub(round) - m.cfg.Round; late > -step/2 {
			round = now.Add(-min(late, step))
			m.catchUpWithSome()
			m.gossip.dropDeaf()
			if m.cfg.Members.Roster() != m.followed.Load() {
				m.rosterWake.raise()
			}
		}
	}
}

// checkWhereabouts starts afresh if the machine has slept or changed networks.
func (m *Mesh) checkWhereabouts(moved, slept bool) {
	// An address can be there a while before it can be bound.
	if len(*m.awaited.Load()) > 0 {
		m.listenLate()
	}
	m.republish()
	if moved || slept {
		m.host.lag.reset()
		for _, l := range m.usableLinks() {
			l.probeWithin(hurriedPatience + time.Duration(l.rtt.Load()))
		}
		m.dialAll(everything, true)
	}
	m.refreshLAN(moved || slept)
}

// republish tells the members if this node's record has changed.
func (m *Mesh) republish() {
	changed, err := m.refreshRecord()
	if err != nil {
		m.log.Warn("cannot announce new addresses", "err", err)
	}
	if changed {
		if err := m.gossip.publish(m.ctx, frame{kindRecord, m.book.get(m.self).raw}); err != nil {
			m.log.Debug("left to catch-up", "err", err)
		}
	}
}
