package admission

import (
	"cmp"
	"slices"
	"time"

	"meshd/steer"
)

// Need is why a steer has to stay in the log, if it does.
type Need uint8

// The reasons.
const (
	// Spent is a steer whose loss changes nothing.
	Spent Need = iota
	// Ending is a steer that keeps one which stays from counting, everywhere or in part.
	Ending
	// InForce is a pause or a veto that still counts somewhere.
	InForce
)

// Steers is what a machine knows when it has to make room.
type Steers struct {
	// Lines has every steer that counts or is deferred, and every tell that a
	// lift names. A deferred line has no Role. No address is [steer.Here].
	Lines []*steer.Message
	// Private is this machine's key if it may have private sessions, which no
	// teammate's resume frees from its own pauses.
	Private string
	Now     time.Time
}

// Needs is the one rule of which steers make room. It judges the candidates by
// id, and takes all other lines to stay. The spent ones may go, all of them or
// the first few in the order of [ByEnd], and nothing that had ended comes back.
func (s Steers) Needs(isCandidate func(*steer.Message) bool) map[string]Need {
	lines := slices.SortedFunc(slices.Values(s.Lines), ByEnd)
	all, candidates := newEnders(), newEnders()
	for _, m := range lines {
		all.add(m)
		if isCandidate(m) {
			candidates.add(m)
		}
	}
	needs := map[string]Need{}
	for _, m := range lines {
		if !m.Kind.Liftable() || m.Expired(s.Now) {
			continue
		}
		mayGo := isCandidate(m)
		if !mayGo && !slices.ContainsFunc(candidates.of(m), func(e *steer.Message) bool { return s.reach(e, m) != none }) {
			continue
		}
		endings, ended := s.endings(m, all.of(m))
		if mayGo && !ended {
			needs[m.ID] = InForce
		}
		if mayGo && needs[m.ID] == Spent {
			continue
		}
		for _, e := range endings {
			if isCandidate(e) {
				needs[e.ID] = max(needs[e.ID], Ending)
			}
		}
	}
	return needs
}

// ByEnd orders lines by date, except that a line comes after those that it ends by id.
func ByEnd(a, b *steer.Message) int {
	date := func(m *steer.Message) int64 {
		if len(m.Ends) > 0 {
			return m.Kept()
		}
		return m.MS
	}
	return cmp.Or(cmp.Compare(date(a), date(b)), steer.Compare(a, b))
}

// endings returns the fewest lines that end as much of m as all the given ones
// do, and whether that is the whole of it. No sender's line stands in for
// another sender's, since either may be demoted.
func (s Steers) endings(m *steer.Message, enders []*steer.Message) (endings []*steer.Message, ended bool) {
	type part struct {
		sender   string
		to       steer.Address
		deferred bool
	}
	wholes, parts := map[part]*steer.Message{}, map[part]*steer.Message{}
	for _, e := range enders {
		best, at := wholes, part{sender: e.Node}
		switch s.reach(e, m) {
		case none:
			continue
		case partly:
			best, at = parts, part{e.Node, e.To, e.Role == ""}
		}
		if best[at] == nil || e.Kept() >= best[at].Kept() {
			best[at] = e
		}
	}
	if len(wholes) > 0 {
		parts = wholes
	}
	for _, e := range parts {
		endings = append(endings, e)
	}
	return endings, len(wholes) > 0
}

// reach is how much of a line another one ends.
type reach uint8

const (
	none reach = iota
	partly
	wholly
)

func (s Steers) reach(ender, m *steer.Message) reach {
	r := none
	switch {
	case ender.Kind.Traits().Frees:
		r = s.resumeReach(ender, m)
	case ender.Kind != steer.Lift:
		if steer.Compare(ender, m) > 0 {
			// A line that stays on its machine replaces another only there.
			r = partly
			if ender.Grant != "" || m.Grant == "" {
				r = wholly
			}
		}
	case ender.To.Node == "" || ender.To.Node == m.To.Node:
		r = wholly
	case m.To.Node == "" || ender.To.Node == ender.Node:
		r = partly
	}
	if ender.Role == "" {
		return min(r, partly)
	}
	return r
}

func (s Steers) resumeReach(resume, pause *steer.Message) reach {
	if !resume.Answers(pause) {
		return none
	}
	effect := steer.Force(pause, []*steer.Message{resume}, nil, s.Now)
	missesPrivate := pause.Node == s.Private && resume.Node != s.Private && pause.To.Reaches(s.Private, pause.Node)
	// One session may have succeeded the other.
	mayFollow := resume.To.Session != "" && pause.To.Session != "" && resume.To.Node == pause.To.Node
	switch {
	case effect.Resumed && !missesPrivate:
		return wholly
	case effect.By != nil || mayFollow:
		return partly
	}
	return none
}

// enders finds the lines that may end a given one.
type enders struct {
	resumes []*steer.Message
	lifts   map[string][]*steer.Message
	keyed   map[[2]string][]*steer.Message
}

func newEnders() *enders {
	return &enders{lifts: map[string][]*steer.Message{}, keyed: map[[2]string][]*steer.Message{}}
}

func (e *enders) add(m *steer.Message) {
	switch {
	case m.Kind.Traits().Frees:
		e.resumes = append(e.resumes, m)
	case m.Kind == steer.Lift:
		e.lifts[m.Lifts] = append(e.lifts[m.Lifts], m)
	case m.Key != "" && m.Kind.Steers():
		name := [2]string{m.Node, m.Key}
		e.keyed[name] = append(e.keyed[name], m)
	}
}

func (e *enders) of(m *steer.Message) []*steer.Message {
	found := slices.Concat(e.lifts[m.ID], e.keyed[[2]string{m.Node, m.Key}])
	if m.Kind.Traits().Holds {
		found = append(found, e.resumes...)
	}
	return found
}
