package ledger

import (
	"maps"
	"time"

	"meshd/admission"
)

// evict marks the steers that would count, but for the limit on admissions.
func (l *Ledger) evict(now time.Time) {
	// Mostly the others' steers that are crowded out stay so, and they may be thousands.
	settled := !l.log.mayReturn
	l.log.mayReturn = false
	candidates := l.candidates[:0]
	for s := range l.log.steers {
		if settled && s.crowdedOut && !s.own {
			continue
		}
		if h := s.held; h.Verdict.State == admission.Confirmed {
			candidates = append(candidates, admission.Candidate{Message: &h.Message, Idle: isIdle(h)})
		}
	}
	l.candidates = candidates
	admission.Evict(candidates, l.seen.tombstone, now)
	for s := range l.log.steers {
		if len(candidates) == 0 || candidates[0].Message != &s.held.Message {
			continue
		}
		if candidates[0].Evicted != s.held.Evicted {
			next := *s.held
			next.Evicted, next.New = !next.Evicted, false
			l.replace(s, &next)
		}
		candidates = candidates[1:]
	}
	clear(l.candidates)
}

// bury takes up what is left of the resumes and lifts that the log has dropped.
func (l *Ledger) bury(gone admission.Tombstone) {
	old := l.seen.tombstone
	same := maps.Equal(gone.Ended, old.Ended)
	if same && gone.Before == old.Before && gone.OwnBefore == old.OwnBefore {
		return
	}
	l.seen.tombstone, l.dirty.evictions = gone, true
	g := l.log
	g.mayReturn = g.mayReturn || !same || gone.Before < old.Before || gone.OwnBefore < old.OwnBefore
	for s := range g.steers {
		if s.held.MS > gone.Before {
			break
		}
		g.mayReturn = g.mayReturn || !s.own && !s.crowdedOut && s.held.Kind.Traits().Holds
	}
}
