package status

import (
	"meshd/internal/line"
	"meshd/steer"
)

// outrun returns why another answer to the same request has settled it the other way, or "".
func (l *Local) outrun(h *line.Held) string {
	if h.Request == "" || l.Used == nil || l.Used(h.ID) {
		return ""
	}
	denied := ""
	for _, other := range l.Replies {
		switch {
		case other.Request != h.Request || other.Kind == h.Kind:
		case other.Kind == steer.Allow && l.Used(other.ID):
			return "too late: the call has gone on, allowed by " + other.Name
		case other.Kind == steer.Deny:
			denied = other.Name + " has denied the call, and a deny wins"
		}
	}
	return denied
}

// Unused returns the allows that count and have yet to let a call through. Of one for another machine, that is not known here.
func (s *Snapshot) Unused() (allows []Line) {
	for _, h := range s.Lines() {
		if h.Kind != steer.Allow || s.Used != nil && s.Used(h.ID) {
			continue
		}
		if l := s.Fate(h); l.State == Admitted {
			allows = append(allows, l)
		}
	}
	return allows
}
