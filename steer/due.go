package steer

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Audience returns the sessions that a veto, tell or resume is or was due to,
// in the order of their start. It alone decides both what a session reads and
// what has left a lane's queue.
//
// For a line to a lane or to one session, sessions must hold every session
// known, ended ones too, whose lane has the same first segment.
func Audience(m *Message, sessions []*Session) []*Session {
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(s *Session) bool { return !s.obeys(m) })
	slices.SortFunc(sessions, func(a, b *Session) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), strings.Compare(a.ID, b.ID))
	})
	closed := closedAt(m, sessions)
	passesOn := !m.Kind.frees() && (m.To.Lane != "" || m.To.Session != "")
	var audience []*Session
	owed := map[string][]debt{} // by lane
	for _, s := range sessions {
		_, shown := s.Shown[m.ShownAs()]
		due := shown || addressed(m, s, closed)
		if passesOn && s.Lane != "" {
			lane := strings.ToLower(s.Lane)
			var inherits bool
			owed[lane], inherits = succeed(m, owed[lane], s)
			if due = due || inherits; due && !shown {
				owed[lane] = append(owed[lane], debt{to: s})
			}
		}
		if due {
			audience = append(audience, s)
		}
	}
	return audience
}

// addressed reports whether the line is due to a session in its own right.
func addressed(m *Message, s *Session, closed int64) bool {
	switch {
	case !m.To.Names(s):
		return false
	case m.To.Session != "":
		return true
	case s.Ended != 0 && s.Ended < m.Arrived:
		return false
	case m.Kind.frees():
		return s.startedBy(m)
	case m.AlsoNew:
		return true
	case m.To.Lane != "":
		return s.Started < closed
	}
	return s.startedBy(m)
}

// closedAt returns when the first session to be shown the line reported its
// end. Arms of a fan-out start before that, and a retry after it.
func closedAt(m *Message, sessions []*Session) int64 {
	first := Showing{At: math.MaxInt64}
	for _, s := range sessions {
		if shown, ok := s.Shown[m.ShownAs()]; ok && shown.At < first.At {
			first = shown
		}
	}
	return cmp.Or(first.Ended, math.MaxInt64)
}

// A debt is a line that a session has yet to be shown, and may pass to the next in its lane.
type debt struct {
	to *Session
	// passed is set once a successor has had it on the chance that the session died.
	passed bool
}

// succeed reports whether s takes over the line from an earlier session of its
// lane, and returns the debts that remain. A later event can turn its yes into a
// no but not the reverse, since a hook does not look at a line a second time.
func succeed(m *Message, debts []debt, s *Session) (remain []debt, inherits bool) {
	for _, d := range debts {
		if d.to.Ended != 0 && d.to.Ended <= s.Started {
			inherits = true
			continue
		}
		// A line to one session leaves it only on a reported end.
		inherits = inherits || !d.passed && m.To.Session != d.to.ID
		if d.to.Ended != 0 { // Any other has passed on for the last time.
			remain = append(remain, debt{d.to, true})
		}
	}
	return remain, inherits
}
