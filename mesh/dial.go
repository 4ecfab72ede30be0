package mesh

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// reschedule changes when a member is dialled.
func (m *Mesh) reschedule(key membership.Key, change func(*contact)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(m.contact(key))
	m.dialWake.raise()
}

func (m *Mesh) dialNow(key membership.Key) {
	m.reschedule(key, func(c *contact) { c.due, c.dueAt = c.tried.Add(firstRedial), everything })
}

// dialSoon leaves a member with new addresses a moment to dial first. If both
// have only just heard of each other, one waits longer.
func (m *Mesh) dialSoon(key membership.Key) {
	wait := 2 * firstRedial
	if !m.leads(key) {
		wait = steadyRedial + m.host.lag.times(8*dialTrips)
	}
	m.reschedule(key, func(c *contact) {
		now := time.Now()
		c.seen, c.hope, c.due = now, now, now.Add(jitter(wait))
		c.failures, c.moved, c.linked = 0, true, m.links[key] != nil
	})
}

func (m *Mesh) refusedBy(key membership.Key) {
	m.reschedule(key, func(c *contact) { c.due = time.Now().Add(jitter(refusedRedial)) })
}

// dialAll dials every absent member once. After a move there is new hope for them all.
func (m *Mesh) dialAll(how effort, moved bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.contacts {
		c.due, c.dueAt = time.Now().Add(jitter(firstRedial/2)), max(c.dueAt, how)
		if moved {
			c.hope, c.failures, c.moved = time.Now(), 0, true
		}
	}
	m.dialWake.raise()
}

// redial keeps the mesh whole. libp2p reconnects to nobody by itself.
func (m *Mesh) redial() {
	var roster *membership.Roster
	var wanted []membership.Key
	for {
		if r := m.cfg.Members.Roster(); r != roster {
			roster, wanted = r, m.wanted(r)
		}
		select {
		case <-m.ctx.Done():
			return
		case <-time.After(m.dialDue(wanted)):
		case <-m.dialWake:
			// A pass looks at every member, so a crowd of wakes shares one.
			if len(wanted) > crowd {
				sleep(m.ctx, 20*time.Millisecond)
			}
		}
	}
}

// wanted lists whom to dial. A node that is out itself also calls on former
// members: after a thief revoked everyone, one of them brings the recovery.
func (m *Mesh) wanted(roster *membership.Roster) []membership.Key {
	var keys []membership.Key
	for _, e := range roster.Members() {
		keys = append(keys, e.Key)
	}
	if !isMember(roster, m.self) {
		for _, r := range m.book.all() {
			if roster.Revoked(r.key) {
				keys = append(keys, r.key)
			}
		}
	}
	return slices.DeleteFunc(keys, func(k membership.Key) bool { return k == m.self })
}

// dialDue starts the dials that are due, and returns the time until the next.
func (m *Mesh) dialDue(wanted []membership.Key) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	now, wait := time.Now(), slowestRedial
	consider := func(c *contact, at time.Time, how effort, upgrade bool) {
		switch {
		case c.busy():
		case at.After(now):
			wait = min(wait, at.Sub(now))
		default:
			c.dials++
			c.moved, c.due, c.dueAt = false, time.Time{}, knock
			m.tasks.Go(func() { m.dial(c, how, upgrade, dialTimeout(len(wanted))) })
		}
	}
	var absent []*contact
	for _, key := range wanted {
		c := m.contact(key)
		if l := m.links[key]; l != nil && l.relayed {
			consider(c, c.nextUpgrade(l.conn.Stat().Opened), everything, true)
		} else if l == nil && !m.book.get(key).left {
			absent = append(absent, c)
		}
	}
	slices.SortFunc(absent, func(a, b *contact) int { return b.seen.Compare(a.seen) })
	lifeline := m.lifeline(absent, now)
	for i, c := range absent {
		at, how := c.next(now, i+1, c == lifeline)
		consider(c, at, how, false)
	}
	return wait
}

// lifeline returns the absent member to keep knocking for, if any. A sender
// cannot dial a node behind a NAT, so once a partition heals it is for that node
// to find its way back. It must be called with m.mu held.
func (m *Mesh) lifeline(absent []*contact, now time.Time) *contact {
	var relayed, hidden bool
	for _, l := range m.links {
		relayed, hidden = relayed || l.reserved.Load(), hidden || l.translated.Load()
	}
	if relayed {
		return nil
	}
	known := slices.DeleteFunc(slices.Clone(absent), func(c *contact) bool {
		return len(c.likely(m.book.get(c.key).addrs, knock, now)) == 0
	})
	candidates := slices.DeleteFunc(slices.Clone(known), func(c *contact) bool { return !m.book.get(c.key).relay })
	if len(candidates) == 0 && (hidden || len(m.links) == 0) {
		if i := slices.IndexFunc(known, func(c *contact) bool { return c.dialled }); i >= 0 {
			return known[i]
		}
		candidates = known
	}
	if len(candidates) == 0 {
		return nil
	}
	// They take turns.
	return candidates[int(now.UnixNano()/int64(knockRedial))%len(candidates)]
}

// dialTimeout allows for a large collective starting all at once.
func dialTimeout(members int) time.Duration {
	return min(handshakeTimeout, minDialTimeout+time.Duration(members)*100*time.Millisecond)
}

func (m *Mesh) dial(c *contact, how effort, upgrade bool, timeout time.Duration) {
	addrs := m.addrsOf(c, how, upgrade)
	release := func() {}
	if len(addrs) > 0 {
		release = m.dialing.take(m.ctx, jitter(time.Minute))
	}
	defer release()
	defer time.AfterFunc(dialSlotTime+m.host.lag.times(2*dialTrips), release).Stop()

	start := time.Now()
	ctx, cancel := context.WithTimeout(m.ctx, timeout)
	defer cancel()
	if upgrade {
		ctx = network.WithForceDirectDial(ctx, "leave the relay")
	}
	if len(addrs) > 0 {
		if conn, err := m.host.dial(ctx, peerID(c.key), addrs); err != nil {
			m.log.Debug("dial failed", "peer", c.key.Short(), "err", err)
		} else if l := m.linkOn(conn); l != nil && await(l.ctx, l.ready) {
			m.host.lag.saw(time.Since(start) / dialTrips)
		}
	}
	if upgrade {
		m.punch(c.key)
	}
	m.reschedule(c.key, func(c *contact) {
		c.began(start.Add(-rand.N(firstRedial/2)), how)
		c.dials--
		c.failures++
	})
}

func (m *Mesh) addrsOf(c *contact, how effort, directOnly bool) []ma.Multiaddr {
	m.mu.Lock()
	addrs := slices.Concat(c.likely(m.book.get(c.key).addrs, how, time.Now()), c.hints)
	m.mu.Unlock()
	if !directOnly && how >= search {
		// Every member reserves on every relay, so no record needs to name them.
		relays := slices.DeleteFunc(m.relays(), func(l *link) bool { return l.key == c.key })
		rand.Shuffle(len(relays), func(i, j int) { relays[i], relays[j] = relays[j], relays[i] })
		for _, relay := range relays[:min(len(relays), relaysPerDial)] {
			addrs = append(addrs, through(relay.conn.RemotePeer()))
		}
	}
	return addrs
}
