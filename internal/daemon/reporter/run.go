package reporter

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"meshd/internal/agents"
	"meshd/internal/beat"
	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/membership"
)

// Run keeps the others informed until ctx ends.
func (c *Reporter) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, h := range c.ledger.Lines() {
		if c.answers(h) {
			c.track(h).quiet = true
		}
	}
	c.review.begin(true)
	for key, peer := range c.Peers.All(time.Now(), true) {
		_ = c.ledger.NoteClock(ctx, key, time.Duration(-peer.AheadMS)*time.Millisecond) // The next round tries again.
	}
	c.readSessions(ctx, nil, true)
	c.hooks = c.inspector.Hooks()
	c.snapshot = c.presence(c.local())
	c.reconsider(time.Now())
	c.announce()
	timer := time.NewTimer(0)
	defer timer.Stop()
	var reviewed time.Time
	var busy bool
	review := true // every open receipt, and the presence
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.kick:
		case <-timer.C:
		}
		c.mu.Lock()
		e := c.pending
		c.pending = events{}
		c.mu.Unlock()

		now := time.Now()
		c.review.due = c.review.due || e.sessions || len(e.links) > 0
		e.sessions = c.healthChanged(e) || e.sessions
		e.sessions = c.worthLooking(e, now)
		// A line can come before the watch has reported a session that it covers.
		asked := slices.ContainsFunc(e.notes, func(r received) bool { return len(r.Ask) > 0 })
		e.sessions = e.sessions || busy && !now.Before(c.nextLook())
		if e.sessions || asked || slices.ContainsFunc(e.lines, c.answers) || c.parked > 0 {
			// A session's first event may clear an agent of being unguarded.
			c.readSessions(ctx, e.table, e.round || asked || slices.ContainsFunc(e.lines, blocks) || e.sessions && len(c.gaps.Unguarded) > 0)
		}
		if e.sessions || len(e.lines) > 0 {
			c.announce()
		}
		if len(e.links) > 0 && len(c.outboxes) == 0 {
			// The team may be a new one, which is not to be greeted with what the last one could see.
			c.readSessions(ctx, nil, false)
			c.snapshot = c.presence(c.local())
		}
		local := sync.OnceValue(c.local)
		for peer, up := range e.links {
			c.relink(ctx, &senders, peer, up)
			c.reconsider(now)
			review = true
		}
		if slices.ContainsFunc(e.lines, func(h *line.Held) bool { return h.Kind.Steers() }) {
			c.presentToSenders(e.lines, local)
		}
		for _, h := range e.lines {
			// What a steer changes in the receipts for other lines must not hold up its own.
			if h.Kind.Steers() && !review {
				review, reviewed = true, now
			}
			if h.Kind.Steers() {
				c.review.steered = now
			}
			if soon := now.Add(reviewWait - settleStep); (h.Kind.Traits().Ends || h.Key != "") && soon.Before(reviewed) {
				reviewed = soon
			}
			c.takeLine(h, local, now)
			if h.Kind.Steers() && c.pursued.IsZero() {
				c.reconsider(now.Add(answerWait))
			}
		}
		c.host(ctx, &senders, e)
		for _, r := range e.notes {
			c.act(ctx, r, local)
		}
		for _, id := range e.follow {
			if h := c.line(id); h != nil {
				c.fetch(h)
			}
		}
		if e.round {
			c.forgetGone()
		}
		wake := min(c.chase(now), c.recheckReceipts(e, now))
		if review = review || e.sessions || c.parked > 0; review && now.Sub(reviewed) >= settleStep {
			reviewed = now
			c.reviewLatest(local())
			review, busy = c.present(local(), now), len(c.outboxes) > 0 && local().Busy()
		}
		if c.untilReview(now) <= 0 {
			c.reviewRest(local())
		}
		if wake = min(wake, c.untilReview(time.Now())); review {
			wake = min(wake, settleStep-now.Sub(reviewed))
		}
		// A killed hook changes no file. Hundreds are looked at less often, as each look goes through them all.
		if c.parked > 0 {
			wake = min(wake, presenceStep*time.Duration(1+c.parked/100))
		}
		// A command that starts or ends changes no file, and only teammates depend on this look.
		if busy {
			wake = min(wake, time.Until(c.nextLook()))
		}
		timer.Reset(wake)
	}
}

// nextLook returns when the commands of busy sessions are to be looked at again.
func (c *Reporter) nextLook() time.Time { return c.looked.Add(beat.Until(c.looked, beat.Step)) }

// readSessions reads the sessions, and if asked to looks for the agents that have none. The process table may be nil.
func (c *Reporter) readSessions(ctx context.Context, table sys.Table, survey bool) {
	if table == nil {
		table = sys.Once()
	}
	rules := c.ledger.Privacy()
	dir, private := c.ledger.Dir(), c.ledger.Config().Private()
	now := time.Now()
	look := survey || now.Sub(c.looked) >= settleStep || c.stopped()
	var running []sys.Process
	if look {
		running = table()
	}
	sessions, err := c.table.ReadAmong(running, private)
	sessions = rules.Mark(sessions)
	if err = errors.Join(err, session.SaveClock(ctx, dir, sessions, c.ledger.Now())); err != nil {
		c.logger.Warn("cannot read the sessions", "error", err)
	}
	c.mu.Lock()
	c.lastRead = sessions
	c.mu.Unlock()
	c.sessions, c.parked = sessions, 0
	for _, r := range sessions {
		if r.Parked {
			c.parked++
		}
	}
	if look {
		c.work, c.looked = c.brake.Look(table, sessions, c.ledger.Config().Stops(), c.ledger.Now()), now
	}
	if survey {
		c.gaps = c.brake.Survey(table, private, sessions)
		// A guest answers for its own run, and not for its neighbours on a runner.
		c.gaps.Unguarded = slices.DeleteFunc(c.gaps.Unguarded, func(a agents.Agent) bool { return c.asGuest != nil && !a.Wrapped })
	}
}

// stopped reports whether a stop is at work, so that no look at the commands may be skipped.
func (c *Reporter) stopped() bool {
	return store.StampOf(c.ledger.Dir().Path(store.Suspended)) != store.Stamp{}
}

// local returns this machine as the others may know it.
func (c *Reporter) local() *status.Local {
	local := c.ledger.Local(c.sessions)
	local.Gaps, local.Work = c.gaps, c.work
	if c.asGuest == nil {
		local.Hooks = func() []agents.Hook { return c.hooks }
	}
	return local.Public()
}

func blocks(h *line.Held) bool { return h.ForThisMachine && h.Enforces() }

// forgetGone forgets who wanted the receipts of the lines that are no longer held.
func (c *Reporter) forgetGone() {
	maps.DeleteFunc(c.watchers, func(id string, _ []membership.Key) bool { return c.line(id) == nil })
	c.mu.Lock()
	followed := slices.Collect(maps.Keys(c.followed))
	c.mu.Unlock()
	for _, id := range followed {
		if c.line(id) == nil {
			c.record(func(*events) { delete(c.followed, id) })
		}
	}
}

// answers reports whether this machine owes another a receipt for the line.
func (c *Reporter) answers(h *line.Held) bool {
	return h.ForThisMachine && h.Sender != c.ledger.Team().Key() && !c.cameAfter(h)
}

// takeLine answers another machine's line at once, and awaits the answers to one of this one's.
func (c *Reporter) takeLine(h *line.Held, local func() *status.Local, now time.Time) {
	if c.answers(h) || c.open[h.ID] != nil {
		c.answer(c.track(h), local())
	} else if h.New && !h.LocalOnly && h.Sender == c.ledger.Team().Key() {
		c.await(h, now)
	}
}

func (c *Reporter) sign(t *tracked, r status.Receipt) peers.Signed {
	t.clock = max(t.clock+1, c.ledger.Now().UnixMilli())
	r.Clock = t.clock
	var collective membership.Key
	if roster := c.ledger.Team().Roster(); roster != nil {
		collective = roster.Collective()
	}
	return peers.Sign(c.ledger.Team().Private(), collective, r)
}

func (c *Reporter) presence(local *status.Local) status.Presence {
	p := local.Presence()
	s := c.ledger.Snapshot(c.sessions)
	p.EndedHere, p.Freed = s.EndedHere()
	p.Owner = s.Owner()
	return p
}

// present tells the others of a change here, and reports whether one has to wait.
func (c *Reporter) present(local *status.Local, now time.Time) (waiting bool) {
	snapshot := c.presence(local)
	news, life := snapshot.Differs(c.snapshot)
	news = news || c.presentedAhead
	for _, key := range slices.SortedFunc(maps.Keys(c.outboxes), func(a, b membership.Key) int { return bytes.Compare(a[:], b[:]) }) {
		snapshot.Links = append(snapshot.Links, key[:2]...)
	}
	// In a team of two nobody could be reached through the other. In a large one, each link would have all tell all.
	relinked := !bytes.Equal(snapshot.Links, c.snapshot.Links) && len(c.ledger.Membership().Peers()) > 1
	linkStep := presenceStep * time.Duration(1+len(c.outboxes)/5)
	if c.recheck.stopped && len(snapshot.Links) < len(c.snapshot.Links) {
		linkStep = 0 // The others may count on a link that is gone.
	}
	if since := now.Sub(c.told); news && since >= presenceStep || life && since >= lifeStep*time.Duration(1+len(c.outboxes)/10) || relinked && since >= linkStep {
		c.snapshot, c.told, c.presentedAhead = snapshot, now, false
		for _, out := range c.outboxes {
			out.putPresence(snapshot)
		}
		return false
	}
	return news || relinked
}

// presentToSenders has the senders of some steers hear what those did to the sessions here, before they have the receipts.
// The other members hear at the next review.
func (c *Reporter) presentToSenders(lines []*line.Held, local func() *status.Local) {
	c.told = time.Time{}
	presence := sync.OnceValue(func() status.Presence { return c.presence(local()) })
	for _, h := range lines {
		out := c.outboxes[h.Sender]
		if out == nil || !h.Kind.Steers() || !h.ForThisMachine {
			continue
		}
		// The sender may now have a later one than the rest, whose last is in c.snapshot.
		if news, _ := presence().Differs(c.snapshot); news || c.presentedAhead {
			p := presence()
			p.Links, c.presentedAhead = c.snapshot.Links, true
			out.putPresenceFirst(p)
		}
	}
}

// relink greets a peer that has come with this machine's presence, and asks it
// about the lines that are not settled there, or on the machines that are away.
// When one has gone, the others are asked to stand in for the link.
func (c *Reporter) relink(ctx context.Context, senders *sync.WaitGroup, peer membership.Key, up bool) {
	now := c.ledger.Now()
	wanted := slices.DeleteFunc(c.ledger.Lines(), func(h *line.Held) bool { return !c.wants(h) })
	if !up {
		if out := c.outboxes[peer]; out != nil {
			out.stop()
			delete(c.outboxes, peer)
		}
		for _, h := range wanted {
			if away := c.away(h); h.Kind.Steers() && !h.Expired(now) && slices.Contains(away, peer) {
				c.seek(h, away)
			}
		}
		return
	}
	out := c.outboxFor(ctx, senders, peer)
	var ask []string
	for _, h := range wanted {
		// A change of settings or of the roster can reverse a refusal.
		if r, _ := c.Receipts.Brief(h.ID, peer); c.addressedTo(h, peer) && (!r.Settled || r.Refused && !h.Expired(now)) {
			ask = append(ask, h.ID)
		}
		// The peer may hold what they left with it. Of a tell, an answer that is out of date will do.
		away := slices.DeleteFunc(c.away(h), func(node membership.Key) bool {
			_, answered := c.Receipts.Brief(h.ID, node)
			return answered && !h.Kind.Steers() || c.Peers.Get(node).Guest != nil
		})
		if len(away) > 0 && !h.Expired(now) {
			out.putSearch(search{ID: h.ID, Nodes: away})
		}
	}
	out.putAsk(ask)
	out.putPresence(c.snapshot)
}
