package status

import (
	"cmp"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/session"
)

// NeedsRequest is the need of a session whose call waits for an answer to one of meshd's own requests.
const NeedsRequest = "request"

// Needs returns all that a session can need a person for.
func Needs() []string {
	return []string{harness.NeedsApproval, harness.NeedsQuestion, harness.NeedsError, NeedsRequest}
}

// manyRepeats is how often a cycle comes round before it is worth a look. To try once more is ordinary work.
const manyRepeats = 3

// Need returns what one of the machine's sessions needs a person for.
func (l *Local) Need(r *session.Record) harness.Need {
	if since, asks := l.Asking[r.ID]; asks {
		return harness.Need{What: NeedsRequest, Since: since}
	}
	var lastCommand int64
	for _, c := range l.Activity[r.ID].Running {
		lastCommand = max(lastCommand, c.Since.UnixMilli())
	}
	return r.Need(lastCommand)
}

// Own returns the machine's listed sessions, without its name.
func (l *Local) Own() (sessions []Session) {
	for _, r := range l.Sessions {
		if l.listed(r) {
			sessions = append(sessions, new(Machine).session(l.announce(r)))
		}
	}
	return sessions
}

// announceSignals adds what a session needs, and its tokens.
func (l *Local) announceSignals(r *session.Record, out *Announced) {
	need := l.Need(r)
	out.Needs, out.NeedsSince = need.What, need.Since
	if n, known := l.Tokens[r.ID]; known {
		out.Tokens = &n
	}
}

// cleanNeeds keeps another machine's word on a session's need and tokens only if it makes sense.
func (s *Signals) cleanNeeds() {
	s.NeedsSince = plausible(s.NeedsSince)
	if !slices.Contains(Needs(), s.Needs) || s.NeedsSince == 0 {
		s.Needs, s.NeedsSince = "", 0
	}
	if s.Tokens != nil && (*s.Tokens < 0 || *s.Tokens > harness.MaxTokens) {
		s.Tokens = nil
	}
}

// Repeating reports whether the session has repeated itself often enough to be worth a look.
func (s Session) Repeating() bool {
	return s.Repeats >= manyRepeats && !s.Stale && s.State != Ended
}

// WantsAttention reports whether the session needs a person, is held by a limit, or repeats itself.
func (s Session) WantsAttention() bool { return s.urgency() > 0 }

func (s Session) urgency() int {
	switch {
	case s.Needs != "":
		return 3
	case s.Limit != "" && s.State != Ended:
		return 2
	case s.Repeating():
		return 1
	}
	return 0
}

// Needier orders sessions with those that need a person first, the longest wait at the
// top. Then come those that a limit holds, and those that repeat themselves. The rest are equal.
func Needier(a, b Session) int {
	since := func(s Session) time.Time { return *cmp.Or(s.NeedsSince, &time.Time{}) }
	return cmp.Or(b.urgency()-a.urgency(), since(a).Compare(since(b)))
}
