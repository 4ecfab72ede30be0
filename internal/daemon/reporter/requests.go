package reporter

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/approval"
	"meshd/internal/peers"
	"meshd/membership"
	"meshd/steer"
)

const (
	// Open requests are sent again each resendStep, and forgotten if they have not been for requestMemory.
	resendStep    = 5 * time.Second
	requestMemory = 3 * resendStep
	// killedStep is how often open requests are looked at, since a hook that is killed changes no file.
	killedStep = 500 * time.Millisecond
	// requestStep is the least time between two looks.
	requestStep = 50 * time.Millisecond
)

// heardRequests are another machine's, as of an instant.
type heardRequests struct {
	peers.Contents
	at time.Time
}

// sentRequests are what one member was last sent, and through which peers.
type sentRequests struct {
	requests []approval.Shared
	through  []membership.Key
	at       time.Time
}

// Requests returns the other machines' requests, and whether there is any on this machine or another.
func (c *Reporter) Requests() (heard map[membership.Key][]approval.Shared, some bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	heard = map[membership.Key][]approval.Shared{}
	for key, h := range c.heardRequests {
		if len(h.Requests) > 0 && time.Since(h.at) < requestMemory {
			heard[key] = h.Requests
		}
	}
	return heard, len(heard) > 0 || len(c.ownRequests) > 0
}

// SendRequests keeps the members who may answer told of this machine's requests, until ctx ends.
func (c *Reporter) SendRequests(ctx context.Context) {
	sent := map[membership.Key]sentRequests{}
	var serial int64
	for pace := rate.NewLimiter(rate.Every(requestStep), 2); pace.Wait(ctx) == nil; {
		news, open := c.News(), c.readRequests()
		config, team := c.ledger.Config(), c.ledger.Membership()
		// Settings that cannot be read may be meant to withhold the arguments.
		requests := approval.ForTeam(open, config.SharesRequests() && c.ledger.Mistake() == nil)
		serial = max(serial+1, time.Now().UnixMilli())
		if team.Sharing && !team.Revoked() && len(requests)+len(sent) > 0 {
			for _, m := range team.Roster.Members() {
				if m.Key != team.Self && steer.Role(m.Role).Steers() {
					c.sendRequests(ctx, m.Key, serial, requests, sent)
				}
			}
		}
		maps.DeleteFunc(sent, func(_ membership.Key, s sentRequests) bool { return time.Since(s.at) > requestMemory })
		var again <-chan time.Time
		if len(open) > 0 {
			again = time.After(killedStep)
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-news:
		}
	}
}

// readRequests returns this machine's, and tells the views if they have changed.
func (c *Reporter) readRequests() (open []approval.Open) {
	dir, now := c.ledger.Dir(), c.ledger.Now()
	if len(approval.Read(dir, now)) > 0 {
		sessions, _ := c.table.Read(c.ledger.Config().Private()) // Run logs why.
		open = approval.Unanswered(dir, c.ledger.Privacy().Mark(sessions), now)
	}
	c.mu.Lock()
	same := slices.EqualFunc(open, c.ownRequests, func(a, b approval.Open) bool { return a.Request == b.Request })
	c.ownRequests = open
	c.mu.Unlock()
	if !same {
		c.announce()
	}
	return open
}

func (c *Reporter) sendRequests(ctx context.Context, to membership.Key, serial int64, requests []approval.Shared, sent map[membership.Key]sentRequests) {
	last, through := sent[to], c.waysTo(to)
	current := len(requests) == 0 || slices.Equal(through, last.through) && time.Since(last.at) < resendStep
	if current && slices.Equal(requests, last.requests) {
		return
	}
	if p, ok := peers.Seal(c.ledger.Team().Private(), to, serial, requests); ok {
		p.Hops = maxHops
		c.sendParcel(ctx, p, through)
		sent[to] = sentRequests{requests, through, time.Now()}
	}
}

// waysTo returns the peers to give a parcel for a member: that member, or else some that are connected to it. A guest has only its hosts.
func (c *Reporter) waysTo(member membership.Key) (ways []membership.Key) {
	if c.Peers.Get(member).Connected {
		return []membership.Key{member}
	}
	roster := c.ledger.Shared()
	if roster == nil {
		return nil
	}
	for _, m := range roster.Members() {
		if peer := c.Peers.Get(m.Key); peer.Connected && (c.asGuest != nil || peer.Reaches(member)) && len(ways) < maxHelpers {
			ways = append(ways, m.Key)
		}
	}
	return ways
}

func (c *Reporter) sendParcel(ctx context.Context, p peers.Parcel, through []membership.Key) {
	for _, peer := range through {
		_ = c.network.Tell(ctx, peer, note{Requests: &p}.encode()) // What is lost is sent again.
	}
}

// takeParcel opens a parcel that is for this machine, and hands on any other.
func (c *Reporter) takeParcel(p peers.Parcel) {
	team := c.ledger.Membership()
	if !team.Sharing || team.Visiting() {
		return
	}
	if p.To != team.Self {
		p.Hops = min(p.Hops, maxHops) - 1
		if p.Hops >= 0 {
			c.sendParcel(context.Background(), p, c.waysTo(p.To))
		}
		return
	}
	if _, member := team.Roster.Member(p.From); !team.Answers() || !member && c.Peers.Get(p.From).Guest == nil {
		return
	}
	contents, ok := p.Open(c.ledger.Team().Private())
	c.mu.Lock()
	maps.DeleteFunc(c.heardRequests, func(_ membership.Key, h heardRequests) bool { return time.Since(h.at) > requestMemory })
	last := c.heardRequests[p.From]
	isLater := ok && contents.Serial > last.Serial
	if isLater {
		c.heardRequests[p.From] = heardRequests{contents, time.Now()}
	}
	c.mu.Unlock()
	if isLater && !slices.Equal(contents.Requests, last.Requests) {
		c.announce()
	}
}
