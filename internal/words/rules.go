package words

import (
	"fmt"
	"slices"
	"strings"

	"meshd/internal/human"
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
