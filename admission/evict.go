package admission

import (
	"slices"
	"time"

	"meshd/steer"
)

// Tombstone is what is left of the resumes and lifts that the log has had to
// drop. It keeps what they ended from counting again.
type Tombstone struct {
	// Before is the date up to which no other machine's pause counts, and
	// OwnBefore the same for this machine's own.
	Before, OwnBefore int64
	// Ended has the ids of the lines that stay ended whatever their date.
	Ended map[string]bool
}

func (t Tombstone) buries(a *Admission) bool {
	before := t.Before
	if a.Role == steer.Local {
		before = t.OwnBefore
	}
	return a.Kind.Traits().Holds && (a.MS <= before || t.Ended[a.ID])
}

// Evicted is the one rule of eviction. Given the steers that would count, oldest
// first, it returns the ids of those that do not: those past their TTL and slack,
// those that a line which is gone had ended, and those over the limit.
//
// This machine's own steers have a budget of [Keep], and all others' another.
// So it is for the standing vetoes, apart from the rest. From each go first the expired and lifted, then those for other machines, and
// then the oldest.
func Evicted(sorted []*Admission, gone Tombstone, now time.Time) map[string]bool {
	evicted := map[string]bool{}
	stale := now.Add(-steer.TTL - steer.Slack).UnixMilli()
	var own, others, ownStanding, othersStanding []*Admission
	for _, a := range sorted {
		switch {
		case a.Kept() < stale || gone.buries(a):
			evicted[a.ID] = true
		case a.Standing() && a.Role == steer.Local:
			ownStanding = append(ownStanding, a)
		case a.Standing():
			othersStanding = append(othersStanding, a)
		case a.Role == steer.Local:
			own = append(own, a)
		default:
			others = append(others, a)
		}
	}
	over := slices.Concat(overBudget(own, now), overBudget(others, now), overBudget(ownStanding, now), overBudget(othersStanding, now))
	for _, a := range over {
		evicted[a.ID] = true
		// The others' pauses that a resume ends by id are dated after it, and go with it.
		for _, p := range others {
			if !a.Idle && p.Kind.Traits().Holds && slices.Contains(a.Ends, p.ID) {
				evicted[p.ID] = true
			}
		}
	}
	spareResumes(over, sorted, evicted, now)
	return evicted
}

func overBudget(budget []*Admission, now time.Time) []*Admission {
	if len(budget) <= Keep {
		return nil
	}
	worth := func(a *Admission) int {
		switch {
		case a.Lifted || now.UnixMilli() >= a.Expires():
			return 0
		case a.Idle:
			return 1
		case !a.Long():
			return 2
		}
		return 3
	}
	slices.SortStableFunc(budget, func(a, b *Admission) int { return worth(a) - worth(b) })
	return budget[:len(budget)-Keep]
}

// spareResumes keeps a resume that is over the limit if a pause would come back
// without it, as one in the other budget would. At most Keep are spared.
func spareResumes(over, all []*Admission, evicted map[string]bool, now time.Time) {
	if len(over) == 0 {
		return
	}
	var pauses []*Admission
	resumes := map[steer.Address][]*Admission{}
	for _, a := range all {
		switch traits := a.Kind.Traits(); {
		case evicted[a.ID] || a.Idle:
		case traits.Holds && now.UnixMilli() < a.Expires():
			pauses = append(pauses, a)
		case traits.Frees:
			resumes[a.To] = append(resumes[a.To], a)
		}
	}
	room := Keep
	for _, r := range slices.Backward(over) {
		needed := func(p *Admission) bool {
			// Only this machine's own resume reaches its private sessions.
			standsIn := func(o *Admission) bool {
				return o.Answers(&p.Message) && (o.Role == steer.Local || r.Role != steer.Local)
			}
			return r.Answers(&p.Message) && !slices.ContainsFunc(resumes[r.To], standsIn)
		}
		if r.Kind.Traits().Frees && !r.Idle && room > 0 && slices.ContainsFunc(pauses, needed) {
			delete(evicted, r.ID)
			resumes[r.To], room = append(resumes[r.To], r), room-1
		}
	}
}

// Threshold returns the date that a new steer must be after if it is not to be
// evicted at once, as when a faster clock has filled the admissions. The steers
// held are given oldest first.
func Threshold(held []*steer.Message, gone Tombstone, now time.Time) int64 {
	ms := max(gone.Before, gone.OwnBefore)
	admitted := slices.DeleteFunc(slices.Clone(held), func(m *steer.Message) bool { return m.Role == "" || m.Standing() })
	if len(admitted) >= Keep {
		ms = max(ms, admitted[len(admitted)-Keep].MS)
	}
	return min(ms, now.Add(steer.Skew).UnixMilli())
}
