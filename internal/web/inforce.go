package web

import (
	"fmt"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// stopRows has every stop and pause that is known to hold anywhere. The list scrolls, so
// the widest and the owners' come first, where no number of alerts' pauses can bury them.
func stopRows(s *status.Snapshot, f focus) []row {
	rows := ownerRows(s, f)
	for _, l := range f.stops {
		if l.ID == f.lead.ID {
			rows = slices.Insert(rows, 0, lineRow(s, l))
		} else {
			rows = append(rows, lineRow(s, l))
		}
	}
	return rows
}

// ownerRows has the other machines whose owners hold sessions there. Such a line never leaves its machine, so it cannot be lifted from here.
func ownerRows(s *status.Snapshot, f focus) (rows []row) {
	for _, m := range f.machines {
		if m.Self {
			continue
		}
		if o := s.OwnerOf(m.Node); o.Holds(s.Now) {
			since := status.Instant(o.Since)
			r := row{
				Key: m.Node.String(), Title: "held on " + m.Name, Aside: "by its owner", Time: since,
				Detail: fmt.Sprintf("%s, since %s", human.Count(o.Sessions, "session"), human.Ago(since, s.Now)),
			}
			if !m.Connected {
				r.Detail += ", as last heard"
			}
			r.Detail += " · ask " + m.Name + " why, or to end it"
			rows = append(rows, r)
		}
	}
	return rows
}

// steerRows has what is in force besides.
func steerRows(s *status.Snapshot, f focus) (rows []row) {
	for _, l := range f.others {
		rows = append(rows, lineRow(s, l))
	}
	for i, h := range f.vetoes {
		r := lineRow(s, s.Fate(h))
		if i < maxVetoes {
			r.Detail = readBy(s.About(h).Report(h)) + " · " + r.Detail
		}
		rows = append(rows, r)
	}
	if text := words.Rules(s.RuleList(false)); text != "" {
		rows = append(rows, row{Key: "rules", Title: "rules", Detail: text})
	}
	return rows
}

// readBy says how far a plain veto has got.
func readBy(r status.Report) string {
	states := map[string]int{}
	for _, session := range r.Sessions {
		states[session.State]++
	}
	text := "read by " + human.Count(states[status.Shown], "session")
	if states[status.Due] > 0 {
		text += fmt.Sprintf(", waits for %d", states[status.Due])
	}
	if r.Pending() > 0 {
		text += ", no answer from " + human.Count(r.Pending(), "machine")
	}
	return text
}

// address names the serving machine, as "here" would seem to mean the phone.
func address(s *status.Snapshot, to string) string {
	if part, found := strings.CutSuffix(to, steer.Here); found && (part == "" || strings.HasSuffix(part, "@")) {
		return part + s.Name
	}
	return to
}

// lineItem is a line as a dialog lists it.
func lineItem(s *status.Snapshot, l status.Line) row {
	text := steer.Printable(l.Text)
	l.Text = ""
	return row{
		Key: l.ID, Title: l.Verb() + " " + address(s, l.To), Aside: "by " + l.From, Time: l.Time, Note: text,
		Code: strings.TrimSuffix(strings.TrimPrefix(words.Terms(l), "["), "]"),
	}
}

func lineRow(s *status.Snapshot, l status.Line) row {
	r := lineItem(s, l)
	r.Action = liftAction(s, l)
	r.Detail = fmt.Sprintf("ends in %s · %.8s", human.Span(max(0, l.Expires.Sub(s.Now))), l.ID)
	return r
}

// latestRow says who has confirmed the last steer, whoever sent it, unless the verdict does or a pause has come since.
func latestRow(s *status.Snapshot, f focus) row {
	h := f.latest
	if h == nil {
		return row{Key: "none"}
	}
	out := row{Key: h.ID}
	inVerdict := h == f.lead && h.To == steer.Address{}
	if inVerdict || f.lastHold(s) > h.Arrived || s.Now.Sub(status.Instant(h.MS)) > latestSpan {
		return out
	}
	r := reports(s)(h)
	unconfirmed := slices.DeleteFunc(slices.Clone(r.Machines), func(m status.MachineReceipt) bool { return m.State == admission.Confirmed })
	out.Time = status.Instant(h.MS)
	out.Detail = fmt.Sprintf("%d of %d confirmed the %s by %s, sent to %s.", len(r.Machines)-len(unconfirmed), len(r.Machines), r.Kind, s.NameOf(h.Node), address(s, r.To))
	for _, m := range r.Machines {
		if m.Outcome != status.OK {
			out.Detail += fmt.Sprintf(" %s: %s.", m.Name, words.Detail(r, m, s.Now))
		}
	}
	return out
}
