package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/steer"
)

// hitsWindow is how far back a rule's hits are counted.
const hitsWindow = 7 * 24 * time.Hour

// Rules lists the team's rules, or the machine's own, with their hits here and on the connected
// members. It also returns the names of the members whose hits are missing.
func (c *Client) Rules(ctx context.Context, own bool) (list status.RuleList, missing []string, err error) {
	s, err := c.Look(ctx)
	if err != nil {
		return list, nil, err
	}
	if list = s.RuleList(own); len(list.Rules)+len(list.Own) == 0 {
		return list, nil, nil
	}
	events, missing, err := c.History(ctx, history.Window{Since: s.Now.Add(-hitsWindow)})
	hits := map[string]int{}
	for _, e := range events {
		// A call that a rule refuses at once has no other event.
		isHit := e.Event == history.Matched || e.Event == history.Limit || e.Event == history.Blocked && e.Kind == steer.Block.Name()
		if isHit && e.Count > 0 {
			hits[e.Line] += e.Count
		}
	}
	for _, part := range [][]status.Rule{list.Rules, list.Own} {
		for i := range part {
			part[i].Hits = hits[part[i].ID]
		}
	}
	return list, missing, err
}

// RuleSet returns the rules that [Client.ApplyRules] would replace.
func (c *Client) RuleSet(own bool) (*rules.Set, error) {
	inForce := c.ledger.Rules()
	switch t := c.Team(); {
	case own || t.Roster == nil:
		return &inForce.Own, nil
	case t.Revoked():
		return nil, errors.New("this machine is no longer in " + t.Collective + ", and obeys none of its rules\nhint: --here is for rules of this machine's own")
	case !t.Sharing:
		return nil, errors.New(`this machine has share = "local", and obeys none of the team's rules` +
			"\nhint: change that in " + c.Dir().Path(store.Config) + ", or add --here for rules of this machine's own")
	}
	return &inForce.Team, nil
}

// CheckRules is [rules.Check] for a file that is to be applied here. It also finds the rules for a machine that there is not.
// If the rules in force name that machine too, then it has gone since and is no slip, so that is only a warning.
func (c *Client) CheckRules(file string, own bool) (list []rules.Rule, problems, warnings []rules.Problem) {
	list, problems = rules.Check(file)
	t, inForce := c.Team(), c.ledger.Rules().Own.Rules
	machines, unknown := []rules.Machine{{Name: t.Name, Key: t.Self}, {Name: steer.Here}}, "%q is not this machine, and its own rules reach no other"
	if !own && t.Roster != nil {
		inForce = c.ledger.Rules().Team.Rules
		machines, unknown = nil, "no member or pass is called %q\nhint: meshd members lists them, and a rule cannot be for one session"
		for _, m := range append(t.Roster.Members(), t.Roster.Passes()...) {
			machines = append(machines, rules.Machine{Name: m.Name, Key: m.Key})
		}
	}
	for _, r := range list {
		switch {
		case r.Machine == "" || slices.ContainsFunc(machines, r.IsFor):
		case slices.ContainsFunc(inForce, func(old rules.Rule) bool { return old.Machine == r.Machine }):
			warnings = append(warnings, r.Problem("where", 0, fmt.Sprintf("no machine or pass is called %q any more, so the rule applies nowhere", r.Machine)))
		default:
			problems = append(problems, r.Problem("where", 0, fmt.Sprintf(unknown, r.Machine)))
		}
	}
	return list, problems, warnings
}

// AppliedRules is the report of meshd rules apply.
type AppliedRules struct {
	status.Report
	Changed bool   `json:"changed"`
	Version string `json:"version"`
	// Diff is what has changed.
	Diff rules.Diff `json:"-"`
}

// ApplyRules makes a checked file the team's rules or the machine's own, and waits at most timeout to hear who enforces them.
func (c *Client) ApplyRules(ctx context.Context, file string, own bool, timeout time.Duration) (out AppliedRules, err error) {
	if _, err := c.RuleSet(own); err != nil {
		return out, err
	}
	_ = c.Record(ctx) // The version that goes is to be in the history first. The caller records again.
	before, after, err := c.ledger.ApplyRules(ctx, file, own || c.Team().Roster == nil)
	c.Wake(ctx) // The version is to be on its way before the question about it.
	if err != nil {
		return out, err
	}
	out = AppliedRules{Changed: before.Version != after.Version, Version: after.Version, Diff: before.Compare(after.Rules)}
	if out.Report, err = c.askAbout(ctx, &after, timeout); err != nil {
		return out, fmt.Errorf("the rules are applied, but there is no report: %w", err)
	}
	if len(before.Rules) > 0 && len(after.Rules) == 0 {
		out.Notes = append(out.Notes, "the file has no rules, so this ended "+human.Count(len(before.Rules), "rule")+" and left none")
	}
	if n := len(c.ledger.Rules().Own.Rules); n > 0 && !after.Own {
		out.Notes = append(out.Notes, "this machine also obeys "+human.Count(n, "rule")+" of its own; to drop those: meshd rules apply --here /dev/null")
	}
	return out, nil
}

// askAbout returns the report of a line that asks each machine whether it enforces a version. It uses one from the log if it can.
func (c *Client) askAbout(ctx context.Context, set *rules.Set, timeout time.Duration) (status.Report, error) {
	if set.Own {
		timeout = 0 // No other machine answers, and the report then says whether a daemon runs.
	}
	lines, soon := c.ledger.Lines(), c.ledger.Now().Add(time.Hour)
	i := slices.IndexFunc(lines, func(h *line.Held) bool {
		return h.Kind == steer.Rules && h.Rules == set.Version && h.Sender == c.Team().Self && h.LocalOnly == set.Own && !h.Expired(soon)
	})
	switch {
	case i >= 0 && timeout == 0:
		return c.Await(ctx, lines[i], 0)
	case i >= 0:
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return c.Follow(ctx, lines[i], UntilAnswered())
	}
	order := steer.Order{Kind: steer.Rules, Rules: set.Version, Text: fmt.Sprintf("%s (%.8s)", human.Count(len(set.Rules), "rule"), set.Version)}
	if set.Own {
		order.To.Node = steer.Here
	}
	sent, err := c.ledger.Send(ctx, order)
	if err != nil {
		return status.Report{}, err
	}
	return c.Await(ctx, sent[0], timeout)
}

// liftRule returns the order that switches off the rule with a name, if there is such a rule.
func (c *Client) liftRule(name string, hereOnly bool) (order steer.Order, found bool, err error) {
	for _, set := range c.ledger.Rules().Sets() {
		switch r := set.Find(name); {
		case r == nil:
		case !hereOnly && !set.Own:
			return order, true, fmt.Errorf("%s is one of the team's rules, which only an admin's meshd rules apply ends\n"+
				"hint: --here switches it off on this machine for a day, which the team sees", r.Name)
		default:
			return set.Lift(r.Name), true, nil
		}
	}
	return order, false, nil
}
