package client

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/receipt"
	"meshd/steer"
)

// Headline says in a few words what the line does. It claims no more than the
// machines have confirmed.
func (r Report) Headline(now time.Time) string {
	confirmed, overridden := 0, r.has(receipt.Overridden)
	for _, m := range r.Machines {
		overridden = overridden || m.Overridden
		if m.State == admission.Confirmed {
			confirmed++
		}
	}
	until := " until " + human.Clock(r.Expires, now)
	var text string
	switch {
	case r.State == Expired:
		return fmt.Sprintf("the %s expired at %s", steer.Printable(string(r.Kind)), human.Clock(r.Expires, now))
	case confirmed == 0:
		return steer.Printable(string(r.Kind)) + " sent, but NOT confirmed"
	case r.Resumed():
		return "NOT paused any more: a later resume has ended it"
	case r.Kind == steer.Pause && overridden:
		text = "paused only in part" + until
	case r.Kind == steer.Pause:
		text = "paused" + until
	case r.Kind == steer.Resume:
		text = "resumed"
	case r.Kind == steer.Lift:
		text = "lifted"
	case r.Standing:
		text = "veto in force" + until
	case r.State == Queued && r.has(receipt.Dropped) && !r.has(receipt.Due):
		text = string(r.Kind) + " reached no session"
	case r.State == Queued:
		text = string(r.Kind) + " queued" + until
	default:
		text = string(r.Kind) + " delivered"
	}
	if confirmed < len(r.Machines) {
		text += fmt.Sprintf(", but confirmed by only %d of %d machines", confirmed, len(r.Machines))
	}
	return text
}

// Detail says how things stand on one of the report's machines.
func (r Report) Detail(m MachineReceipt, now time.Time) string {
	switch {
	case m.State == receipt.Pending && !now.Before(r.Expires):
		return "never answered"
	case m.State == receipt.Pending && r.unasked:
		return "not waited for: meshd receipts " + r.ID[:8]
	case m.State == receipt.Pending && m.Connected:
		return "connected, but has not answered yet"
	case m.State == receipt.Pending && m.Seen.IsZero():
		return "not connected; gets it when it is"
	case m.State == receipt.Pending:
		return "last seen " + human.Ago(m.Seen, now) + "; gets it when it is back"
	case m.State != admission.Confirmed:
		return m.Reason
	}
	counts := map[string]int{}
	for _, s := range r.Sessions {
		if s.Node == m.Node {
			counts[s.State]++
		}
	}
	var parts []string
	for _, state := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	parts = []string{strings.Join(parts, ", "), m.Reason, m.Warning}
	if len(counts) == 0 && r.Kind != steer.Lift && r.State != Expired {
		parts[0] = "no sessions"
	}
	if len(counts) == 0 && m.Overridden {
		parts[0] = "overridden by a later resume"
	}
	if !m.Connected && !m.Seen.IsZero() {
		parts = append(parts, "last seen "+human.Ago(m.Seen, now))
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}

// Terms says what a line in force does beyond its kind, and then its text.
func (l Line) Terms() string {
	var terms []string
	add := func(prefix string, values ...string) {
		for _, v := range values {
			terms = append(terms, prefix+steer.Printable(v))
		}
	}
	add("command ", l.Commands...)
	add("path ", l.Paths...)
	add("tool ", l.Tools...)
	if l.AlsoNew {
		add("", "new sessions too")
	}
	if l.Park {
		add("", "parks")
	}
	add("resumed for ", l.Except...)
	text := strings.TrimPrefix(Quote(l.Text), ": ")
	if len(terms) == 0 {
		return text
	}
	return strings.TrimSpace("[" + strings.Join(terms, "; ") + "] " + text)
}
