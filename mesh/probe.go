package mesh

import (
	"cmp"
	"slices"
	"time"

	"meshd/membership"
)

// Probe checks the connection to a member that should have answered by now. A
// live one catches up, a dead one is dropped, and a missing one is dialled, again
// and again until ten seconds after the last probe. Probe does not block.
func (m *Mesh) Probe(peer membership.Key) {
	if l := m.link(peer); l != nil {
		l.probe()
		l.behind.raise()
	} else if m.isMember(peer) {
		m.reschedule(peer, func(c *contact) { c.seek(time.Now()) })
	}
}

// hear notes a sign of life.
func (l *link) hear() {
	l.heard.Store(time.Now().UnixNano())
	l.answered.raise()
}

func (l *link) lastHeard() time.Time { return time.Unix(0, l.heard.Load()) }

// ping asks for a pong, which times the round trip.
func (l *link) ping() {
	l.pinged.CompareAndSwap(nil, new(time.Now()))
	l.out.add(frame{kind: kindPing})
}

func (l *link) pong() {
	if sent := l.pinged.Swap(nil); sent != nil {
		l.rtt.Store(int64(time.Since(*sent)))
	}
}

// probe drops l unless the peer is heard from in time. The transports would
// take up to 40 s to notice.
func (l *link) probe() { l.probeWithin(0) }

// probeWithin is probe with a given patience, or with zero the usual one.
func (l *link) probeWithin(patience time.Duration) {
	if !l.usable() || l.probing.Swap(true) {
		return
	}
	l.m.tasks.Go(func() {
		defer l.probing.Store(false)
		select {
		case <-l.answered: // from before the question
		default:
		}
		l.ping()
		// Waiting in steps keeps a stall of this process from counting against the peer.
		const steps = 8
		start, patience := time.Now(), cmp.Or(patience, l.m.patience())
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
		l.m.log.Debug("dropping a connection that does not answer", "peer", l.key.Short(), "after", patience)
		l.silent.Store(true)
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

// Check pings the members that have been silent for a few seconds, so that
// [Mesh.Peers] is soon up to date. An idle node does so only twice a minute.
// It also brings the saved addresses up to date.
func (m *Mesh) Check() {
	if !m.tasks.enter() {
		return
	}
	defer m.tasks.leave()
	m.saveBook()
	for _, l := range m.usableLinks() {
		if time.Since(l.lastHeard()) > shortSilence {
			l.probe()
		}
	}
}

// tend pings the links that have been silent for longest, or since a line went out on them.
func (m *Mesh) tend(now time.Time) {
	links := m.usableLinks()
	slices.SortFunc(links, func(a, b *link) int { return a.lastHeard().Compare(b.lastHeard()) })
	pings := 0
	for _, l := range links {
		// One end waits longer, so that the two do not both ask.
		silence := longSilence
		if !m.leads(l.key) {
			silence += 2 * tick
		}
		if l.relayed { // The relay tends both halves.
			silence *= 3
		}
		if pings < pingsPerTick && (now.Sub(l.lastHeard()) > silence || l.heard.Load() < m.published.Load()) {
			pings++
			l.probe()
		}
	}
	// When a NAT forgets this node, only a packet from inside shows that, and mends it.
	links = slices.DeleteFunc(links, func(l *link) bool { return !l.translated.Load() })
	if len(links) > 0 && now.Sub(m.nudged) > shortSilence {
		m.nudged = now
		links[max(0, slices.IndexFunc(links, func(l *link) bool { return l.reserved.Load() }))].out.add(frame{kind: kindNudge})
	}
}
