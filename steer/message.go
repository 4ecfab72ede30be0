package steer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Role is the right under which a line counts on this machine.
type Role string

// The roles. Local is that of this machine's own lines, whatever its member role.
const (
	Local   Role = "local"
	Admin   Role = "admin"
	Steerer Role = "steer"
	Member  Role = "member"
)

// Steers reports whether a steer counts under the role.
func (r Role) Steers() bool { return r == Local || r == Admin || r == Steerer }

// Order is what a sender asks for.
type Order struct {
	Kind Kind    `json:"kind"`
	To   Address `json:"to"`
	Text string  `json:"text"`
	// ForMS stands in for the TTL, if it is not zero.
	ForMS int64 `json:"for_ms,omitempty"`
	// AlsoNew extends the line to sessions that start after it.
	AlsoNew bool `json:"also_new,omitempty"`
	// Park makes a paused tool call wait instead of being refused.
	Park bool `json:"park,omitempty"`
	// Unseen marks a pause that made its machine's store, so that no session there was known.
	Unseen bool `json:"unseen,omitempty"`
	// Stop says what a pause does to the commands that are running.
	Stop Stop `json:"stop,omitempty"`
	// Key names the line, so that a later one of its sender's with that key replaces it.
	Key string `json:"key,omitempty"`
	// Commands, Paths and Tools are the patterns of a standing veto.
	Commands []string `json:"commands,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	Tools    []string `json:"tools,omitempty"`
	// Action is what a standing veto does to a call that it matches.
	Action Action `json:"action,omitempty"`
	// SecondPerson is set if a call that waits cannot be allowed from its own machine.
	SecondPerson bool `json:"second_person,omitempty"`
	// Lifts is the id of the line that a lift ends.
	Lifts string `json:"lifts,omitempty"`
	// Request is the id of the request that an answer is to. An allow in advance has none: it
	// Waives a standing veto, by its [Message.RuleID], for the one command in Commands.
	Request string `json:"request,omitempty"`
	Waives  string `json:"waives,omitempty"`
	// Rules is the version that a line of that kind asks about.
	Rules string `json:"rules,omitempty"`
}

// Standing reports whether the order is a veto that also blocks tool calls.
func (o *Order) Standing() bool {
	return o.Kind == Veto && len(o.Commands)+len(o.Paths)+len(o.Tools) > 0
}

// Blocks reports whether the order keeps tool calls from running: it is a pause, a stop or a standing veto.
func (o *Order) Blocks() bool { return o.Kind.holds() || o.Standing() }

// Longest returns the longest that such an order can be made to count.
func (o *Order) Longest() time.Duration {
	if o.Standing() {
		return StandingTTL
	}
	return TTL
}

// Long reports whether the order counts for longer than the TTL.
func (o *Order) Long() bool { return o.ForMS > TTL.Milliseconds() }

// Verb returns the command that sends such an order: its kind, or stop.
func (o *Order) Verb() string {
	if o.Stops() != Leave {
		return "stop"
	}
	return string(o.Kind)
}

// SaysTheSame reports whether a session would read the same in two orders, their lifetimes aside.
func (o *Order) SaysTheSame(other *Order) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return o.Kind == other.Kind && o.To == other.To && o.Text == other.Text && o.Action == other.Action && o.SecondPerson == other.SecondPerson &&
		same(o.Commands, other.Commands) && same(o.Paths, other.Paths) && same(o.Tools, other.Tools)
}

// Check returns an error if the order exceeds a limit.
func (o *Order) Check() error {
	if n := len(inert(o.Text)); n > MaxText {
		return fmt.Errorf("the text takes %d bytes, and the limit is %d", n, MaxText)
	}
	if n := len(o.patterns()); n > maxPatternBytes {
		return fmt.Errorf("the patterns take %d bytes, and the limit is %d", n, maxPatternBytes)
	}
	if o.ForMS < 0 || o.ForMS > o.Longest().Milliseconds() {
		return fmt.Errorf("a line cannot last %v: the limit is %v", time.Duration(o.ForMS)*time.Millisecond, o.Longest())
	}
	if len(o.Key) > maxKey || Printable(o.Key) != o.Key {
		return fmt.Errorf("a key is printable text of at most %d bytes", maxKey)
	}
	if o.Kind == Lift && o.Lifts == "" {
		return errors.New("a lift must name the line that it ends")
	}
	if o.Kind.Traits().Answers {
		return cmp.Or(o.checkAnswer(), o.To.check())
	}
	return o.To.check()
}

// Message is a line: an order as it was signed, and what this machine knows of it.
type Message struct {
	ID string `json:"id,omitempty"`
	Order
	// Node is the sender's key, and Grant the id of the grant that it acts under.
	Node  string `json:"node"`
	Grant string `json:"grant,omitempty"`
	MS    int64  `json:"ms"`
	// Ends lists the pauses that a resume ends although they are dated after it.
	Ends []string `json:"ends,omitempty"`
	// Outlast is just past the date of the latest of those. Of a long veto, and of its lift, it is when that expires.
	Outlast int64 `json:"outlast,omitempty"`
	// Outranks lists the resumes that came before a pause although they are dated after it.
	Outranks []string `json:"outranks,omitempty"`
	// Repeats is the id of the first of the vetoes that this one replaces unchanged.
	Repeats string `json:"repeats,omitempty"`

	// The rest is this machine's knowledge, and is not signed.

	Name    string `json:"name,omitempty"`
	Role    Role   `json:"role,omitempty"`
	Arrived int64  `json:"arrived,omitempty"`
	// Lag is how far the sender's clock was found to be behind this one, in milliseconds.
	Lag int64 `json:"lag,omitempty"`
	// Rule is set if this is no line, but stands for the team's rule of that name.
	Rule string `json:"rule,omitempty"`
	// Hours is when that rule applies, and OffUntil the end of the owner's lift of it.
	Hours    Hours `json:"hours,omitzero"`
	OffUntil int64 `json:"off_until,omitempty"`
	// Limit is what that rule allows a session, if it is of the kind [Limit].
	Limit Figures `json:"limit,omitzero"`
	// Lifted is set if a lift, or a later line with its key, has ended the line.
	Lifted bool `json:"-"`
}

// Expires returns the instant from which the line no longer counts.
func (m *Message) Expires() int64 {
	if m.Rule != "" && !m.IsHold() {
		return never
	}
	if m.ForMS > 0 && !m.Kind.Traits().Ends {
		return m.MS + min(m.Lag+m.ForMS, max(m.ForMS, TTL.Milliseconds()))
	}
	return m.Kept() + TTL.Milliseconds()
}

// ShownAs returns the id under which it is recorded that a session was shown the
// line. A veto that is sent again unchanged is no news to one that saw it before.
func (m *Message) ShownAs() string {
	if m.Kind == Veto && m.Repeats != "" {
		return m.Repeats
	}
	return m.ID
}

// Kept returns the date by which the line is pruned. A resume is kept as if it
// were dated after every pause that it ends, so that none of them outlives it.
func (m *Message) Kept() int64 { return max(m.MS, m.Outlast) }

// Compare orders lines by date, then id.
func Compare(a, b *Message) int {
	if a.MS != b.MS {
		return cmp.Compare(a.MS, b.MS)
	}
	return strings.Compare(a.ID, b.ID)
}

// Date dates a new line, given the pauses, resumes and other lines that its
// sender holds and does not refuse. It comes after each pause and resume that
// counts now, so that an answer wins on a slow clock too.
func (m *Message) Date(held []*Message, now time.Time) {
	m.MS = now.UnixMilli()
	// Twice the skew: a line dated after one at the very edge is just past it.
	near := now.Add(2 * Skew).UnixMilli()
	for _, h := range held {
		answers := h.Kind.holds() || h.Kind.frees() || h.ID == m.Lifts
		if answers && h.Role != "" && h.MS <= near {
			m.MS = max(m.MS, h.MS+1)
		}
	}
	m.keepToTheEnd()
	for _, h := range slices.Backward(held) {
		if m.Kind == Lift && h.ID == m.Lifts && h.Long() {
			m.Outlast = max(m.Outlast, h.Outlast)
		}
		const most = 200 // keeps the line within its size
		ended := m.Kind.frees() && h.Kind.holds() || m.Kind == Lift && h.ID == m.Lifts
		if ended && h.MS >= m.MS && len(m.Ends) < most {
			m.Ends = append(m.Ends, h.ID)
			m.Outlast = max(m.Outlast, h.MS+1)
		}
		if m.Kind.holds() && h.Kind.frees() && h.MS >= m.MS && len(m.Outranks) < most {
			m.Outranks = append(m.Outranks, h.ID)
		}
	}
}

// keepToTheEnd has a long veto be kept as if it were dated at its expiry,
// which is the date that every version prunes by.
func (m *Message) keepToTheEnd() {
	if m.Long() {
		m.Outlast = m.MS + m.ForMS
	}
}
