package status

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/line"
	"meshd/internal/rules"
	"meshd/internal/session"
	"meshd/steer"
)

// The states of a session.
const (
	Idle    = "idle"
	Working = "working"
	Blocked = "blocked"
	Ended   = "ended"
)

// Local is this machine at one instant, as its hook sees it. Presence and
// receipts are both read off it. It is for one goroutine at a time.
type Local struct {
	Now      time.Time
	Sessions []*session.Record
	// Enforced are the steers in the hook's files, oldest first.
	Enforced []*steer.Message
	// EnforcedRules stand for the rules there.
	EnforcedRules []*steer.Message
	// Rules are those that the machine is to obey, and RulesBehind is set if the hook's files have others.
	Rules       rules.InForce
	RulesBehind bool
	// Unshared has the ids of the steers that never left this machine.
	Unshared map[string]bool
	// Harnesses has those whose hook has ever run here.
	Harnesses []string
	// Unwritten is why this process could not bring the hook's files up to date.
	Unwritten error
	// Unsynced has the ids of the lines that the disk has failed to take.
	Unsynced map[string]bool
	// Replies are the allows and denies among Enforced, whole.
	Replies []*steer.Message
	// Used reports whether an allow has let a call through.
	Used func(allow string) bool
	// Hooks, if set, says how the hook stands in each harness. Few need that, and it reads their settings.
	Hooks func() []agents.Hook
	// Asking has, by session, since when a call has waited for the answer to a request. Tokens has the totals that are known.
	Asking, Tokens map[string]int64
	agents.Gaps
	agents.Work

	// hidden has the sessions that obey the team, and that [Local.Public] has left out.
	hidden []*session.Record
	byID   map[string]*steer.Message
	// undecided is what [steer.Undecided] leaves of Enforced, or nil if that has yet to be found.
	undecided *[]*steer.Message
	// wrapping has the sessions that another may follow, and whether one of those has yet to end.
	wrapping map[string]bool
}

// enforced returns the steer with an id as the hook has it, or nil.
func (l *Local) enforced(id string) *steer.Message {
	if l.byID == nil {
		l.byID = make(map[string]*steer.Message, len(l.Enforced))
		for _, m := range l.Enforced {
			l.byID[m.ID] = m
		}
	}
	return l.byID[id]
}

// paused reports whether a pause holds one of the sessions.
func (l *Local) paused(r *session.Record) bool {
	return steer.Holding(l.linesFor(r), &r.Session, l.Now) != nil
}

// Pauses returns those of the steers that decide which sessions are paused.
func (l *Local) Pauses() []*steer.Message {
	if l.undecided == nil {
		l.undecided = new(steer.Undecided(l.Enforced, l.Now))
	}
	return *l.undecided
}

// before returns the steers that decide which sessions a resume found paused, oldest first.
func (l *Local) before(resume *steer.Message) []*steer.Message {
	if len(resume.Ends) > 0 {
		return l.Enforced
	}
	n, _ := slices.BinarySearchFunc(l.Enforced, resume, steer.Compare)
	lines := steer.Undecided(l.Enforced[:n], time.UnixMilli(resume.Arrived))
	slices.SortFunc(lines, steer.Compare)
	return lines
}

// stopped reports whether a stop holds one of the sessions.
func (l *Local) stopped(r *session.Record) bool {
	return steer.Stopping(l.linesFor(r), &r.Session, steer.Kill, l.Now) != nil
}

func (l *Local) state(r *session.Record) string {
	switch doing := l.Activity[r.ID]; {
	case r.Ended != 0:
		return Ended
	case r.LooseSubagents() > 0:
		return Working
	case l.paused(r) && (r.Parked || doing.Suspended > 0 && doing.Live == 0 || l.heldSinceRefusal(r)):
		return Blocked
	case r.Working || len(r.Subagents) > 0:
		return Working
	}
	return Idle
}

// heldSinceRefusal reports whether the pause that last refused a session's call
// still holds it. Only then does that refusal show that the session has stopped.
func (l *Local) heldSinceRefusal(r *session.Record) bool {
	if hold := l.Hold(r); hold != nil && hold.ID == r.Blocked {
		return true
	}
	blocker := l.enforced(r.Blocked)
	return blocker != nil && len(steer.Force(blocker, l.Enforced, []*steer.Session{&r.Session}, l.Now).For) > 0
}

// verdict is the line's own, unless the hook's files do not have it yet.
func (l *Local) verdict(h *line.Held) admission.Verdict {
	if l.Unsynced[h.ID] && h.Counts() {
		return admission.Verdict{State: admission.Deferred, Reason: "it may not outlast a restart: the disk has failed to take it"}
	}
	if reason := l.outrun(h); reason != "" && h.Counts() {
		return admission.Verdict{State: admission.Refused, Reason: reason}
	}
	if !l.lacks(h) {
		return h.Verdict
	}
	reason := "it is not in force: the hook's files are behind the log"
	if cause := l.Unwritten; cause != nil {
		if path, ok := errors.AsType[*fs.PathError](cause); ok {
			cause = path.Err // The path is nobody else's business.
		}
		reason = "it may not be in force: the store cannot be written: " + cause.Error()
	}
	return admission.Verdict{State: admission.Deferred, Reason: reason}
}

// lacks reports whether a line should be in force here, and has not reached the hook.
func (l *Local) lacks(h *line.Held) bool {
	switch {
	case !h.Counts() || !h.ForThisMachine || !steer.Force(&h.Message, nil, nil, l.Now).InForce():
		return false
	case !h.Kind.Steers():
		return l.Unwritten != nil || h.Kind == steer.Rules && l.RulesBehind
	case h.Kind == steer.Lift:
		lifted := l.enforced(h.Lifts)
		rule, _ := rules.Lifted(&h.Order)
		return lifted != nil && lifted.Kind.Liftable() || rule != "" && l.RulesBehind
	}
	// Until the hook makes up for a slow clock too, the line misses sessions there or expires early.
	written := l.enforced(h.ID)
	return written == nil || written.Lag < h.Lag
}
