package words

import (
	"fmt"
	"slices"
	"strings"

	"meshd/internal/human"
	"meshd/internal/rules"
	"meshd/internal/status"
)

// Rules says in one line which rules are in force, and is empty if there are none.
func Rules(list status.RuleList) string {
	var parts, off []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	add(len(list.Rules) > 0, fmt.Sprintf("%s of the %s's, applied by %s (%.8s)", human.Count(len(list.Rules), "rule"), list.Scope, list.By, list.Version))
	add(len(list.Own) > 0, human.Count(len(list.Own), "rule")+" of this machine's own")
	add(len(list.Problems) > 0, "some are NOT enforced here, as this meshd does not understand them")
	for _, r := range slices.Concat(list.Rules, list.Own) {
		if len(r.OverriddenOn) > 0 {
			off = append(off, r.Name+" on "+strings.Join(r.OverriddenOn, " and "))
		}
	}
	add(len(off) > 0, "SWITCHED OFF: "+List(off))
	return strings.Join(parts, "; ")
}

// Limits lists a rule's limits, and is empty if it sets none.
func Limits(r status.Rule) string {
	var parts []string
	for i, n := range []int64{r.Repeats, r.CallsPerMinute, r.Tokens} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, []string{" repeats", " calls a minute", " tokens"}[i]))
		}
	}
	if r.WorkingFor != "" {
		parts = append(parts, r.WorkingFor+" since a prompt")
	}
	return strings.Join(parts, ", ")
}

// released says which holds of limits a resume has ended.
func released(r status.Report) (notes []string) {
	for _, m := range r.Machines {
		for _, one := range m.Said.Released {
			notes = append(notes, fmt.Sprintf("ends the hold of the rule %s on %.13s@%s, which has a fresh allowance", one.Rule, one.Session, m.Name))
		}
	}
	return notes[max(0, len(notes)-maxListed):]
}

// partlyMeasured names the limits that hold less than they say. Those that hold nothing are doubts.
func partlyMeasured(s *status.Snapshot, set *rules.Set, r status.Report) (notes []string) {
	for _, m := range r.Machines {
		for _, u := range m.Said.Unmeasured {
			if !u.Wholly() {
				notes = append(notes, "on "+m.Name+", "+u.String())
			}
		}
	}
	for _, u := range s.WantDaemon(set) {
		notes = append(notes, u.String()+": meshd run")
	}
	return notes
}
