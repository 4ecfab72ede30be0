package steer

import (
	"slices"
	"time"
)

// Covers reports whether a pause, a resume or a standing veto bears on a session.
func (m *Message) Covers(s *Session) bool {
	if !s.obeys(m) || !m.To.Names(s) {
		return false
	}
	wholeMachines := m.To.Lane == "" && m.To.Session == ""
	if m.Kind == Pause && wholeMachines {
		return m.AlsoNew || m.Unseen && s.MidRun || s.startedBy(m)
	}
	return true
}

// Latest returns the latest unexpired pause or resume that covers a session,
// or nil. The session is paused if that is a pause.
func Latest(lines []*Message, s *Session, now time.Time) *Message {
	counts := func(m *Message) bool {
		return (m.Kind == Pause || m.Kind == Resume) && now.UnixMilli() < m.Expires() && m.Covers(s)
	}
	var ended []string
	for _, m := range lines {
		if m.Kind == Resume && len(m.Ends) > 0 && counts(m) {
			ended = append(ended, m.Ends...)
		}
	}
	var latest *Message
	for _, m := range lines {
		if counts(m) && (latest == nil || Compare(m, latest) > 0) && (m.Kind == Resume || !slices.Contains(ended, m.ID)) {
			latest = m
		}
	}
	return latest
}

// Holding returns the pause that holds a session, or nil.
func Holding(lines []*Message, s *Session, now time.Time) *Message {
	if m := Latest(lines, s, now); m != nil && m.Kind == Pause {
		return m
	}
	return nil
}

// AtStop is what the hook does when a session wants to end its turn.
type AtStop int

const (
	// LetStop ends the turn without asking the user's own stop command.
	LetStop AtStop = iota
	// Deliver blocks the stop, to hand over the lines that are due.
	Deliver
	// RunInner leaves the matter to the user's own stop command.
	RunInner
)

// Around decides a stop around the user's own "keep going" command. A paused
// session must be let go, since a blocked stop makes an agent continue.
func Around(paused, due, blockedThisTurn bool) AtStop {
	switch {
	case paused:
		return LetStop
	case due && !blockedThisTurn:
		return Deliver
	}
	return RunInner
}

// Answers reports whether a resume ends a pause, for the sessions that both cover.
func (m *Message) Answers(pause *Message) bool {
	return Compare(m, pause) > 0 || slices.Contains(m.Ends, pause.ID)
}
