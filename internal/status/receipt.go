package status

import (
	"fmt"
	"slices"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/line"
	"meshd/steer"
)

// Pending is the state of a machine that has not answered.
const Pending admission.State = "pending"

// The states of a session in a receipt, besides those of package
const (
	Overridden = "overridden"
	Due        = "due"
	Shown      = "shown"
	Dropped    = "dropped"
)

// Receipt is one machine's answer about one line.
type Receipt struct {
	ID     string          `json:"id"`
	State  admission.State `json:"state"`
	Reason string          `json:"reason,omitempty"`
	// NoHook is set if no hook has ever run on the machine.
	NoHook bool `json:"no_hook,omitempty"`
	// Reached is set once the line has reached a session there.
	Reached bool `json:"reached,omitempty"`
	// Overridden is set if a later resume has ended all of a pause there.
	Overridden bool `json:"overridden,omitempty"`
	// Settled is set if nothing more is expected to become of it.
	Settled  bool           `json:"settled,omitempty"`
	Sessions []SessionState `json:"sessions,omitempty"`
}

// SessionState is one session's part of a receipt.
type SessionState struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// NeedsPrompt is set if a resumed session had ended its turn under the pause.
	NeedsPrompt bool `json:"needs_prompt,omitempty"`
}

// Equal reports whether two receipts say the same.
func (r Receipt) Equal(o Receipt) bool {
	return r.State == o.State && r.Reason == o.Reason && r.NoHook == o.NoHook && r.Reached == o.Reached &&
		r.Overridden == o.Overridden && r.Settled == o.Settled && slices.Equal(r.Sessions, o.Sessions)
}

// Receipt returns this machine's receipt for a line that is addressed to it. It
// is never guessed from a successful publish.
func (l *Local) Receipt(h *line.Held) Receipt {
	verdict, effect := l.verdict(h), steer.Force(&h.Message, nil, nil, l.Now)
	r := Receipt{ID: h.ID, State: verdict.State, Reason: verdict.Reason, Settled: effect.Expired || verdict.State == admission.Refused}
	if h.Evicted && !effect.Expired {
		r.State, r.Reason = admission.Refused, fmt.Sprintf("pushed out by %d newer steers", admission.Keep)
	}
	if r.State != admission.Confirmed {
		return r
	}
	r.NoHook = len(l.Harnesses) == 0
	switch traits := h.Kind.Traits(); {
	case traits.Holds:
		r.pause(h, l)
	case traits.Shown, traits.Frees:
		r.delivery(h, l, !effect.InForce())
	default:
		r.Reached = true
	}
	if h.Lifted {
		r.Reason = "lifted"
	}
	r.Sessions = r.Sessions[:min(len(r.Sessions), MaxSessions)]
	return r
}

func (r *Receipt) pause(h *line.Held, l *Local) {
	// The hook's files name no machine, since all of their lines are for this one.
	pause := h.Message
	pause.To.Node = ""
	var listed []*steer.Session
	for _, s := range l.Sessions {
		there := s.Ended == 0 || s.Ended >= h.Arrived
		r.Reached = r.Reached || there && h.Covers(&s.Session)
		if s.Listed(l.Now) || s.ID == h.To.Session {
			listed = append(listed, &s.Session)
		}
	}
	effect := steer.Force(&pause, l.Enforced, listed, l.Now)
	r.Reached, r.Overridden = r.Reached && !effect.Expired, effect.Resumed && !effect.Expired
	states := map[*steer.Session]string{}
	for _, s := range effect.For {
		states[s] = Blocked
	}
	for _, s := range effect.Freed {
		states[s] = Overridden
	}
	for _, s := range l.Sessions {
		state, covered := states[&s.Session]
		if !covered || !s.Listed(l.Now) {
			continue
		}
		if state != Overridden {
			state = l.state(s)
		}
		r.Sessions = append(r.Sessions, SessionState{ID: s.ID, State: state})
	}
}

// delivery fills in the receipt of a veto, tell or resume. Over is set once the
// line can no longer be shown.
func (r *Receipt) delivery(h *line.Held, l *Local, over bool) {
	var named []*steer.Session
	records := map[*steer.Session]*session.Record{}
	for _, s := range l.Sessions {
		if h.To.Session != "" || h.To.Names(&s.Session) {
			named, records[&s.Session] = append(named, &s.Session), s
		}
	}
	passesOn := h.Kind.Traits().Shown && (h.To.Lane != "" || h.To.Session != "")
	for _, s := range steer.Audience(&h.Message, named) {
		record := records[s]
		_, shown := s.Shown[h.ID]
		entry := SessionState{ID: s.ID, State: Due}
		if h.Kind.Traits().Frees {
			shown, r.Reached = record.Heard(&h.Message), true
			entry.NeedsPrompt = !shown && record.Interrupted && l.state(record) == Idle
		}
		switch {
		case shown:
			entry.State, r.Reached = Shown, true
		case passesOn && s.Lane != "" && (s.Ended != 0 || over):
			continue // It goes, or went, back in the lane's queue.
		case s.Ended != 0 || over && s.Started < h.Expires():
			entry.State = Dropped
		case over || !record.Listed(l.Now):
			continue
		}
		r.Sessions = append(r.Sessions, entry)
	}
	// A session that dropped it may yet be reopened.
	waits := slices.ContainsFunc(r.Sessions, func(s SessionState) bool { return s.State != Shown })
	r.Settled = over || h.Kind == steer.Tell && !passesOn && !h.AlsoNew && !waits
}

// Cleaned returns another machine's receipt, safe to print and with at most so many sessions.
func (r Receipt) Cleaned(sessions int) Receipt {
	if r.State != admission.Confirmed && r.State != admission.Deferred && r.State != admission.Refused {
		r.State, r.Reason = admission.Refused, "an answer that this version does not know: "+string(r.State)
	}
	r.Reason = Clean(r.Reason)
	r.Sessions = slices.Clone(r.Sessions[:min(len(r.Sessions), MaxSessions, sessions)])
	for i, s := range r.Sessions {
		r.Sessions[i].ID, r.Sessions[i].State = steer.CleanSessionID(s.ID), Clean(s.State)
	}
	return r
}
