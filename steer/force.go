package steer

import (
	"cmp"
	"slices"
	"time"
)

// An Effect says whether a line is in force, and for which sessions.
type Effect struct {
	// Expired, Lifted and Resumed say what has ended the line. Resumed is set
	// once later resumes have ended all of a pause.
	Expired, Lifted, Resumed bool
	// For are the sessions that it is in force for, and Freed those that it
	// would be but for a later resume.
	For, Freed []*Session
	// Except are the addresses of the resumes that ended a part of a pause.
	Except []Address
	// OnlyPrivate is set if a pause is left with only the private sessions,
	// which another machine's resume does not reach.
	OnlyPrivate bool
	// By is a resume that has ended all of a pause, or else a part.
	By *Message
}

// InForce reports whether nothing has ended the line.
func (e Effect) InForce() bool { return !e.Expired && !e.Lifted && !e.Resumed }

// Expired reports whether the line's time is up.
func (m *Message) Expired(now time.Time) bool { return now.UnixMilli() >= m.Expires() }

// Live reports whether the line has neither expired nor been lifted. A resume may
// still have ended a live pause, which [Force] finds out.
func (m *Message) Live(now time.Time) bool { return !m.Expired(now) && !m.Lifted && m.ruleApplies(now) }

// Force is the one answer to whether a line is in force, and for which of the
// given sessions. Lines are those that count beside it.
//
// Whether a resume of a lane ends a pause of one session depends on that
// session's lane. If the session is not among those given, the pause is taken
// to hold on, with the lane as an exception.
func Force(m *Message, lines []*Message, sessions []*Session, now time.Time) Effect {
	e := Effect{Expired: m.Expired(now), Lifted: m.Lifted}
	if len(sessions) > 1 {
		// Few of the lines can end it, and those are found once.
		lines = slices.DeleteFunc(slices.Clone(lines), func(r *Message) bool { return !r.Kind.frees() || !r.Answers(m) })
	}
	for _, s := range sessions {
		switch {
		case m.inForce(s, lines, now):
			e.For = append(e.For, s)
		case m.inForce(s, nil, now):
			e.Freed = append(e.Freed, s)
		}
	}
	if !m.Kind.holds() {
		return e
	}
	paused := m.To.located(sessions)
	for _, r := range lines {
		if !r.Answers(m) || !r.Kind.frees() {
			continue
		}
		switch freed := r.To.located(sessions); {
		case freed.contains(paused):
			e.OnlyPrivate = slices.ContainsFunc(e.For, func(s *Session) bool { return s.Private })
			e.Resumed, e.Except, e.By = !e.OnlyPrivate, nil, r
			return e
		case freed.overlaps(paused) && !slices.Contains(e.Except, r.To):
			e.Except, e.By = append(e.Except, r.To), r
		}
	}
	return e
}

// inForce is the rule itself, for one session.
func (m *Message) inForce(s *Session, lines []*Message, now time.Time) bool {
	if !m.Live(now) || !m.Covers(s) {
		return false
	}
	// The lines mostly come oldest first, and it is a late one that ends a pause.
	for i := len(lines) - 1; i >= 0 && m.Kind.holds(); i-- {
		if lines[i].EndsFor(m, s) {
			return false
		}
	}
	return true
}

// EndsFor reports whether a line is a resume that ends a pause for one session.
func (m *Message) EndsFor(pause *Message, s *Session) bool {
	// A pause that the session has only in doubt ends when it does for the one that it names.
	inherited := m.To.Session != "" && m.To.Session == pause.heldSession(s) && s.obeys(m)
	return m.Kind.frees() && m.Answers(pause) && (inherited || m.Covers(s))
}

// Latest returns the pause that holds a session, or else the latest resume that
// covers it, or nil. Of several pauses it is the latest, but one that parks
// comes before all that do not.
func Latest(lines []*Message, s *Session, now time.Time) *Message {
	var latest *Message
	for _, m := range slices.Backward(lines) {
		first := latest == nil || cmp.Or(cmp.Compare(m.strength(), latest.strength()), Compare(m, latest)) > 0
		if first && (m.Kind.holds() || m.Kind.frees()) && m.inForce(s, lines, now) {
			latest = m
		}
	}
	return latest
}

// strength ranks the lines that cover a session: a pause that parks, then any other pause, then the rest.
func (m *Message) strength() int {
	switch {
	case !m.Kind.holds():
		return 0
	case !m.Park:
		return 1
	}
	return 2
}

// Holding returns the pause that holds a session, or nil.
func Holding(lines []*Message, s *Session, now time.Time) *Message {
	if m := Latest(lines, s, now); m != nil && m.Kind.holds() {
		return m
	}
	return nil
}

// Covers reports whether a pause, a resume or a standing veto bears on a session.
func (m *Message) Covers(s *Session) bool {
	if m.IsHold() { // A session that succeeds it has a hold of its own.
		return m.To.Session == s.ID && s.obeys(m)
	}
	inDoubt := m.To.Session != "" && !m.Kind.frees() && slices.Contains(s.MayFollow, m.To.Session)
	if !s.obeys(m) || !m.To.Names(s) && !inDoubt {
		return false
	}
	if m.Kind.holds() && m.To.Whole() {
		return m.AlsoNew || s.MidRun || s.Began() <= m.came()
	}
	return true
}

// Answers reports whether a resume ends a pause, for the sessions that both cover.
func (m *Message) Answers(pause *Message) bool {
	if pause.IsHold() { // The sender has not seen it, and so cannot have dated the resume after it.
		return m.CameAfter(pause.MS)
	}
	return Compare(m, pause) > 0 && !slices.Contains(pause.Outranks, m.ID) || slices.Contains(m.Ends, pause.ID)
}

// A place is an address, with the session that it names if that is known.
type place struct {
	Address
	session *Session
}

func (a Address) located(sessions []*Session) place {
	if a.Session != "" {
		if i := slices.IndexFunc(sessions, func(s *Session) bool { return s.ID == a.Session && a.Names(s) }); i >= 0 {
			return place{a, sessions[i]}
		}
	}
	return place{a, nil}
}

// contains reports whether every session at the other place is at this one.
func (p place) contains(other place) bool {
	typical := other.session
	if typical == nil {
		typical = &Session{ID: other.Session, Lane: other.Lane, Repo: other.Repo}
	}
	return (p.Node == "" || p.Node == other.Node) && p.Names(typical)
}

// overlaps reports whether two places may have a session in common.
func (p place) overlaps(other place) bool {
	if p.Node != "" && other.Node != "" && p.Node != other.Node {
		return false
	}
	p.Node, other.Node = "", ""
	unknownSession := func(a, b place) bool { return a.Session != "" && a.session == nil && b.Session == "" }
	crosses := p.Repo != "" && other.Lane != "" || p.Lane != "" && other.Repo != ""
	return crosses || p.contains(other) || other.contains(p) || unknownSession(p, other) || unknownSession(other, p)
}
