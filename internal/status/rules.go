package status

import (
	"fmt"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/rules"
	"meshd/membership"
	"meshd/steer"
)

// RuleList is the JSON of meshd rules.
type RuleList struct {
	rules.Applied
	// Scope is team, or machine for a machine's own rules.
	Scope string `json:"scope"`
	Rules []Rule `json:"rules"`
	// Own are this machine's rules, if it obeys those beside the team's.
	Own []Rule `json:"own"`
	// Lost are the versions that were applied at the same time, and are not in force.
	Lost []rules.Applied `json:"lost"`
	// Problems says what this machine does not enforce, since it does not understand it.
	Problems []rules.Problem `json:"problems"`
}

// Rule is one rule in force.
type Rule struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// Hits counts the calls that it has matched in the last week, or the times that its limit was reached.
	Hits         int      `json:"hits"`
	ID           string   `json:"id"`
	Reason       string   `json:"reason"`
	Where        string   `json:"where"`
	Commands     []string `json:"commands,omitempty"`
	Paths        []string `json:"paths,omitempty"`
	Tools        []string `json:"tools,omitempty"`
	SecondPerson bool     `json:"second_person,omitempty"`
	Between      string   `json:"between,omitempty"`
	// These are its limits, as in the file.
	Repeats        int64  `json:"repeats,omitempty"`
	CallsPerMinute int64  `json:"calls_per_minute,omitempty"`
	Tokens         int64  `json:"tokens,omitempty"`
	WorkingFor     string `json:"working_for,omitempty"`
	// OverriddenOn names the machines whose owners have switched it off, and OffUntil says until when that is so here.
	OverriddenOn []string  `json:"overridden_on"`
	OffUntil     time.Time `json:"off_until,omitzero"`
}

// RuleSet returns the team's rules, or this machine's own if those are asked for or it obeys no team.
func (l *Local) RuleSet(own bool) *rules.Set {
	if own || l.Rules.Roster == nil {
		return &l.Rules.Own
	}
	return &l.Rules.Team
}

// RuleList lists the rules of [Local.RuleSet], without their hits.
func (s *Snapshot) RuleList(own bool) RuleList {
	set := s.RuleSet(own)
	list := RuleList{
		Applied: set.Applied, Scope: "machine", Rules: s.rulesOf(set), Own: []Rule{},
		Lost: append([]rules.Applied{}, set.Lost...), Problems: append([]rules.Problem{}, set.Problems...),
	}
	if set == &s.Rules.Team {
		list.Scope, list.Own, list.Problems = "team", s.rulesOf(&s.Rules.Own), append(list.Problems, s.Rules.Own.Problems...)
	}
	return list
}

func (s *Snapshot) rulesOf(set *rules.Set) []Rule {
	list := []Rule{}
	for _, r := range set.Rules {
		v := r.Veto
		v.To.Node = r.Machine
		out := Rule{
			Name: r.Name, Action: v.Action.Name(), ID: set.ID(r.Name), Reason: v.Text, Where: v.To.String(), Commands: v.Commands, Paths: v.Paths, Tools: v.Tools,
			SecondPerson: v.SecondPerson, OverriddenOn: []string{}, OffUntil: s.Rules.OffUntil(r.Name, s.Now),
			Repeats: r.Limit.Repeats, CallsPerMinute: r.Limit.CallsPerMinute, Tokens: r.Limit.Tokens,
		}
		if r.Limit.WorkingMS > 0 {
			out.WorkingFor = human.Span(time.Duration(r.Limit.WorkingMS) * time.Millisecond)
		}
		if h := r.Hours; h != (steer.Hours{}) {
			out.Between = fmt.Sprintf("%02d:%02d-%02d:%02d", h.From/60, h.From%60, h.To/60, h.To%60)
		}
		out.OverriddenOn = append(out.OverriddenOn, s.endedElsewhere(out.ID)...)
		if !out.OffUntil.IsZero() {
			out.OverriddenOn = append(out.OverriddenOn, s.Name)
		}
		list = append(list, out)
	}
	return list
}

// switchedOff returns the start of the id of each of a set's rules that this machine's owner has switched off.
func (l *Local) switchedOff(set *rules.Set) (ids []string) {
	for name, until := range l.Rules.Off {
		if steer.SwitchedOff(until, l.Now) && set.Find(name) != nil {
			ids = append(ids, set.ID(name)[:shortID])
		}
	}
	slices.Sort(ids)
	return ids
}

// rules fills in the receipt for a line that asks whether a version of the rules is enforced.
func (r *Receipt) rules(h *line.Held, l *Local) {
	set := l.RuleSet(h.LocalOnly)
	r.Reached, r.Rules = true, set.Version
	if set.Is(h.Rules) {
		r.Rules, r.RulesSkipped, r.RulesOff = h.Rules, len(set.Problems), len(l.switchedOff(set))
		r.Unmeasured = l.Unmeasured(set)
		return
	}
	// A version that has arrived and is not in force was replaced, has lost or was undone.
	r.Overridden = h.LocalOnly
	if id, err := membership.ParseID(h.Rules); err == nil && l.Rules.Roster != nil && !h.LocalOnly {
		_, r.Overridden = l.Rules.Roster.RulesVersion(id)
	}
	switch {
	case r.Overridden && set.Version == "":
		r.Reason = "it enforces no rules"
	case r.Overridden:
		r.Reason = fmt.Sprintf("it enforces the version that %s applied (%.8s)", set.By, set.Version)
	}
}

const tooOldForRules = "its meshd is too old for rules, enforces none, and needs an upgrade"

// knowsNoRules reports whether a machine has refused a line about the rules because it is too old for them.
func knowsNoRules(h *line.Held, said Receipt) bool {
	return h.Kind == steer.Rules && said.State == admission.Refused && said.Reason == admission.UnknownKind
}

// ofRules adds the doubts about whether a machine enforces all of a version of the rules.
func (d *doubts) ofRules(h *line.Held, said Receipt) {
	d.add(said.Rules != h.Rules, Behind, "this version of the rules has not reached it yet: if that lasts, meshd doctor on that machine says why")
	d.add(said.RulesSkipped > 0, Upgrade, "its meshd does not understand all of the rules, and enforces only the rest: it needs an upgrade")
	d.add(said.RulesOff > 0, lifted, "its owner has switched off "+human.Count(said.RulesOff, "rule")+" for up to a day: meshd rules says which")
	for _, u := range said.Unmeasured {
		d.add(u.Wholly(), "unmeasured", u.String()+": give the rule working_for or calls_per_minute too")
	}
}
