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

// blind reports whether the machine lacks the daemon that it needs to know how things stand.
func blind(s *status.Snapshot) bool {
	return !s.Network.Running && len(s.Peers()) > 0
}

// machineRows judges each machine by its receipt for the leading line, if there is one. The worst come first.
func machineRows(s *status.Snapshot, lead *line.Held) (rows []row) {
	machines := s.Machines()
	judged := map[membership.Key]bool{}
	if lead != nil {
		r := words.Explain(s, lead, s.Report(lead), "")
		for _, m := range r.Machines {
			var known status.Machine
			if i := slices.IndexFunc(machines, func(k status.Machine) bool { return k.Node == m.Node }); i >= 0 {
				known = machines[i]
			}
			row := receiptRow(s, lead, r, m, known)
			row.hookless = m.Said.NoHook && row.Tone.held()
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

// receiptRow shows a machine's outcome. It is green only for a stop of all its sessions about which nothing is in doubt.
func receiptRow(s *status.Snapshot, lead *line.Held, r status.Report, m status.MachineReceipt, known status.Machine) row {
	out := row{Key: m.Node.String(), Title: m.Name, Detail: words.Detail(r, m, s.Now), Outcome: m.Outcome}
	switch {
	case m.Outcome != status.OK && blind(s) && m.Node != s.Self:
		out.Tone, out.Label, out.Detail = toneUnsure, "Unknown", ""
	case m.Outcome != status.OK:
		out.Tone, out.Label = alarm(m)
	case !lead.To.Whole():
		out.Tone, out.Label, out.Detail = tonePlain, "Confirmed", words.Tally(known)
	case lead.Stops() != steer.Leave:
		out.Tone, out.Label = toneStopped, "Stopped"
	default:
		out.Tone, out.Label = tonePaused, "Paused"
	}
	return out
}

// alarm names the gravest doubt about a machine. It is red if an agent is known to run there, or nobody can be asked.
func alarm(m status.MachineReceipt) (tone, string) {
	unreached := func(s status.SessionState) bool { return len(s.Unreached) > 0 }
	switch {
	case m.State == status.Pending && m.Connected:
		return toneUnsure, "Waiting"
	case m.State == status.Pending:
		return toneBad, "No answer"
	case m.State == admission.Deferred:
		return toneBad, "Deferred"
	case m.State != admission.Confirmed:
		return toneBad, "Refused"
	case m.Doubted(status.Unguarded):
		return toneBad, "Unguarded"
	case m.Outcome == status.Failed:
		return toneBad, "Resumed"
	case m.Doubted(status.Away) && m.Connected:
		return toneUnsure, "Waiting"
	case m.Doubted(status.Away):
		return toneUnsure, "Out of reach"
	case m.Doubted(status.Running), m.Said.Stops != steer.Leave && slices.ContainsFunc(m.Said.Sessions, unreached):
		return toneBad, "Still running"
	case m.Doubted(status.Free):
		return toneUnsure, "In part"
	}
	return toneUnsure, "In doubt"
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
		v.Outcome = s.Report(lead).Outcome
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
		return row{Tone: toneUnsure, Outcome: v.Outcome, Title: "Lost the daemon", Detail: fmt.Sprintf(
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
