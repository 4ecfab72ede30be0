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
}

// Change gives members their roles, all or none, and reports whether a daemon is there to tell the others.
func (c *Client) Change(ctx context.Context, changes ...team.Change) (all []Changed, running bool, err error) {
	network := c.Network(ctx)
	c.copyHistories(ctx, changes)
	before := c.steersInForce(network)
	var outcomes []team.Outcome
	n, err := c.edit(ctx, func(t *team.Team, now time.Time) (err error) {
		outcomes, err = t.ChangeAll(changes, now)
		return err
	})
	if err != nil || len(outcomes) == 0 {
		return nil, n.Running, err
	}
	after := c.steersInForce(network)
	for _, o := range outcomes {
		all = append(all, Changed{
			Name: o.Name, Node: o.Key, Role: o.New, Was: o.Old, Changed: !o.Unchanged, Lapsed: []status.Line{}, Returned: []status.Line{},
			Appointed: names(o.Appointed), Undone: o.Undone, Restored: names(o.Restored), Dropped: names(o.Dropped),
		})
	}
	// What is in force depends on them all, so a line goes with its sender, and otherwise with the last change.
	for _, l := range missing(before, after, false) {
		i := slices.IndexFunc(all, func(c Changed) bool { return c.Name == l.From })
		if i < 0 {
			i = len(all) - 1
		}
		all[i].Lapsed = append(all[i].Lapsed, l)
	}
	all[len(all)-1].Returned = missing(after, before, true)
	return all, n.Running, nil
}

func (c *Client) steersInForce(n status.Network) []status.Line {
	s, _ := c.Snapshot(n) // The change will say what is wrong with the store.
	lines, _ := s.InForce()
	return lines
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
