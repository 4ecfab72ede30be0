package presence

import (
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/steer"
)

// The states of a session.
const (
	Idle    = "idle"
	Working = "working"
	Blocked = "blocked"
	Ended   = "ended"
)

// Scene is this machine at one instant: its sessions, and the pauses and
// resumes that bear on them. Presence and receipts are both read off it.
type Scene struct {
	Now      time.Time
	Sessions []*session.Record
	// Harnesses has those whose hook has ever run here.
	Harnesses []string
	// Unwritten is why the hook may not see what the log holds.
	Unwritten error

	lines     []*steer.Message
	standings map[*session.Record]Standing
}

// Standing is where the pauses and resumes leave a session.
type Standing struct {
	// Pause is the pause that holds it, and Resume the latest resume that covers it.
	Pause, Resume *steer.Message
	State         string
}

// NewScene sets the sessions of a store against its admissions.
func NewScene(l *ledger.Ledger, sessions []*session.Record) *Scene {
	s := &Scene{
		Now: l.Now(), Sessions: sessions, Harnesses: session.Fired(l.Dir()), Unwritten: l.Unwritten(),
		standings: map[*session.Record]Standing{},
	}
	for _, h := range l.Steers() {
		if h.ForThisMachine && h.Verdict.State == admission.Confirmed && (h.Kind == steer.Pause || h.Kind == steer.Resume) {
			s.lines = append(s.lines, &h.Message)
		}
	}
	return s
}

// Standing returns the standing of one of the scene's sessions.
func (s *Scene) Standing(r *session.Record) Standing {
	st, ok := s.standings[r]
	if ok {
		return st
	}
	st.Pause = steer.Holding(s.lines, &r.Session, s.Now)
	var blocker *steer.Message
	for _, m := range s.lines { // oldest first
		switch {
		case m.ID == r.Blocked && s.Now.UnixMilli() < m.Expires():
			blocker = m
		case m.Kind == steer.Resume && m.Covers(&r.Session):
			st.Resume = m
		}
	}
	switch {
	case r.Ended != 0:
		st.State = Ended
	// A refusal shows that the session has stopped only if it has been held ever since.
	case st.Pause != nil && (r.Parked || blocker != nil && !st.Overrides(blocker)):
		st.State = Blocked
	case r.Working:
		st.State = Working
	default:
		st.State = Idle
	}
	s.standings[r] = st
	return st
}

// Resumed reports whether a later resume covers all of a pause's address on this machine.
func (s *Scene) Resumed(pause *steer.Message) bool {
	return slices.ContainsFunc(s.lines, func(m *steer.Message) bool {
		return m.Kind == steer.Resume && m.Answers(pause) && m.To.Names(&steer.Session{ID: pause.To.Session, Lane: pause.To.Lane})
	})
}

// Overrides reports whether a later resume has won over the pause.
func (st Standing) Overrides(pause *steer.Message) bool {
	return st.Resume != nil && st.Resume.Answers(pause)
}
