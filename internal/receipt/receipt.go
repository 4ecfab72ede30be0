// Package receipt says what became of a line: on one machine, read off its
// files, and on all of them, in a report for the sender. A receipt is never
// guessed from a successful publish.
package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/steer"
)

// Pending is the state of a machine that has not answered.
const Pending admission.State = "pending"

// The states of a session in a receipt, besides those of package presence.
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
	Settled  bool      `json:"settled,omitempty"`
	Sessions []Session `json:"sessions,omitempty"`
}

// Session is one session's part of a receipt.
type Session struct {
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

// For returns this machine's receipt for a line that is addressed to it.
func For(h *ledger.Held, scene *presence.Scene) Receipt {
	expired := scene.Now.UnixMilli() >= h.Expires()
	r := Receipt{ID: h.ID, State: h.Verdict.State, Reason: h.Verdict.Reason, Settled: expired || h.Verdict.State == admission.Refused}
	if h.Evicted && !expired {
		r.State, r.Reason = admission.Refused, fmt.Sprintf("pushed out by %d newer steers", admission.Keep)
	}
	if r.State == admission.Confirmed && scene.Unwritten != nil && !expired {
		cause := scene.Unwritten
		if path, ok := errors.AsType[*fs.PathError](cause); ok {
			cause = path.Err // The path is nobody else's business.
		}
		r.State, r.Reason = admission.Deferred, "it may not be in force: the store cannot be written: "+cause.Error()
	}
	if r.State != admission.Confirmed {
		return r
	}
	r.NoHook = len(scene.Harnesses) == 0
	switch h.Kind {
	case steer.Pause:
		r.pause(h, scene, expired)
	case steer.Lift:
		r.Reached = true
	default:
		r.delivery(h, scene, expired || h.Lifted)
	}
	if h.Lifted {
		r.Reason = "lifted"
	}
	r.Sessions = r.Sessions[:min(len(r.Sessions), presence.MaxSessions)]
	return r
}

func (r *Receipt) pause(h *ledger.Held, scene *presence.Scene, expired bool) {
	r.Overridden = !expired && scene.Resumed(&h.Message)
	for _, s := range scene.Sessions {
		if expired || !h.Covers(&s.Session) || s.Ended != 0 && s.Ended < h.Arrived {
			continue
		}
		if r.Reached = true; !s.Listed(scene.Now) {
			continue
		}
		standing := scene.Standing(s)
		if standing.Overrides(&h.Message) {
			standing.State = Overridden
		} else {
			r.Overridden = false // It is private, and the resume is another machine's.
		}
		r.Sessions = append(r.Sessions, Session{ID: s.ID, State: standing.State})
	}
}

// delivery fills in the receipt of a veto, tell or resume. Over is set once the
// line can no longer be shown.
func (r *Receipt) delivery(h *ledger.Held, scene *presence.Scene, over bool) {
	var named []*steer.Session
	records := map[*steer.Session]*session.Record{}
	for _, s := range scene.Sessions {
		if h.To.Session != "" || h.To.Names(&s.Session) {
			named, records[&s.Session] = append(named, &s.Session), s
		}
	}
	passesOn := h.Kind != steer.Resume && (h.To.Lane != "" || h.To.Session != "")
	for _, s := range steer.Audience(&h.Message, named) {
		record := records[s]
		_, shown := s.Shown[h.ID]
		entry := Session{ID: s.ID, State: Due}
		if h.Kind == steer.Resume {
			shown, r.Reached = record.Heard(&h.Message), true
			entry.NeedsPrompt = !shown && record.Interrupted && scene.Standing(record).State == presence.Idle
		}
		switch {
		case shown:
			entry.State, r.Reached = Shown, true
		case passesOn && s.Lane != "" && (s.Ended != 0 || over):
			continue // It goes, or went, back in the lane's queue.
		case s.Ended != 0 || over && s.Started < h.Expires():
			entry.State = Dropped
		case over || !record.Listed(scene.Now):
			continue
		}
		r.Sessions = append(r.Sessions, entry)
	}
	// A session that dropped it may yet be reopened.
	waits := slices.ContainsFunc(r.Sessions, func(s Session) bool { return s.State != Shown })
	r.Settled = over || h.Kind == steer.Tell && !passesOn && !h.AlsoNew && !waits
}

// cleaned returns another machine's receipt, safe to print and with at most so many sessions.
func (r Receipt) cleaned(sessions int) Receipt {
	if r.State != admission.Confirmed && r.State != admission.Deferred && r.State != admission.Refused {
		r.State, r.Reason = admission.Refused, "an answer that this version does not know: "+string(r.State)
	}
	r.Reason = presence.Clean(r.Reason)
	r.Sessions = slices.Clone(r.Sessions[:min(len(r.Sessions), presence.MaxSessions, sessions)])
	for i, s := range r.Sessions {
		r.Sessions[i].ID, r.Sessions[i].State = steer.CleanSessionID(s.ID), presence.Clean(s.State)
	}
	return r
}
