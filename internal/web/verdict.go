package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// A tone is how good a piece of news is.
type tone string

// The tones, from the most urgent. Only toneStopped is green.
const (
	toneBad     tone = "bad"
	toneUnsure  tone = "unsure"
	tonePlain   tone = "plain"
	tonePaused  tone = "paused"
	toneStopped tone = "stopped"
)

func (t tone) held() bool { return t == toneStopped || t == tonePaused }

func (t tone) rank() int {
	return slices.Index([]tone{toneBad, toneUnsure, tonePlain, tonePaused, toneStopped}, t)
}

// leading returns the pause in force that comes nearest to stopping everything, or nil.
// The page follows its receipts.
func leading(s *status.Snapshot) (lead *line.Held) {
	reach := func(h *line.Held) (n int) {
		for _, wide := range []bool{h.To.Whole(), h.To.Node == "", h.Stops() != steer.Leave} {
			if n *= 2; wide {
				n++
			}
		}
		return n
	}
	inForce, _ := s.InForce() // oldest first
	for _, l := range inForce {
		if h := s.Line(l.ID); l.Kind.Traits().Holds && (lead == nil || reach(h) >= reach(lead)) {
			lead = h
		}
	}
	return lead
}

// blind reports whether the machine lacks the daemon that it needs to know how things stand.
func blind(s *status.Snapshot) bool {
	return !s.Network.Running && (s.Network.Stuck || len(s.Peers()) > 0)
}

// machineRows judges each machine by its receipt for the leading line, if there is one. The worst come first.
func machineRows(s *status.Snapshot, lead *line.Held) (rows []row) {
	machines := s.Machines()
	judged := map[membership.Key]bool{}
	if lead != nil {
		r := s.Report(lead)
		// A machine on which no hook has run, such as a relay, is as stopped as it can be
		// if no agent runs there. Every other warning is a reason for doubt.
		hookless := map[membership.Key]bool{}
		for i, m := range r.Machines {
			hookless[m.Node], r.Machines[i].Said.NoHook = m.Said.NoHook, false
		}
		r = words.Explain(s, lead, r, "")
		for _, m := range r.Machines {
			var known status.Machine
			if i := slices.IndexFunc(machines, func(k status.Machine) bool { return k.Node == m.Node }); i >= 0 {
				known = machines[i]
			}
			row := receiptRow(s, lead, r, m, known)
			row.hookless = hookless[m.Node] && row.Tone.held()
			if row.hookless {
				row.Detail += "; no hook has ever run there"
			}
			rows, judged[m.Node] = append(rows, row), true
		}
	}
	for _, m := range machines {
		if !judged[m.Node] {
			rows = append(rows, presenceRow(s, m))
		}
	}
	for i := range rows {
		if rows[i].Key == s.Self.String() {
			rows[i].Aside = "serves this page"
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.Tone.rank()-b.Tone.rank(), strings.Compare(a.Title, b.Title)) })
	return rows
}

// presenceRow is for a machine that no pause is addressed to.
func presenceRow(s *status.Snapshot, m status.Machine) row {
	r := row{Key: m.Node.String(), Title: m.Name, Tone: tonePlain, Label: "Connected", Detail: words.Tally(m)}
	switch {
	case blind(s):
		r.Tone, r.Label, r.Detail = toneUnsure, "Unknown", ""
	case !m.Self && !m.Connected:
		r.Tone, r.Label, r.Detail = toneUnsure, "Not connected", "last seen "+human.Ago(m.Seen, s.Now)
	case m.Unguarded > 0:
		r.Tone, r.Label = toneBad, "Unguarded"
	}
	return r
}

// receiptRow is green only for a machine that has confirmed a stop of all its sessions,
// has nothing left running, and would be heard if that changed.
func receiptRow(s *status.Snapshot, lead *line.Held, r status.Report, m status.MachineReceipt, known status.Machine) row {
	out := row{Key: m.Node.String(), Title: m.Name, Detail: words.Detail(r, m, s.Now)}
	running, freed := 0, m.Overridden
	for _, session := range r.Sessions {
		if session.Node == m.Node {
			running, freed = running+session.Running, freed || session.State == status.Overridden
		}
	}
	// A receipt leaves out the sessions that the line does not cover, such as private ones.
	free := 0
	for _, session := range known.Sessions {
		if session.Listed && !session.Stale && !session.Paused && session.State != status.Ended {
			free++
		}
	}
	stop := lead.Stops() != steer.Leave
	switch {
	case blind(s):
		out.Tone, out.Label, out.Detail = toneUnsure, "Unknown", ""
	case m.State == status.Pending && m.Connected:
		out.Tone, out.Label = toneUnsure, "Waiting"
	case m.State == status.Pending:
		out.Tone, out.Label = toneBad, "No answer"
	case m.State == admission.Deferred:
		out.Tone, out.Label = toneBad, "Deferred"
	case m.State != admission.Confirmed:
		out.Tone, out.Label = toneBad, "Refused"
	case m.Unguarded > 0:
		out.Tone, out.Label = toneBad, "Unguarded"
	case freed:
		out.Tone, out.Label = toneBad, "Resumed"
	case !m.Connected && !m.Indirect:
		out.Tone, out.Label = toneUnsure, "Out of reach"
		out.Detail = "it had confirmed, but cannot be asked now; last seen " + human.Ago(m.Seen, s.Now)
	case stop && running > 0:
		out.Tone, out.Label = toneBad, "Still running"
		out.Detail += "; " + words.Processes(status.SessionReceipt{Running: running})
	case m.Warning != "":
		out.Tone, out.Label = toneUnsure, "In doubt"
	case !lead.To.Whole():
		out.Tone, out.Label, out.Detail = tonePlain, "Confirmed", words.Tally(known)
	case known.Unguarded > 0:
		out.Tone, out.Label, out.Detail = toneBad, "Unguarded", words.Tally(known)
	case free > 0:
		out.Tone, out.Label = toneUnsure, "In part"
		out.Detail += "; " + human.Count(free, "session") + " not reported as held"
	case stop:
		out.Tone, out.Label = toneStopped, "Stopped"
	default:
		out.Tone, out.Label = tonePaused, "Paused"
	}
	return out
}

// verdictOf answers "is everything stopped?" from the machines' rows.
func verdictOf(s *status.Snapshot, lead *line.Held, machines []row, trouble error) row {
	held, names := 0, []string{}
	for _, m := range machines {
		if m.Tone.held() {
			held++
		} else {
			names = append(names, m.Title)
		}
	}
	v := row{Detail: fmt.Sprintf("%d of %s confirmed.", held, human.Count(len(machines), "machine"))}
	if lead != nil {
		v.Note = steer.Printable(lead.Text)
		v.Aside, v.Time = fmt.Sprintf("%s %s by %s, ends in %s", lead.Verb(), s.Describe(lead.To), s.NameOf(lead.Node), timeLeft(s, lead.Expires())), status.Instant(lead.MS)
	}
	tally := words.Tally(s.Machines()...)
	switch {
	case blind(s):
		cause := "is not running"
		if s.Network.Stuck {
			cause = "does not answer"
		}
		return row{Tone: toneUnsure, Title: "Lost the daemon", Detail: fmt.Sprintf(
			"The daemon on %s %s, so nothing is known of the other machines. A stop holds on %[1]s, and goes out when the daemon is back.", s.Name, cause)}
	case trouble != nil:
		return row{Tone: toneUnsure, Title: "Cannot tell", Detail: steer.Printable(trouble.Error())}
	case lead == nil:
		v.Tone, v.Title, v.Detail = tonePlain, "Agents are free to run", "No stop or pause is in force: "+tally+"."
	case !lead.To.Whole() || lead.To.Node != "" && len(machines) > 1:
		v.Tone, v.Title, v.Detail = tonePlain, "Not everything is stopped", "No stop or pause is for all agents: "+tally+"."
	case lead.Stops() == steer.Leave && len(names) > 0:
		v.Tone, v.Title, v.Detail = machines[0].Tone, "Not everything is paused", v.Detail+" Check "+words.List(names)+"."
	case len(names) > 0:
		v.Tone, v.Title, v.Detail = machines[0].Tone, "Not everything is stopped", v.Detail+" Check "+words.List(names)+"."
	case lead.Stops() == steer.Leave:
		v.Tone, v.Title, v.Detail = tonePaused, "Paused, not stopped", v.Detail+" Commands that were running go on."
		if !lead.AlsoNew {
			v.Detail += " New sessions are free to run."
		}
	default:
		v.Tone, v.Title = toneStopped, "Everything is stopped"
	}
	return v
}

func timeLeft(s *status.Snapshot, expires int64) string {
	return human.Span(max(0, status.Instant(expires).Sub(s.Now)))
}
