package ledger

import (
	"errors"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/hook/index"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/steer"
)

// work is what the verdicts and the derived files owe to the log. A flag stays
// set until its work has succeeded, so a failed write is tried again.
type work struct {
	// unjudged has the new lines; verdicts is set if all are to be judged again.
	unjudged []*slot
	verdicts bool
	// steers, tells and private are set if those files are to be written anew.
	steers, tells, private bool
	// newTells need only be appended.
	newTells []*slot
	// unreported has the lines that Options.Changed has yet to hear of.
	unreported []*slot
}

func (w *work) everything() { w.verdicts, w.steers, w.tells, w.private = true, true, true, true }

func (l *Ledger) took(s *slot) {
	if h := s.held; l.opts.Stored != nil && h.Verdict.State == "" && !h.LocalOnly && h.Sender == l.seen.self {
		l.opts.Stored(h.Raw)
	}
	l.owed.unjudged = append(l.owed.unjudged, s)
	// A lift changes what other lines mean.
	l.owed.verdicts = l.owed.verdicts || s.held.Kind == steer.Lift
}

// settle brings the verdicts and the derived files into line with the log.
func (l *Ledger) settle(compact bool) error {
	now := l.opts.Now()
	if compact {
		l.log.expire(now)
	}
	compact = compact && l.log.waste() != 0 || l.log.waste() > l.log.live+deadBytes
	l.owed.steers, l.log.steerPruned = l.owed.steers || l.log.steerPruned, false
	// A pruned tell leaves the index when it leaves the disk, which spares a
	// member at its quota a rewrite for each line.
	l.owed.tells = l.owed.tells || compact

	l.judge(now)
	err := l.derive(now)
	if l.unwritten = err; err == nil {
		l.report()
	}
	if compact {
		err = errors.Join(err, l.log.compact())
	}
	return err
}

func (l *Ledger) judge(now time.Time) {
	l.keepTombstones(now)
	slots := l.owed.unjudged
	if l.owed.verdicts {
		slots = l.log.order
	}
	if len(slots) == 0 {
		return
	}
	policy := l.policy()
	floor, lifted := l.log.tombstones.level(policy, now)
	l.owed.steers, l.seen.floor = l.owed.steers || floor != l.seen.floor, floor
	for s := range l.log.steers {
		if m := &s.held.Message; m.Kind == steer.Lift && m.To.Reaches(policy.Self, m.Node) && policy.Judge(m, now).State == admission.Confirmed {
			lifted[m.Lifts] = true
		}
	}
	var refused []admission.Refusal
	for _, s := range slots {
		if s.dead {
			continue
		}
		old, next := s.held, *s.held
		next.New = old.Verdict.State == ""
		next.Verdict = policy.Judge(&next.Message, now)
		next.Role, next.Name = next.Verdict.Role, l.nameOf(&next.Line)
		next.ForThisMachine = next.To.Reaches(policy.Self, next.Node)
		next.Lifted = lifted[next.ID] && (next.Kind == steer.Veto || next.Kind == steer.Tell)
		next.Evicted = next.Evicted && next.Verdict.State == admission.Confirmed
		first := s.fresh || old.Verdict.State == admission.Deferred
		if s.fresh = false; first && next.Verdict.State == admission.Refused && next.Kind.Steers() {
			refused = append(refused, refusal(&next.Line, next.Verdict.Reason))
		}
		l.replace(s, &next)
	}
	l.owed.unjudged, l.owed.verdicts = nil, false
	l.refusals.Log(refused...)
}

// replace gives a slot its new standing, and notes which files that touches.
func (l *Ledger) replace(s *slot, next *Held) {
	old := s.held
	if old.Verdict == next.Verdict && old.Name == next.Name && old.ForThisMachine == next.ForThisMachine && old.Lifted == next.Lifted && old.Evicted == next.Evicted {
		return
	}
	s.held = next
	if old.Verdict.State == admission.Deferred && next.Verdict.State == admission.Deferred {
		return // Only the difference between the clocks has moved.
	}
	if l.opts.Changed != nil {
		l.owed.unreported = append(l.owed.unreported, s)
	}
	switch {
	case next.Kind.Steers():
		l.owed.steers = true
	case old.Verdict.State != "":
		l.owed.tells = l.owed.tells || s.indexed || next.told()
	case next.told():
		l.owed.newTells = append(l.owed.newTells, s)
	}
}

// told reports whether the line belongs in the index of tells.
func (h *Held) told() bool {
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

// derive writes the derived files that are owed, or that someone else touched.
func (l *Ledger) derive(now time.Time) error {
	// The private folders come first, so that no line reaches a session that they hide.
	err := l.keep(&l.owed.private, &l.seen.hidden, func() error { return index.SavePrivate(l.dir, l.config.PrivatePaths) }, store.Private)
	if err != nil {
		return err
	}
	steers := l.keep(&l.owed.steers, &l.seen.steers, func() error { return l.saveSteers(now) }, store.Admitted, store.SteerIndex)
	return errors.Join(steers, l.saveTells())
}

func (l *Ledger) keep(owed *bool, seen *[2]store.Stamp, write func() error, files ...string) error {
	if !*owed && l.stamps(files...) == *seen {
		return nil
	}
	err := write()
	*owed, *seen = err != nil, l.stamps(files...)
	return err
}

func (l *Ledger) stamps(files ...string) (stamps [2]store.Stamp) {
	for i, name := range files {
		stamps[i] = store.StampOf(l.dir.Path(name))
	}
	return stamps
}

func (l *Ledger) saveSteers(now time.Time) error {
	floor, ended := l.log.tombstones.level(l.policy(), now)
	var confirmed []*slot
	for s := range l.log.steers {
		if s.held.Verdict.State == admission.Confirmed && s.held.Kind.Steers() {
			confirmed = append(confirmed, s)
		}
	}
	slices.SortFunc(confirmed, func(a, b *slot) int { return steer.Compare(&a.held.Message, &b.held.Message) })
	admissions := l.scratch[:0]
	counts := make(map[string]bool, min(len(confirmed), admission.Keep))
	for i, s := range confirmed {
		evicted := i < len(confirmed)-admission.Keep || s.held.MS <= floor || s.held.Kind == steer.Pause && ended[s.held.ID]
		if evicted && s.held.Kind == steer.Resume && s.held.ForThisMachine {
			// The pauses that it ends by id are dated after it, and must go with it.
			for _, id := range s.held.Ends {
				ended[id] = true
			}
		}
		if evicted != s.held.Evicted {
			next := *s.held
			next.Evicted, next.New = evicted, false
			l.replace(s, &next)
		}
		if h := s.held; !evicted {
			admissions = append(admissions, admission.Admission{Message: h.Message, Idle: !h.ForThisMachine || h.Lifted})
			counts[h.ID] = true
		}
	}
	l.book.Retain(func(a *admission.Admission) bool { return counts[a.ID] })
	l.book.Admit(now, admissions...)
	l.scratch = admissions
	return index.SaveSteers(l.dir, l.book)
}

func (l *Ledger) saveTells() error {
	added := l.owed.newTells
	l.owed.newTells = nil
	if len(added) > 0 && !l.owed.tells && l.stamps(store.TellIndex) == l.seen.tells {
		err := index.AppendTells(l.dir, indexTells(added))
		l.owed.tells, l.seen.tells = err != nil, l.stamps(store.TellIndex)
		return err
	}
	l.owed.tells = l.owed.tells || len(added) > 0
	return l.keep(&l.owed.tells, &l.seen.tells, func() error { return index.SaveTells(l.dir, indexTells(l.log.order)) }, store.TellIndex)
}

func indexTells(slots []*slot) (tells []*steer.Message) {
	for _, s := range slots {
		if s.indexed = !s.dead && s.held.told(); s.indexed {
			tells = append(tells, &s.held.Message)
		}
	}
	return tells
}

func (l *Ledger) report() {
	var changed []*Held
	for _, s := range l.owed.unreported {
		if !s.dead {
			changed = append(changed, s.held)
		}
	}
	if l.owed.unreported = nil; len(changed) > 0 {
		l.opts.Changed(changed)
	}
}

// steers yields the live lines of the steer class, in no order.
func (g *log) steers(yield func(*slot) bool) {
	for key, bucket := range g.buckets {
		if key.class != line.Steer {
			continue
		}
		for _, s := range bucket.slots {
			if !yield(s) {
				return
			}
		}
	}
}
