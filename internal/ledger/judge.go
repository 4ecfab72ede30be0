package ledger

import (
	"cmp"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// retryDeferred has the lines judged again if any waits for its time to come.
func (l *Ledger) retryDeferred() {
	l.dirty.verdicts = l.dirty.verdicts || l.deferred
}

// judge brings the verdicts up to date, in memory alone.
func (l *Ledger) judge(now time.Time) {
	if l.log.unswept {
		l.prune(func() { l.sweepSpares(now) })
	}
	if l.log.steerPruned {
		l.dirty.steers, l.log.steerPruned = true, false
	}
	slots := l.dirty.unjudged
	if l.dirty.verdicts {
		slots, l.deferred = l.log.order, false
		l.judgeRules()
	}
	if len(slots) > 0 {
		l.judgeEach(slots, now)
	}
	l.dirty.unjudged, l.dirty.verdicts = nil, false
}

func (l *Ledger) judgeEach(slots []*slot, now time.Time) {
	policy := l.policy()
	gone := l.log.tombstones.sum(policy, now)
	endedBy := l.endings(policy, now)
	names := map[string]string{}
	var next line.Held
	for _, s := range slots {
		if s.dead {
			continue
		}
		old := s.held
		next = *old
		name, known := names[old.Node]
		if !known {
			name = l.nameOf(&old.Line)
			names[old.Node] = name
		}
		next.New = old.Verdict.State == ""
		next.Verdict = policy.Judge(&next.Message, now)
		next.Role, next.Name = next.Verdict.Role, name
		next.Lag = l.lags.of(&next.Line)
		next.ForThisMachine = l.reaches(&next.Message, policy.Self)
		next.EndedBy = endedBy[next.ID]
		next.Lifted = next.Kind.Liftable() && (next.EndedBy != "" || gone.ended[next.ID] && next.Kind.Traits().Shown)
		next.Evicted = gone.hasPause(&next.Message) && next.Verdict.State == admission.Confirmed
		first := s.fresh || old.Verdict.State == admission.Deferred
		if first && next.Verdict.State == admission.Refused && next.Kind.Steers() {
			l.dirty.refuse(refusal(&next.Line, next.Verdict.Reason))
		}
		s.fresh, l.deferred = false, l.deferred || next.Class == line.Steer && next.Verdict.State == admission.Deferred
		l.replace(s, &next)
	}
}

// reaches reports whether a line is for this machine, or for the pass whose guest it is.
func (l *Ledger) reaches(m *steer.Message, self string) bool {
	pass := l.team.Pass()
	return m.To.Reaches(self, m.Node) || pass != membership.Key{} && m.To.Node == pass.String()
}

// lifts reports whether a lift ends its line: here, or if that is for one other machine, there.
func (l *Ledger) lifts(lift *steer.Message, policy admission.Policy) bool {
	h := l.log.find(lift.Lifts)
	if h == nil || l.reaches(&h.Message, policy.Self) {
		return l.reaches(lift, policy.Self)
	}
	if policy.Roster == nil || !lift.To.Reaches(h.To.Node, lift.Node) {
		return false
	}
	_, role, live, _ := policy.Roster.Grant(lift.Grant)
	return live && role.Steers()
}

// endings returns, by id, the lift or the later line with its key that has ended each line.
func (l *Ledger) endings(policy admission.Policy, now time.Time) map[string]string {
	endedBy, keyed := map[string]string{}, map[[2]string][]*steer.Message{}
	for s := range l.log.steers {
		m := &s.held.Message
		if !s.ends || policy.Judge(m, now).State != admission.Confirmed {
			continue
		}
		if m.Kind != steer.Lift {
			keyed[[2]string{m.Node, m.Key}] = append(keyed[[2]string{m.Node, m.Key}], m)
		} else if l.lifts(m, policy) {
			endedBy[m.Lifts] = max(endedBy[m.Lifts], m.ID)
		}
	}
	for _, lines := range keyed {
		slices.SortFunc(lines, steer.Compare)
		for i, m := range lines[:len(lines)-1] {
			endedBy[m.ID] = cmp.Or(endedBy[m.ID], lines[i+1].ID)
		}
	}
	return endedBy
}

func admissionOf(h *line.Held) admission.Admission {
	return admission.Admission{Message: h.Message, Idle: isIdle(h)}
}

func isIdle(h *line.Held) bool { return !h.ForThisMachine || h.Lifted }

// replace gives a slot its new verdict, and notes which files that touches.
func (l *Ledger) replace(s *slot, next *line.Held) {
	old := s.held
	if old.Verdict == next.Verdict && old.Name == next.Name && old.ForThisMachine == next.ForThisMachine && old.Lifted == next.Lifted && old.Evicted == next.Evicted && old.Lag == next.Lag {
		return
	}
	s.held = new(*next)
	l.revision++
	if old.Verdict.State == admission.Deferred && next.Verdict.State == admission.Deferred {
		return // Only the difference between the clocks has moved.
	}
	if l.opts.Changed != nil {
		l.dirty.unreported = append(l.dirty.unreported, s)
	}
	switch {
	case next.Kind.Steers():
		l.dirty.steers = true
	case old.Verdict.State != "":
		l.dirty.tells = l.dirty.tells || s.indexed || isTold(next)
	case isTold(next):
		l.dirty.newTells = append(l.dirty.newTells, s)
	}
}

// isTold reports whether the line belongs in the index of tells.
func isTold(h *line.Held) bool {
	return h.Kind == steer.Tell && h.Counts() && h.ForThisMachine && !h.Lifted
}

func (l *Ledger) nameOf(ln *line.Line) string {
	if ln.Sender == l.team.Key() {
		return l.team.Name()
	}
	if roster := l.team.Roster(); roster != nil {
		return roster.Name(ln.Sender)
	}
	return ""
}
