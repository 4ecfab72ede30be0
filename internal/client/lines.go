package client

import (
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/steer"
)

// Line is a line of the log, and what became of it on this machine.
type Line struct {
	ID   string     `json:"id"`
	Kind steer.Kind `json:"kind"`
	From string     `json:"from"`
	Node string     `json:"node"`
	To   string     `json:"to"`
	Text string     `json:"text"`
	Time time.Time  `json:"time"`
	// Role is what it counts under here, if it does.
	Role steer.Role `json:"role"`
	// State is admitted, deferred, refused, evicted, lifted, resumed or expired.
	State    string    `json:"state"`
	Reason   string    `json:"reason"`
	Expires  time.Time `json:"expires,omitzero"`
	AlsoNew  bool      `json:"also_new,omitempty"`
	Park     bool      `json:"park,omitempty"`
	Commands []string  `json:"commands,omitempty"`
	Paths    []string  `json:"paths,omitempty"`
	Tools    []string  `json:"tools,omitempty"`
	// Except lists the parts of a pause's address that a later resume has freed.
	Except []string `json:"except,omitempty"`
}

// The states of a line, besides deferred and refused.
const (
	Admitted = "admitted"
	Evicted  = "evicted"
	lifted   = "lifted"
	resumed  = "resumed"
	expired  = "expired"
)

// Log returns the lines held, in the order of their arrival.
func (c *Client) Log() []Line { return c.describeLines(c.Lines()) }

func (c *Client) describeLines(held []*ledger.Held) []Line {
	resumes := slices.DeleteFunc(c.Steers(), func(h *ledger.Held) bool { return h.Kind != steer.Resume })
	lines := make([]Line, len(held))
	for i, h := range held {
		lines[i] = c.describeLine(h, resumes)
	}
	return lines
}

func (c *Client) describeLine(h *ledger.Held, resumes []*ledger.Held) Line {
	l := Line{
		ID: h.ID, Kind: h.Kind, From: c.nodeName(h.Node), Node: h.Node, To: c.Describe(h.To), Text: h.Text, Time: Instant(h.MS),
		Role: h.Role, State: Admitted, Reason: h.Verdict.Reason, Expires: Instant(h.Expires()),
		AlsoNew: h.AlsoNew, Park: h.Park, Commands: h.Commands, Paths: h.Paths, Tools: h.Tools,
	}
	var whole bool
	if h.Kind == steer.Pause {
		whole, l.Except = c.freed(h, resumes)
	}
	switch {
	case h.Verdict.State != admission.Confirmed:
		l.State = string(h.Verdict.State)
	case h.Lifted:
		l.State = lifted
	case whole:
		l.State = resumed
	case c.Now().UnixMilli() >= h.Expires():
		l.State = expired
	case h.Evicted:
		l.State = Evicted
	}
	return l
}

// freed reports whether the resumes have ended all of a pause, or else which parts.
func (c *Client) freed(pause *ledger.Held, resumes []*ledger.Held) (whole bool, parts []string) {
	paused := reach(pause)
	for _, r := range resumes {
		switch freed := reach(r); {
		case !r.Answers(&pause.Message):
		case contains(freed, paused) && r.Role != steer.Local && c.holdsPrivate(pause):
			parts = []string{"all but this machine's private sessions"}
		case contains(freed, paused):
			return true, nil
		case overlap(freed, paused) && !slices.Contains(parts, c.Describe(r.To)):
			parts = append(parts, c.Describe(r.To))
		}
	}
	return false, parts
}

// holdsPrivate reports whether a pause covers a session that no other machine can resume.
func (c *Client) holdsPrivate(pause *ledger.Held) bool {
	private := c.Config().PrivatePaths
	if len(private) == 0 || pause.Role != steer.Local || !pause.ForThisMachine {
		return false
	}
	sessions, _ := c.table.Read(private)
	return slices.ContainsFunc(sessions, func(r *session.Record) bool { return r.Private && r.Listed(c.Now()) && pause.Covers(&r.Session) })
}

// reach returns where a line counts, with here spelled as a key. One that is
// refused counts on its sender's machine.
func reach(h *ledger.Held) steer.Address {
	a := h.To
	if h.LocalOnly || h.Verdict.State == admission.Refused {
		a.Node = h.Node
	}
	return a
}

func contains(outer, inner steer.Address) bool {
	return (outer.Node == "" || outer.Node == inner.Node) && outer.Names(&steer.Session{ID: inner.Session, Lane: inner.Lane})
}

// overlap reports whether two addresses may have a session in common.
func overlap(a, b steer.Address) bool {
	if a.Node != "" && b.Node != "" && a.Node != b.Node {
		return false
	}
	a.Node, b.Node = "", ""
	return contains(a, b) || contains(b, a) || (a.Session == "") != (b.Session == "")
}

// InForce returns the pauses, the standing vetoes, and the other lines that
// wait for new sessions, which count now. Evicted has those that would, but for
// the limit on admissions.
func (c *Client) InForce() (inForce, evicted []Line) {
	lasting := slices.DeleteFunc(c.Lines(), func(h *ledger.Held) bool { return h.Kind != steer.Pause && !h.Standing() && !h.AlsoNew })
	slices.SortFunc(lasting, func(a, b *ledger.Held) int { return steer.Compare(&a.Message, &b.Message) })
	inForce, evicted = []Line{}, []Line{}
	for _, l := range c.describeLines(lasting) {
		switch l.State {
		case Admitted:
			inForce = append(inForce, l)
		case Evicted:
			evicted = append(evicted, l)
		}
	}
	return inForce, evicted
}

// Refused returns the lines that do not count here, those that were never stored too.
func (c *Client) Refused() ([]Line, error) {
	lines := slices.DeleteFunc(c.Log(), func(l Line) bool { return l.State != string(admission.Refused) })
	refusals, err := c.Refusals()
	for _, r := range refusals {
		if !slices.ContainsFunc(lines, func(l Line) bool { return l.ID == r.ID && l.Reason == r.Reason }) {
			lines = append(lines, Line{
				ID: r.ID, Kind: r.Kind, From: c.nodeName(r.Node), Node: r.Node,
				Time: Instant(min(max(r.MS, 0), 1<<47)), State: string(admission.Refused), Reason: r.Reason,
			})
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.Time.Compare(b.Time) })
	return lines, err
}
