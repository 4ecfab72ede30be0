package steer

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Limit is the kind of a rule that sets limits. It has no traits, so a line of this kind does nothing.
const Limit Kind = "limit"

// Figures are what a session has used, or the most that a rule lets it use. A zero sets no limit.
type Figures struct {
	Repeats        int64 `json:"repeats,omitempty"`
	CallsPerMinute int64 `json:"calls_per_minute,omitempty"`
	Tokens         int64 `json:"tokens,omitempty"`
	// WorkingMS is the time since its person's last prompt.
	WorkingMS int64 `json:"working_ms,omitempty"`
}

// A Trip says that a session has reached a limit. The zero Trip says that it has not.
type Trip struct {
	// Rule is the id of the rule, and Reason its reason. Figure says what the session had used.
	Rule   string `json:"rule"`
	Reason string `json:"reason,omitempty"`
	Figure string `json:"figure"`
	MS     int64  `json:"ms"`
	// Session is the one that reached it, which may be an earlier one of the same lane.
	Session string `json:"session"`
}

// Text gives the figure and the reason.
func (t Trip) Text() string {
	if t.Reason == "" {
		return t.Figure
	}
	return t.Figure + ": " + t.Reason
}

// HoldOf returns the pause that stands for a session's trip, given the rules that set limits. Like any pause it
// lasts until a resume, or for a day. It is nil if the session has no trip, or the rule no longer holds anything.
func HoldOf(s *Session, limits []*Message, now time.Time) *Message {
	trip := s.Trip
	i := slices.IndexFunc(limits, func(m *Message) bool { return m.ID == trip.Rule })
	// No resume could end a trip that lies in the future, as after the clock was set back.
	if i < 0 || trip.MS > now.Add(time.Second).UnixMilli() {
		return nil
	}
	rule := limits[i]
	if rule.Action == Watch || SwitchedOff(rule.OffUntil, now) {
		return nil
	}
	hold := &Message{
		ID:    rule.ID[:min(len(rule.ID), 16)] + "-" + strconv.FormatInt(trip.MS, 16) + "-" + s.ID,
		Order: Order{Kind: Pause, To: Address{Session: s.ID}, Text: trip.Text(), Park: true, Action: rule.Action},
		MS:    trip.MS, Arrived: trip.MS, Name: rule.RuleTitle(), Role: rule.Role, Rule: rule.Rule,
	}
	if rule.Action == Halt {
		hold.Stop = Suspend
	}
	return hold
}

// WithHolds returns the lines and the holds of some sessions together, oldest first.
func WithHolds(lines, limits []*Message, sessions []*Session, now time.Time) []*Message {
	all := slices.Clip(lines)
	for _, s := range sessions {
		if hold := HoldOf(s, limits, now); hold != nil {
			all = append(all, hold)
		}
	}
	if len(all) > len(lines) {
		slices.SortFunc(all, Compare)
	}
	return all
}

// IsHold reports whether the message is from [HoldOf].
func (m *Message) IsHold() bool { return m.Rule != "" && m.Kind == Pause }

// CameAfter reports whether the line came after an instant of this machine's clock.
func (m *Message) CameAfter(ms int64) bool { return m.came() > ms }

// heldSession returns the session that a person would name to end a pause of s.
func (m *Message) heldSession(s *Session) string {
	if m.IsHold() {
		return cmp.Or(s.Trip.Session, m.To.Session)
	}
	return m.To.Session
}
