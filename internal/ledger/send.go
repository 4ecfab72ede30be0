package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// Send signs the orders, puts them on disk and admits them here, all or none.
// The caller has checked them. It does not need the daemon, which passes them on when it next looks. Lines
// that come with an error are in the log, but may not be in force here yet.
func (l *Ledger) Send(ctx context.Context, orders ...steer.Order) ([]*line.Held, error) {
	var slots []*slot
	err := l.transact(ctx, func() error {
		if l.trouble != nil {
			return l.trouble
		}
		now := l.opts.Now()
		// The new lines are dated after what other processes have just added, and
		// after those whose time has come since the last round.
		l.retryDeferred()
		l.judge(now)
		keeps, lines, err := l.sign(orders, now)
		if err != nil {
			return err
		}
		return l.log.append(append(keeps, lines...), now, func(s *slot) {
			if s.held.Keep == nil {
				slots = append(slots, s)
			}
			l.took(s)
		})
	})
	if err != nil && slots == nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	sent := make([]*line.Held, len(slots))
	for i, s := range slots {
		sent[i] = s.held
	}
	if err != nil {
		err = unsettled(sent[0], err)
	}
	return sent, err
}

// sign returns a line for each order, and the keep lines that make room for those.
func (l *Ledger) sign(orders []steer.Order, now time.Time) (keeps, lines []*line.Line, err error) {
	self := l.team.Key()
	var collective membership.Key
	var grant string
	if roster := l.shared(); roster != nil {
		if member, ok := roster.Member(self); ok {
			collective, grant = roster.Collective(), member.Grant.String()
		}
	}
	var held []*steer.Message
	for s := range l.log.steers {
		// Of the others' steers, only those that are not in the past can bear on a date.
		if (s.own || s.held.MS >= now.UnixMilli()) && l.answers(s.held, now) {
			held = append(held, &s.held.Message)
		}
	}
	heldBack := l.log.tombstones.sum(l.policy(), now)
	last := max(l.log.lastDate(self, now), min(heldBack.before, now.Add(steer.Skew).UnixMilli()))
	for _, o := range orders {
		if o.To.Node == self.String() {
			o.To.Node = steer.Here
		}
		if grant == "" && o.To.Node != "" && o.To.Node != steer.Here {
			return nil, nil, errors.New("this machine is not sharing with a team, so it can steer only its own sessions")
		}
		m := steer.Message{Order: o, Node: self.String()}
		localOnly := grant == "" || o.To.Node == steer.Here
		if !localOnly {
			m.Grant = grant
		}
		m.Repeats = l.repeated(&m, now)
		// This node's lines keep their order, even those of one millisecond.
		m.Date(l.log.answerable(&m, held), time.UnixMilli(max(now.UnixMilli(), last+1)))
		ln, err := line.Sign(l.team.Private(), collective, m, localOnly)
		// The same words at the same date would be the same line.
		for err == nil && l.log.byHash[ln.Hash] != nil {
			if m.MS++; m.Long() {
				m.Outlast++
			}
			ln, err = line.Sign(l.team.Private(), collective, m, localOnly)
		}
		if err != nil {
			return nil, nil, err
		}
		if ln.Class != line.Steer && !l.log.wants(ln, now) {
			return nil, nil, errors.New("the log is full of this machine's lines that are dated in the future\nhint: check this machine's clock")
		}
		lines, last = append(lines, ln), ln.MS
	}
	keeps, err = l.makeRoom(lines, collective, now)
	return keeps, lines, err
}

// repeated returns what a new line's Repeats is to be: empty, unless it replaces a veto in force that says the same.
func (l *Ledger) repeated(m *steer.Message, now time.Time) string {
	if m.Kind != steer.Veto || m.Key == "" {
		return ""
	}
	for _, s := range slices.Backward(l.log.sorted) {
		old := &s.held.Message
		if !s.own || old.Key != m.Key {
			continue
		}
		if old.Grant == m.Grant && old.SaysTheSame(&m.Order) && old.Live(now) {
			return old.ShownAs()
		}
		break
	}
	return ""
}

// answers reports whether a new line has to reckon with a steer. A resume is
// kept for as long as the deferred pauses that it ends, so it passes over those
// that will not count: else any member could make every resume outlive its TTL,
// or fall outside the range of dates.
func (l *Ledger) answers(h *line.Held, now time.Time) bool {
	if h.Verdict.State != admission.Deferred {
		return h.Verdict.State == admission.Confirmed
	}
	policy := l.policy()
	if h.Node == policy.Self {
		return true
	}
	role, _ := policy.Roster.Role(h.Node)
	return role.Steers() && !l.unwanted(&h.Line, now)
}

// lastDate returns the date of a node's latest line, those of a clock that was
// far ahead aside.
func (g *log) lastDate(node membership.Key, now time.Time) (ms int64) {
	for key, s := range g.buckets {
		if key.node != node {
			continue
		}
		for _, slot := range s.slots {
			if slot.held.MS <= now.Add(steer.Skew).UnixMilli() {
				ms = max(ms, slot.held.MS)
			}
		}
	}
	return ms
}

// answerable returns the lines that a new one is dated by, given the steers held.
func (g *log) answerable(m *steer.Message, held []*steer.Message) []*steer.Message {
	// A line that is refused here still counts on its sender's machine.
	if h := g.find(m.Lifts); h != nil && !slices.Contains(held, &h.Message) {
		return append(slices.Clip(held), &h.Message)
	}
	if !m.Kind.Traits().Frees {
		return held
	}
	// A resume that ends a pause by id is kept for as long as that pause. Were
	// each to name one that is dated next year, they would fill the quota.
	ended := map[string]bool{}
	for _, h := range held {
		if h.Kind == m.Kind && h.Role != "" && h.Node == m.Node && h.Grant == m.Grant && h.To == m.To {
			for _, id := range h.Ends {
				ended[id] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(held), func(h *steer.Message) bool { return ended[h.ID] })
}
