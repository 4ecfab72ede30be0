package words

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

// warningOn gives the doubts about a machine that has confirmed a line, and what else is worth knowing of it.
func warningOn(h *line.Held, m status.MachineReceipt) string {
	if m.State != admission.Confirmed || m.Overridden {
		return ""
	}
	var warnings []string
	for _, d := range m.Doubts {
		warnings = append(warnings, d.Text)
	}
	warn := func(when bool, text string) {
		if when {
			warnings = append(warnings, text)
		}
	}
	// None of these leaves an agent running.
	said := m.Said
	warn(said.Unhooked != "" && said.HookGone == 0, "the hook is gone from "+said.Unhooked+", or switched off, though no session needs it now")
	warn(said.FailedOpen && !said.FailedSince, "the hook failed open in the last hour, though not on a session that this holds")
	warn(said.NoHook, "no hook has ever run there")
	warn(h.Stops() == steer.Kill && said.Stops == steer.Suspend, `its owner has accept_stops = "suspend", so commands are suspended and not killed`)
	return strings.Join(warnings, "; ")
}

// costs says what a stop cannot prevent in the harnesses that it holds.
func costs(r status.Report, now time.Time) (notes []string) {
	var spending []string
	for _, m := range r.Machines {
		for _, s := range m.Said.Sessions {
			if s.KillsAt != 0 && len(notes) < maxListed {
				notes = append(notes, fmt.Sprintf("the harness of %.8s@%s will kill its suspended command by %s, or at the limit that the call or its settings give: resume it before then to keep its work",
					s.ID, m.Name, human.Clock(status.Instant(s.KillsAt), now)))
			}
			if s.Spends != "" && !slices.Contains(spending, s.Spends) {
				spending = append(spending, s.Spends)
			}
		}
	}
	if len(spending) > 0 {
		notes = append(notes, "if another tool's hook keeps a turn going in "+List(spending)+", a stop cannot end it: no tool runs, but the model may be called")
	}
	return notes
}

// clocks names the addressed machines whose clocks are too far from this one.
func clocks(s *status.Snapshot, r status.Report) (notes []string) {
	for _, m := range r.Machines {
		if ahead := time.Duration(s.Network.Peers[m.Node].AheadMS) * time.Millisecond; ahead.Abs() > steer.Skew && len(notes) < maxListed {
			notes = append(notes, Clock(m.Name, ahead)+": switch on network time on both")
		}
	}
	return notes
}

// Clock says how another machine's clock stands to this one's.
func Clock(name string, ahead time.Duration) string {
	if ahead < 0 {
		return fmt.Sprintf("%s's clock is %s behind this one", name, human.Span(ahead))
	}
	return fmt.Sprintf("%s's clock is %s ahead of this one", name, human.Span(ahead))
}

// Unguarded counts a report's agents that no hook covers.
func Unguarded(r status.Report) (n int) {
	for _, m := range r.Machines {
		n += m.Unguarded
	}
	return n
}
