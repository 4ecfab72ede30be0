package steer

import (
	"cmp"
	"time"
)

// never is when a rule expires, in Unix milliseconds. It is still a date that JSON can hold.
const never = 1 << 47

// Name returns the action's word in a rules file.
func (a Action) Name() string { return cmp.Or(string(a), "block") }

// Hours is a part of each day, in minutes since midnight. It may pass midnight. The zero Hours is the whole day.
type Hours struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Include reports whether an instant, on the clock of its own zone, is within the hours.
func (h Hours) Include(t time.Time) bool {
	if h.From == h.To {
		return true
	}
	minute := 60*t.Hour() + t.Minute()
	if h.From < h.To {
		return h.From <= minute && minute < h.To
	}
	return h.From <= minute || minute < h.To
}

// SwitchedOff reports whether a rule that this machine's owner has switched off until an instant is off now.
// If the clock was set back by over a day's lift, the rule is on again.
func SwitchedOff(until int64, now time.Time) bool {
	left := until - now.UnixMilli()
	return left > 0 && left <= (TTL+Skew).Milliseconds()
}

// ruleApplies reports whether a rule is within its hours, and not switched off. It is true of any line.
func (m *Message) ruleApplies(now time.Time) bool {
	return m.Hours.Include(now) && !SwitchedOff(m.OffUntil, now)
}

// Enforces reports whether the order's report has to vouch for the hooks: it blocks calls, or asks which rules are enforced.
func (o *Order) Enforces() bool { return o.Blocks() || o.Kind == Rules }

// RuleTitle names a rule in a sentence, as the team's or this machine's.
func (m *Message) RuleTitle() string {
	if m.Role == Local {
		return "this machine's rule " + inert(m.Rule)
	}
	return "the team's rule " + inert(m.Rule)
}

// WhomToAsk names who can make an exception to a standing veto or a rule.
func (m *Message) WhomToAsk() string {
	switch {
	case m.Role == Local:
		return "this machine's owner"
	case m.Rule != "": // Its author may have left.
		return "a teammate with the role steer or admin"
	}
	return inert(m.Name)
}
