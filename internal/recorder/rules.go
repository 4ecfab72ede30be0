package recorder

import (
	"slices"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/rules"
	"meshd/internal/status"
)

// rememberedVersions is how many versions of the rules are known to have been in force before.
const rememberedVersions = 64

// rules returns an event for the team's rules, and one for the machine's own, if another version has come into force.
func (s *state) rules(now *status.Snapshot) (events []history.Event) {
	events = s.supersededRules(now)
	for i, set := range now.Rules.Sets() {
		seen := s.Rules[i]
		last := ""
		if len(seen) > 0 {
			last = seen[len(seen)-1]
		}
		if set.Version == last {
			continue
		}
		e := applied(set, now)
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

// supersededRules returns an event for each version of the team's rules that lost, or was replaced, before it was seen in force.
func (s *state) supersededRules(now *status.Snapshot) (events []history.Event) {
	team, seen := &now.Rules.Team, s.Rules[0]
	isNew := func(version rules.Applied) bool { return !slices.Contains(seen, version.Version) }
	if team.Version == "" || !isNew(team.Applied) && !slices.ContainsFunc(team.Lost, isNew) {
		return nil
	}
	if len(seen) == 0 {
		seen = []string{""} // The last is the one in force, and none was.
	}
	for _, set := range rules.Superseded(now.Rules.Roster, seen) {
		seen = slices.Insert(seen, len(seen)-1, set.Version)
		if set.Time.After(s.Joined) {
			events = append(events, applied(&set, now))
		}
	}
	s.Rules[0] = seen
	return events
}

func applied(set *rules.Set, now *status.Snapshot) history.Event {
	return history.Event{
		Time: set.Time, Event: history.Rules, Machine: set.By, Line: set.Version, From: set.By, By: set.By, Node: set.Node,
		To: "all", Text: human.Count(len(set.Rules), "rule"), Team: TeamOf(now.Team),
	}
}
