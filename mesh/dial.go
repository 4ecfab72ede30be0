package mesh

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"meshd/membership"
)

// A contact is what outlasts a member's connections: when to dial it, and the
// budgets that reconnecting must not refill.
type contact struct {
	key membership.Key

	gossipBudget, forwardBudget, noteBudget, catchUpBudget, exchangeBudget *rate.Limiter
	offering                                                               chan struct{} // a place for each call of Log.Offer
	waiting                                                                atomic.Int64  // bytes of gossip behind those

	// Guarded by Mesh.mu.
	seen     time.Time      // when last connected, or else when its record was signed
	tried    time.Time      // when the last dial began, less some jitter
	due      time.Time      // if set, the next dial, whatever the backoff
	failures int            // dials since the last link
	dials    int            // waiting or under way
	moved    bool           // an address has come since the last dial began
	hints    []ma.Multiaddr // from the LAN, unsigned
}

// contact must be called with m.mu held, and only for a present or former member.
func (m *Mesh) contact(key membership.Key) *contact {
	c := m.contacts[key]
	if c == nil {
		c = &contact{
			key:            key,
			gossipBudget:   rate.NewLimiter(gossipRate, gossipBurst),
			forwardBudget:  rate.NewLimiter(forwardRate, forwardBurst),
			noteBudget:     rate.NewLimiter(noteRate, noteBurst),
			catchUpBudget:  rate.NewLimiter(catchUpRate, catchUpBurst),
			exchangeBudget: rate.NewLimiter(exchangesPerSecond, exchangeBurst),
			offering:       make(chan struct{}, maxOffers),
			seen:           time.Unix(0, int64(m.book.get(key).seq)),
		}
		m.contacts[key] = c
	}
	return c
}

// lost schedules the first redial. One end waits, so that the two do not cross.
func (c *contact) lost(now time.Time, worked, first bool) {
	c.seen = now
	if !worked {
		return
	}
	c.failures, c.due = 0, now.Add(jitter(firstRedial/4))
	if !first {
		c.due = now.Add(jitter(2 * firstRedial))
	}
}

// next returns when to dial a member that is the rank'th most recently seen of
// the absent ones. Backing off by rank keeps the likeliest to return at a
// couple of seconds for good, and all the rest to a few dials a second.
func (c *contact) next(rank int) time.Time {
	if !c.due.IsZero() {
		return c.due
	}
	steady := min(slowestRedial, max(steadyRedial, time.Duration(rank)*time.Second))
	return c.tried.Add(min(steady, firstRedial<<min(c.failures, 8)))
}

// busy reports whether the dials under way rule out another. A dial to a stale
// address lasts for seconds, so a new address gets one beside it. It does not
// replace it, or false answers on the LAN could keep any dial from finishing.
func (c *contact) busy() bool { return c.dials > 1 || c.dials == 1 && !c.moved }

// reschedule changes when a member is dialled.
func (m *Mesh) reschedule(key membership.Key, change func(*contact)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(m.contact(key))
	m.dialWake.raise()
}

func (m *Mesh) dialNow(key membership.Key) {
	m.reschedule(key, func(c *contact) { c.due = c.tried.Add(firstRedial) })
}

// dialSoon leaves a member with new addresses a moment to dial first. If both
// have only just heard of each other, one waits longer.
func (m *Mesh) dialSoon(key membership.Key) {
	wait := 2 * firstRedial
	if !m.leads(key) {
		wait = steadyRedial + m.host.lag.times(8*dialTrips)
	}
	m.reschedule(key, func(c *contact) {
		c.seen, c.failures, c.moved, c.due = time.Now(), 0, true, time.Now().Add(jitter(wait))
	})
}

func (m *Mesh) refusedBy(key membership.Key) {
	m.reschedule(key, func(c *contact) { c.due = time.Now().Add(jitter(refusedRedial)) })
}

func (m *Mesh) dialAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.contacts {
		c.due = time.Now().Add(jitter(firstRedial / 2))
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
		wait := m.dialDue(wanted)
		// A pass looks at every member, so a crowd of wakes shares one.
		if !sleep(m.ctx, 20*time.Millisecond) {
			return
		}
		select {
		case <-m.ctx.Done():
			return
		case <-m.dialWake:
		case <-time.After(wait):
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
	consider := func(c *contact, at time.Time, upgrade bool) {
		switch {
		case c.busy():
		case at.After(now):
			wait = min(wait, at.Sub(now))
		default:
			c.dials++
			c.moved, c.due = false, time.Time{}
			m.tasks.Go(func() { m.dial(c, upgrade, dialTimeout(len(wanted))) })
		}
	}
	var absent []*contact
	for _, key := range wanted {
		c := m.contact(key)
		if l := m.links[key]; l == nil {
			absent = append(absent, c)
		} else if l.relayed {
			last := slices.MaxFunc([]time.Time{c.tried, l.conn.Stat().Opened}, time.Time.Compare)
			consider(c, last.Add(upgradeInterval), true)
		}
	}
	slices.SortFunc(absent, func(a, b *contact) int { return b.seen.Compare(a.seen) })
	for i, c := range absent {
		consider(c, c.next(i+1), false)
	}
	return wait
}

// dialTimeout allows for a large collective starting all at once.
func dialTimeout(members int) time.Duration {
	return min(handshakeTimeout, minDialTimeout+time.Duration(members)*100*time.Millisecond)
}

func (m *Mesh) dial(c *contact, upgrade bool, timeout time.Duration) {
	addrs := m.addrsOf(c, upgrade)
	release := func() {}
	if len(addrs) > 0 {
		release = m.dialing.take(m.ctx, jitter(slowestRedial))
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
		c.tried = start.Add(-rand.N(firstRedial / 2))
		c.dials--
		c.failures++
	})
}

func (m *Mesh) addrsOf(c *contact, directOnly bool) []ma.Multiaddr {
	m.mu.Lock()
	addrs := slices.Concat(m.book.get(c.key).addrs, c.hints)
	m.mu.Unlock()
	if !directOnly {
		// Every member reserves on every relay, so no record needs to name them.
		for _, relay := range m.relays() {
			if relay.key != c.key {
				addrs = append(addrs, through(relay.conn.RemotePeer()))
			}
		}
	}
	return addrs
}
