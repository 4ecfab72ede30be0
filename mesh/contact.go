package mesh

import (
	"slices"
	"sync/atomic"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"

	"meshd/membership"
)

// A contact is what outlasts a member's connections: when and where to dial it,
// and the budgets that reconnecting must not refill.
type contact struct {
	key membership.Key

	gossipBudget, forwardBudget, noteBudget, catchUpBudget, exchangeBudget *rate.Limiter
	offering                                                               chan struct{} // a place for each call of Log.Offer
	waiting                                                                atomic.Int64  // bytes of gossip behind those

	// The rest is guarded by Mesh.mu.
	heard time.Time // the last sign of life on a link that has ended
	seen  time.Time // when last connected, or else when its record was signed
	hope  time.Time // when there was last reason to expect it: a link ended, or one of the two moved

	tried    time.Time // when the last dial began, less some jitter
	searched time.Time // the same for a dial that also went through the relays
	combed   time.Time // the same for one that used QUIC too
	due      time.Time // if set, the next dial, whatever the backoff
	dueAt    effort    // and the least that it is to try
	// sought is when the present run of probes began, and probed when the last one came.
	sought, probed time.Time

	failures int            // dials since the last link
	dials    int            // waiting or under way
	moved    bool           // an address has come since the last dial began
	hints    []ma.Multiaddr // from the LAN, unsigned
	linked   bool           // there has been a link since its addresses last changed
	last     ma.Multiaddr   // the other end of the last direct link
	dialled  bool           // this node made that link
}

// An effort is how much a dial tries. An unanswered TCP dial costs two small
// packets, and a QUIC one some ten full ones.
type effort int

const (
	knock      effort = iota // TCP, where the member is likely to be
	search                   // that, and through the relays
	comb                     // those, and QUIC
	everything               // also the private addresses of other people's networks
)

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
			hope:           time.Now(),
		}
		m.contacts[key] = c
	}
	return c
}

// found notes where a member was reached.
func (c *contact) found(l *link) {
	c.linked = true
	if !l.relayed {
		c.last, c.dialled = l.conn.RemoteMultiaddr(), l.dialled()
	}
}

// lost schedules the first redial. One end waits, so that the two do not cross.
func (c *contact) lost(now time.Time, worked, first bool) {
	c.seen = now
	if !worked {
		return
	}
	c.hope, c.failures, c.due = now, 0, now.Add(jitter(firstRedial/4))
	if !first {
		c.due = now.Add(jitter(2 * firstRedial))
	}
}

// seek notes a probe. One after a lull begins a new run.
func (c *contact) seek(now time.Time) {
	if now.Sub(c.probed) > probeLull {
		c.sought, c.due = now, c.tried.Add(firstRedial)
	}
	c.probed = now
}

// next returns when to dial a member that is the rank'th most recently seen of
// the absent ones, and how hard.
//
// While there is hope, backing off by rank keeps the likeliest to return at a
// couple of seconds, and all the rest to a few dials a second. After that the
// wait is half of the absence: a member that returns dials by itself. Only a
// member that is being probed, or this node's lifeline, is still knocked for often.
func (c *contact) next(now time.Time, rank int, lifeline bool) (time.Time, effort) {
	sought := now.Sub(c.probed) <= probeLull
	var at time.Time
	var how effort
	if c.tried.Sub(c.hope) < hopeTime || sought && c.tried.Sub(c.sought) < hopeTime {
		steady := min(time.Minute, max(steadyRedial, time.Duration(rank)*time.Second))
		at, how = c.tried.Add(min(steady, firstRedial<<min(c.failures, 8))), everything
	} else {
		at, how = c.searched.Add(min(slowestRedial, c.searched.Sub(c.hope)/2)), search
		if at.Sub(c.combed) >= slowestRedial {
			how = comb
		}
		if soon := c.tried.Add(knockRedial); (sought || lifeline) && soon.Before(at) {
			at, how = soon, knock
		}
	}
	if !c.due.IsZero() {
		return c.due, max(how, c.dueAt)
	}
	return at, how
}

// began notes a dial's start.
func (c *contact) began(start time.Time, how effort) {
	c.tried = start
	if how >= search {
		c.searched = start
	}
	if how >= comb {
		c.combed = start
	}
}

// likely returns those of a member's addresses that a dial tries.
func (c *contact) likely(addrs []ma.Multiaddr, how effort, now time.Time) []ma.Multiaddr {
	if how == everything {
		return addrs
	}
	addrs = ma.FilterAddrs(addrs, func(a ma.Multiaddr) bool {
		// A private address at which it was not reached is on some other network.
		return !c.linked || !manet.IsPrivateAddr(a) || len(c.last) > 0 && a[0].Equal(&c.last[0])
	})
	if how == comb {
		return addrs
	}
	// A firewall may let only UDP through, which is worth the cost while a steer is fresh.
	urgent := now.Sub(c.probed) <= probeLull && now.Sub(c.sought) < slowestRedial
	onlyQUIC := !slices.ContainsFunc(addrs, func(a ma.Multiaddr) bool { return !isQUIC(a) })
	return ma.FilterAddrs(addrs, func(a ma.Multiaddr) bool {
		return !isQUIC(a) || urgent && a.Equal(c.last) || onlyQUIC && (urgent || how == search)
	})
}

// busy reports whether the dials under way rule out another. A dial to a stale
// address lasts for seconds, so a new address gets one beside it. It does not
// replace it, or false answers on the LAN could keep any dial from finishing.
func (c *contact) busy() bool { return c.dials > 1 || c.dials == 1 && !c.moved }

// nextUpgrade returns when to try again to replace a relayed link with a direct
// one. Behind a symmetric NAT that never works, so the third try is an hour away.
func (c *contact) nextUpgrade(opened time.Time) time.Time {
	since := slices.MaxFunc([]time.Time{opened, c.hope}, time.Time.Compare)
	for _, wait := range []time.Duration{firstUpgrade, 3 * firstUpgrade} {
		if c.tried.Sub(since) < wait-firstRedial {
			return since.Add(wait)
		}
	}
	return c.tried.Add(slowestUpgrade)
}
