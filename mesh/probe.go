package mesh

import (
	"math/rand/v2"
	"time"

	"meshd/membership"
)

// Probe checks the connection to a member that should have answered by now. A
// live one catches up, a dead one is dropped, and a missing one is dialled.
// Probe does not block.
func (m *Mesh) Probe(peer membership.Key) {
	if l := m.link(peer); l != nil {
		l.probe()
		l.behind.raise()
	} else if m.isMember(peer) {
		m.dialNow(peer)
	}
}

// probe drops l unless the peer is heard from in time. The transports would
// take up to 40 s to notice.
func (l *link) probe() {
	if !l.usable() || l.probing.Swap(true) {
		return
	}
	l.m.tasks.Go(func() {
		defer l.probing.Store(false)
		select {
		case <-l.answered: // from before the question
		default:
		}
		l.out.add(frame{kind: kindPing})
		// Waiting in steps keeps a stall of this process from counting against the peer.
		const steps = 8
		start, patience := time.Now(), l.m.patience()
		for step := range steps {
			select {
			case <-l.answered:
				l.m.host.lag.saw(time.Since(start))
				return
			case <-l.ctx.Done():
				return
			case <-time.After(patience / steps):
			}
			if step == 1 {
				l.m.sweep()
			}
		}
		l.m.log.Info("dropping a connection that does not answer", "peer", l.key.Short(), "after", patience)
		l.cancel()
	})
}

// patience grows with the size of the mesh and with its lag.
func (m *Mesh) patience() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(maxPatience, minPatience+time.Duration(len(m.links))*patiencePerLink+m.host.lag.times(4))
}

// sweep probes every link: what silences one has often silenced others.
func (m *Mesh) sweep() {
	patience := m.patience()
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.swept) < 2*patience {
		return
	}
	m.swept = time.Now()
	for _, l := range m.links {
		l.probe()
	}
}

// keepTime does all that is periodic. Its cost does not grow with the mesh:
// one ping a heartbeat, and two catch-ups a round.
func (m *Mesh) keepTime() {
	beat, round := time.NewTicker(heartbeat), time.NewTicker(m.cfg.Round)
	defer beat.Stop()
	defer round.Stop()
	defer m.lan.stop()
	m.refreshLAN(true)
	turn, last, located := rand.IntN(membership.MaxMembers), time.Now(), time.Now()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-round.C:
			m.catchUpWithSome()
			m.gossip.dropDeaf()
			m.rosterWake.raise()
		case <-beat.C:
			// The wall clock, unlike the monotonic one, runs while a laptop sleeps.
			now := time.Now().Round(0)
			slept := now.Sub(last) > 5*heartbeat
			last, turn = now, turn+1
			m.host.lag.fade()
			if slept || time.Since(located) > addressRefresh {
				located = time.Now()
				m.checkWhereabouts(slept)
			}
			links := m.usableLinks()
			if len(links) > 0 {
				links[turn%len(links)].probe()
			}
			// Among many, the others' pings and catch-ups test this node's links too.
			beat.Reset(heartbeat * time.Duration(1+min(len(links)/crowd, 1)))
			if err := m.book.save(m.cfg.Addresses); err != nil {
				m.log.Debug("will try again", "err", err)
			}
		}
	}
}

// checkWhereabouts starts afresh if the machine has slept or changed networks.
func (m *Mesh) checkWhereabouts(slept bool) {
	moved, err := m.refreshRecord()
	if err != nil {
		m.log.Warn("cannot announce new addresses", "err", err)
	}
	if moved {
		if err := m.gossip.publish(m.ctx, frame{kindRecord, m.book.get(m.self).raw}); err != nil {
			m.log.Debug("left to catch-up", "err", err)
		}
	}
	if moved || slept {
		m.host.lag.reset()
		m.sweep()
		m.dialAll()
	}
	m.refreshLAN(moved || slept)
}
