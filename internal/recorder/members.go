package recorder

import (
	"maps"
	"slices"

	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/membership"
)

// members returns an event for each machine or pass that has joined, has another role, or is gone.
func (s *state) members(now *status.Snapshot) (events []history.Event) {
	entered := TeamOf(now.Team) != s.Team
	if entered {
		s.Team, s.Joined = TeamOf(now.Team), now.Now
	}
	current := map[string]history.Event{}
	if now.Roster != nil {
		for _, m := range slices.Concat(now.Roster.Members(), now.Roster.Passes()) {
			current[m.Key.String()] = history.Event{To: m.Name, Kind: string(m.Role), Line: m.Grant.String(), Team: TeamOf(now.Team)}
		}
	}
	for node, old := range s.Members {
		key, _ := membership.ParseKey(node)
		if _, stays := current[node]; stays {
			continue
		}
		delete(s.Members, node)
		if inTeam := old.Team == TeamOf(now.Team); inTeam || old.To == now.Name {
			gone := history.Event{Time: now.Now, Event: history.Member, Machine: now.Name, To: old.To, Node: node, Line: old.Line, Team: old.Team}
			gone.Kind, gone.Text = history.Left, "was "+old.Kind
			if inTeam && now.Roster.Revoked(key) {
				gone.Kind = string(membership.Revoked)
			}
			gone.By = ChangedBy(gone, now.Team)
			events = append(events, gone)
		}
	}
	// One that has said that it leaves stays on the roster until it is revoked.
	for node, old := range s.Members {
		if key, _ := membership.ParseKey(node); now.Network.Peers[key].Left && old.How != history.Left {
			old.How = history.Left
			s.Members[node] = old
			events = append(events, history.Event{
				Time: now.Now, Event: history.Member, Machine: now.Name, To: old.To, Node: node, Line: old.Line, Team: old.Team,
				Kind: history.Left, How: history.Left, Text: "was " + old.Kind,
			})
		}
	}
	for _, node := range slices.Sorted(maps.Keys(current)) {
		e, old := current[node], s.Members[node]
		if e.Kind == old.Kind {
			continue
		}
		e.Time, e.Event, e.Machine, e.Node, e.Text = now.Now, history.Member, now.Name, node, history.Joined
		if old.Kind != "" {
			e.Text = "was " + old.Kind
		}
		e.By = ChangedBy(e, now.Team)
		s.Members[node] = e
		// Those that a new member finds there did not join at that time.
		if !entered || node == now.Self.String() || e.By == now.Name {
			events = append(events, e)
		}
	}
	return events
}

// ChangedBy names who signed the change in a member's event, or is empty if the roster does not say.
func ChangedBy(e history.Event, team status.Team) string {
	if team.Roster == nil || e.Kind == history.Left {
		return ""
	}
	grant, _ := membership.ParseID(e.Line)
	signer := team.Roster.GrantedBy(grant)
	if e.Kind == string(membership.Revoked) {
		key, _ := membership.ParseKey(e.Node)
		signer = team.Roster.RevokedBy(key)
	}
	switch signer {
	case membership.Key{}:
		return ""
	case team.Roster.Collective():
		return history.Root
	}
	return team.NameOf(signer.String())
}
