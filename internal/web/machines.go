package web

import (
	"cmp"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

const mayBeHeld = "may still be held: "

// machineRows judges each machine by its receipt for the line that decides how it stands. The worst come first.
func machineRows(s *status.Snapshot, f focus) (rows []row) {
	report := reports(s)
	for _, m := range f.machines {
		r := presenceRow(s, m)
		// Only a pause of all its sessions says more of a machine than its presence, unless something is in doubt.
		for _, h := range []*line.Held{f.pauses[m.Node], f.endings[m.Node]} {
			if h == nil {
				continue
			}
			i := slices.IndexFunc(report(h).Machines, func(got status.MachineReceipt) bool { return got.Node == m.Node })
			if i < 0 {
				continue
			}
			got := report(h).Machines[i]
			r.Outcome = got.Outcome
			if got.Outcome != status.OK || h.Kind.Traits().Holds && h.To.Whole() {
				r = receiptRow(s, h, report(h), got)
				break
			}
		}
		r.Alert = steer.Printable(strings.Join(m.Flags, "; "))
		if m.Self {
			r.Aside = "serves this page"
		}
		rows = append(rows, r)
	}
	if f.lead != nil {
		// Its report may also have a pass whose guests are not known.
		for _, got := range report(f.lead).Machines {
			if !slices.ContainsFunc(f.machines, func(m status.Machine) bool { return m.Node == got.Node }) {
				rows = append(rows, receiptRow(s, f.lead, report(f.lead), got))
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.Tone.rank()-b.Tone.rank(), strings.Compare(a.Title, b.Title)) })
	return rows
}

// presenceRow is for a machine of which no receipt has more to say.
func presenceRow(s *status.Snapshot, m status.Machine) row {
	r := row{Key: m.Node.String(), Title: m.Name, Tone: tonePlain, Label: "Connected", Detail: words.Tally(m)}
	switch {
	case blind(s):
		r.Tone, r.Label, r.Detail = toneUnsure, "Unknown", ""
	case !m.Self && !m.Connected:
		r.Tone, r.Label, r.Detail = toneUnsure, "Not connected", "last seen "+human.Ago(m.Seen, s.Now)
		if leftHeld(s, m) && !s.OwnerOf(m.Node).Holds(s.Now) {
			r.unresumed, r.Detail = true, mayBeHeld+r.Detail
		}
	case m.Unguarded > 0:
		r.Tone, r.Label = toneBad, "Unguarded"
	case s.OwnerOf(m.Node).Holds(s.Now):
		r.Label = "Owner holds"
	}
	return r
}

// leftHeld reports whether a machine had a session held when it was last seen, and no expiry or resume has come since. A pause
// can also end with nothing to confirm, as when its sender is revoked, and a machine that has not heard of that still obeys it.
func leftHeld(s *status.Snapshot, m status.Machine) bool {
	seen := m.Seen.UnixMilli()
	wasHeld := func(one status.Session) bool { return one.Listed && one.Paused }
	endedSince := func(h *line.Held) bool {
		expired := h.Kind.Traits().Holds && h.Expired(s.Now) && h.Expires() > seen
		return (expired || h.Arrived > seen && endsAPause(s, h)) && s.Counts(h) && s.Reaches(h, m.Node)
	}
	return slices.ContainsFunc(m.Sessions, wasHeld) && !slices.ContainsFunc(s.Steers, endedSince)
}

// receiptRow shows a machine's outcome. It is green only for a stop of all its sessions about which nothing is in doubt.
func receiptRow(s *status.Snapshot, h *line.Held, r status.Report, m status.MachineReceipt) row {
	out := row{Key: m.Node.String(), Title: m.Name, Detail: words.Detail(r, m, s.Now), Outcome: m.Outcome}
	switch {
	case m.Outcome != status.OK && blind(s) && m.Node != s.Self:
		out.Tone, out.Label, out.Detail = toneUnsure, "Unknown", ""
	case m.Outcome != status.OK:
		out.Tone, out.Label = alarm(m)
	case h.Stops() != steer.Leave:
		out.Tone, out.Label = toneStopped, "Stopped"
	default:
		out.Tone, out.Label = tonePaused, "Paused"
	}
	out.hookless = m.Said.NoHook && out.Tone.held()
	if h.Kind.Traits().Ends {
		out.unresumed, out.Detail = true, strings.TrimSuffix(mayBeHeld+out.Detail, ": ")
	} else if by, at := s.Resumer(h, m.Node); by != "" && m.Doubted(status.Overridden) {
		out.Time, out.Detail = at, "resumed by "+by+" "+human.Ago(at, s.Now)+"; "+out.Detail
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
