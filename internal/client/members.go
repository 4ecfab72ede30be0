package client

import (
	"context"
	"slices"
	"time"

	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/membership"
)

// Changed is what a change of role did to one member.
type Changed struct {
	Name    string          `json:"name"`
	Node    membership.Key  `json:"node"`
	Role    membership.Role `json:"role"`
	Was     membership.Role `json:"was"`
	Changed bool            `json:"changed"`
	// Lapsed and Returned are the steers that this ends, and those that it brings back.
	Lapsed   []status.Line `json:"lapsed"`
	Returned []status.Line `json:"returned"`
	// Appointed are the admins whom the member appointed, who stay.
	Appointed []string `json:"appointed"`
	Undone    int      `json:"undone"`
	Restored  []string `json:"restored"`
	Dropped   []string `json:"dropped"`
	// Tickets has the ids of the tickets that end, and Passes the names of the passes.
	Tickets []string `json:"tickets"`
	Passes  []string `json:"passes"`
	// RulesUndone is set if the rules in force are taken back, and Relay if the team loses one.
	RulesUndone bool `json:"rules_undone"`
	Relay       bool `json:"relays"`
	// DryRun is set if nothing was done.
	DryRun bool `json:"dry_run,omitempty"`
}

// Change gives members their roles, all or none, and reports whether a daemon is there to tell the others.
func (c *Client) Change(ctx context.Context, changes ...team.Change) (all []Changed, running bool, err error) {
	network := c.Network(ctx)
	c.copyHistories(ctx, changes)
	before := c.lastingNow(network)
	var outcomes []team.Outcome
	n, err := c.edit(ctx, func(t *team.Team, now time.Time) (err error) {
		outcomes, err = t.ChangeAll(changes, now)
		return err
	})
	if err != nil || len(outcomes) == 0 {
		return nil, n.Running, err
	}
	return describeChanges(outcomes, network, before, c.lastingNow(network)), n.Running, nil
}

// TryChange returns what [Client.Change] would, and changes nothing.
func (c *Client) TryChange(ctx context.Context, changes ...team.Change) ([]Changed, error) {
	now, err := c.Look(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := c.ledger.Team().Plan(changes, c.ledger.Now())
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	then, err := c.ledger.Supposing(plan.Roster, now.Sessions)
	if err != nil {
		return nil, err
	}
	then.Network = now.Network
	all := describeChanges(plan.Outcomes, now.Network, lasting(now), lasting(then))
	for i := range all {
		all[i].DryRun = true
	}
	return all, nil
}

// describeChanges tells of at least one change, given the steers in force before and after them all.
func describeChanges(outcomes []team.Outcome, n status.Network, before, after []status.Line) (all []Changed) {
	for _, o := range outcomes {
		all = append(all, Changed{
			Name: o.Name, Node: o.Key, Role: o.New, Was: o.Old, Changed: !o.Unchanged || len(o.Passes) > 0, Lapsed: []status.Line{}, Returned: []status.Line{},
			Appointed: names(o.Appointed), Undone: o.Undone, Restored: names(o.Restored), Dropped: names(o.Dropped),
			Tickets: append([]string{}, o.Tickets...), Passes: names(o.Passes),
			RulesUndone: o.RulesUndone, Relay: !o.Unchanged && o.New == membership.Revoked && n.Peers[o.Key].Relay,
		})
	}
	// What is in force depends on them all, so a line goes with its sender, and otherwise with the last change.
	for _, l := range missing(before, after, false) {
		// The guests of a pass that ends keep what holds them.
		if slices.ContainsFunc(all, func(c Changed) bool { return slices.Contains(c.Passes, l.To) }) {
			continue
		}
		i := slices.IndexFunc(all, func(c Changed) bool { return c.Name == l.From })
		if i < 0 {
			i = len(all) - 1
		}
		all[i].Lapsed = append(all[i].Lapsed, l)
	}
	all[len(all)-1].Returned = missing(after, before, true)
	return all
}

func (c *Client) lastingNow(n status.Network) []status.Line {
	s, _ := c.Snapshot(n) // The change will say what is wrong with the store.
	return lasting(s)
}

// lasting returns the lines that a change of the team can end.
func lasting(s *status.Snapshot) []status.Line {
	lines, _ := s.InForce()
	return append(lines, s.Unused()...)
}

// missing returns the lines that are not among others. If wider is set, so is
// a pause that is resumed for more there than here.
func missing(lines, others []status.Line, wider bool) []status.Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l status.Line) bool {
		return slices.ContainsFunc(others, func(o status.Line) bool { return o.ID == l.ID && (!wider || len(o.Except) <= len(l.Except)) })
	})
}

func names(entries []membership.Entry) []string {
	out := []string{}
	for _, e := range entries {
		out = append(out, e.Name)
	}
	return out
}
