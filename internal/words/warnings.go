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

// warningOn says why a machine that has confirmed a line may not be held by it.
func warningOn(h *line.Held, m status.MachineReceipt) string {
	var warnings []string
	warn := func(when bool, text string) {
		if when {
			warnings = append(warnings, text)
		}
	}
	said := m.Said
	warn(m.Unguarded > said.Subagents, human.Count(m.Unguarded-said.Subagents, "unguarded agent")+" NOT held")
	warn(said.RanAnyway > 0, "a call that was refused ran all the same, in "+human.Count(said.RanAnyway, "session"))
	warn(said.Unhooked != "", "the hook is gone from "+said.Unhooked+", or switched off")
	warn(said.FailedOpen, "the hook failed open in the last hour")
	warn(said.NoHook, "no hook has ever run there")
	warn(m.Twin, "its key runs on two machines, and only one has answered")
	if len(warnings) > 0 {
		warnings[len(warnings)-1] += ": meshd doctor on that machine says why"
	}
	warn(said.Hookless > 0, human.Count(said.Hookless, "program")+" under meshd exec with no hook NOT held: only meshd stop holds those")
	warn(m.Unguarded > 0 && said.Subagents > 0, human.Count(said.Subagents, "subagent")+" NOT held, as Goose runs no hook in one: its owner can end it with Ctrl-C")
	warn(said.Late && m.State == admission.Confirmed, "it came late by its date, and sessions that started meanwhile count as new: send it again")
	asked, holds := h.Stops(), m.State == admission.Confirmed && !m.Overridden
	foreign := slices.ContainsFunc(said.Sessions, func(s status.SessionState) bool { return len(s.Unreached) > 0 })
	warn(m.Old && asked != steer.Leave, "its meshd parks calls but does not stop running commands, and needs an upgrade")
	warn(m.Old && h.Standing(), "its meshd matches patterns more narrowly, and needs an upgrade")
	warn(m.Old && h.Key != "", "its meshd does not replace a line by its key, and needs an upgrade")
	warn(holds && !m.Old && asked != steer.Leave && said.Stops == steer.Leave, `its owner has accept_stops = "none", so running commands go on`)
	warn(holds && asked == steer.Kill && said.Stops == steer.Suspend, `its owner has accept_stops = "suspend", so commands are suspended and not killed`)
	warn(said.Stops != steer.Leave && foreign, "a command runs as another user, and goes on")
	return strings.Join(warnings, "; ")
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
