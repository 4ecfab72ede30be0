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

func (t Tombstone) buries(m *steer.Message) bool {
	before := t.Before
	if m.Role == steer.Local {
		before = t.OwnBefore
	}
	return m.Kind.Traits().Holds && (m.MS <= before || t.Ended[m.ID])
}

// A Candidate is a steer that would count, if there is room. Idle is as in [Admission].
type Candidate struct {
	*steer.Message
	Idle, Evicted bool
}

// Evicted is [Evict] for admissions, and returns the ids of those that go.
func Evicted(sorted []*Admission, gone Tombstone, now time.Time) map[string]bool {
	candidates := make([]Candidate, len(sorted))
	for i, a := range sorted {
		candidates[i] = Candidate{Message: &a.Message, Idle: a.Idle}
	}
	Evict(candidates, gone, now)
	evicted := map[string]bool{}
	for _, c := range candidates {
		if c.Evicted {
			evicted[c.ID] = true
		}
	}
	return evicted
}

// Evict is the one rule of eviction. Given the steers that would count, oldest
// first, it marks those that do not: those past their TTL and slack,
// those that a line which is gone had ended, and those over the limit.
//
// This machine's own steers have a budget of [Keep], and all others' another.
// So it is for the standing vetoes, apart from the rest. From each go first the expired and lifted, then those for other machines, and
// then the oldest.
func Evict(sorted []Candidate, gone Tombstone, now time.Time) {
	stale, ms := now.Add(-steer.TTL-steer.Slack).UnixMilli(), now.UnixMilli()
	var own, others, ownStanding, othersStanding budget
	for i := range sorted {
		a := &sorted[i]
		switch a.Evicted = a.Kept() < stale || gone.buries(a.Message); {
		case a.Evicted:
		case a.Standing() && a.Role == steer.Local:
			ownStanding.add(a, ms)
		case a.Standing():
			othersStanding.add(a, ms)
		case a.Role == steer.Local:
			own.add(a, ms)
		default:
			others.add(a, ms)
		}
	}
	over := slices.Concat(own.over(), others.over(), ownStanding.over(), othersStanding.over())
	if len(over) == 0 {
		return
	}
	// The others' pauses that a resume ends by id are dated after it, and go with it.
	ended := map[string]bool{}
	for _, a := range over {
		if a.Evicted = true; !a.Idle {
			for _, id := range a.Ends {
				ended[id] = true
			}
		}
	}
	for i := range sorted {
		if p := &sorted[i]; !p.Evicted && p.Role != steer.Local && p.Kind.Traits().Holds && ended[p.ID] {
			p.Evicted = true
		}
	}
	spareResumes(over, sorted, ms)
}

// A budget has the steers that share room, by their worth.
type budget [4][]*Candidate

func (b *budget) add(a *Candidate, now int64) {
	worth := 3
	switch {
	case a.Lifted || now >= a.Expires():
		worth = 0
	case a.Idle:
		worth = 1
	case !a.Long():
		worth = 2
	}
	b[worth] = append(b[worth], a)
}

func (b *budget) over() []*Candidate {
	all := slices.Concat(b[:]...)
	return all[:max(0, len(all)-Keep)]
}

// spareResumes keeps a resume that is over the limit if a pause would come back
// without it, as one in the other budget would. At most Keep are spared.
func spareResumes(over []*Candidate, all []Candidate, now int64) {
	var pauses []*steer.Message
	resumes := map[steer.Address][]*steer.Message{}
	for _, a := range all {
		switch {
		case a.Evicted || a.Idle:
		case a.Kind.Traits().Holds && now < a.Expires():
			pauses = append(pauses, a.Message)
		case a.Kind.Traits().Frees:
			resumes[a.To] = append(resumes[a.To], a.Message)
		}
	}
	// Only this machine's own resume reaches its private sessions, so those are asked about apart.
	type reach struct {
		to  steer.Address
		own bool
	}
	// bare has the pauses that no resume which stays answers at an address.
	bare := map[reach][]*steer.Message{}
	room := Keep
	for _, r := range slices.Backward(over) {
		if room == 0 || r.Idle || !r.Kind.Traits().Frees {
			continue
		}
		at := reach{r.To, r.Role == steer.Local}
		left, known := bare[at]
		if !known {
			left = slices.DeleteFunc(slices.Clone(pauses), func(p *steer.Message) bool {
				return slices.ContainsFunc(resumes[r.To], func(o *steer.Message) bool { return o.Answers(p) && (o.Role == steer.Local || !at.own) })
			})
			bare[at] = left
		}
		if slices.ContainsFunc(left, r.Answers) {
			r.Evicted, resumes[r.To], room = false, append(resumes[r.To], r.Message), room-1
			delete(bare, reach{r.To, true})
			delete(bare, reach{r.To, false})
		}
	}
}

// Threshold returns the date that a new steer must be after if it is not to be
// evicted at once, as when a faster clock has filled the admissions. The steers
// held are given oldest first.
func Threshold(held []*steer.Message, gone Tombstone, now time.Time) int64 {
	ms := max(gone.Before, gone.OwnBefore)
	admitted := 0
	for _, m := range slices.Backward(held) {
		if m.Role == "" || m.Standing() {
			continue
		}
		if admitted++; admitted == Keep {
			ms = max(ms, m.MS)
			break
		}
	}
	return min(ms, now.Add(steer.Skew).UnixMilli())
}
