package words

import (
	"fmt"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

// warningOn says why a machine that has confirmed a line may not be held by it.
func warningOn(m status.MachineReceipt) string {
	var warnings []string
	warn := func(when bool, text string) {
		if when {
			warnings = append(warnings, text)
		}
	}
	said := m.Said
	warn(m.Unguarded > 0, human.Count(m.Unguarded, "unguarded agent")+" NOT held")
	warn(said.RanAnyway > 0, "a call that was refused ran all the same, in "+human.Count(said.RanAnyway, "session"))
	warn(said.Unhooked != "", "the hook is gone from "+said.Unhooked+", or switched off")
	warn(said.FailedOpen, "the hook failed open in the last hour")
	warn(said.NoHook, "no hook has ever run there")
	warn(m.Twin, "its key runs on two machines, and only one has answered")
	if len(warnings) > 0 {
		warnings[len(warnings)-1] += ": meshd doctor on that machine says why"
	}
	warn(said.Late && m.State == admission.Confirmed, "it came late by its date, and sessions that started meanwhile count as new: send it again")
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
