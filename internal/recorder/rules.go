package recorder

import (
	"slices"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/status"
)

// rememberedVersions is how many versions of the rules are known to have been in force before.
const rememberedVersions = 64

// rules returns an event for the team's rules, and one for the machine's own, if another version has come into force.
func (s *state) rules(now *status.Snapshot) (events []history.Event) {
	for i, set := range now.Rules.Sets() {
		seen := s.Rules[i]
		last := ""
		if len(seen) > 0 {
			last = seen[len(seen)-1]
		}
		if set.Version == last {
			continue
		}
		e := history.Event{
			Time: set.Time, Event: history.Rules, Machine: set.By, Line: set.Version, From: set.By, By: set.By, Node: set.Node,
			To: "all", Text: human.Count(len(set.Rules), "rule"), Team: TeamOf(now.Team),
		}
		if set == &now.Rules.Own {
			e.To, e.Private = "here", true
		}
		switch {
		case set.Version == "":
			e.Time, e.Machine, e.Line, e.How = now.Now, now.Name, last, history.Lapsed
		case !slices.Contains(seen, set.Version):
		case set.Own:
			e.How = history.Restored
		default:
			e.Time, e.Machine, e.How = now.Now, now.Name, history.Restored
		}
		s.Rules[i] = append(seen[max(0, len(seen)-rememberedVersions):], set.Version)
		events = append(events, e)
	}
	return events
}
