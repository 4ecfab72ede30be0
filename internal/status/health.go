package status

import (
	"slices"

	"meshd/internal/agents"
	"meshd/internal/harness"
)

// maxHooks is well over the number of harnesses.
const maxHooks = 64

// Health is what a machine says of its own hooks and rules. It has fixed words and counts, and never a path or a setting.
type Health struct {
	Hooks []agents.Hook `json:"hooks"`
	// HookGone counts the live sessions in whose folders no hook would run.
	HookGone int `json:"hook_gone,omitempty"`
	// FailedOpen is set if the hook has let a call pass unchecked in the last hour.
	FailedOpen bool       `json:"failed_open,omitempty"`
	Rules      RuleHealth `json:"rules"`
}

// RuleHealth is how the team's rules stand on a machine.
type RuleHealth struct {
	// Version is the start of the one that it has, or empty.
	Version string `json:"version"`
	// InForce counts the rules that it enforces, Off those that its owner has switched off, and Skipped those that it does not understand.
	InForce int `json:"in_force"`
	Off     int `json:"off"`
	Skipped int `json:"skipped"`
	// Unwritten is set if its hook's files have other rules than these.
	Unwritten bool `json:"unwritten,omitempty"`
}

// Health returns this machine's, or nil if nothing looks at its hooks.
func (l *Local) Health() *Health {
	if l.Hooks == nil {
		return nil
	}
	set := &l.Rules.Team
	off := len(l.switchedOff(set))
	h := &Health{
		Hooks: append([]agents.Hook{}, l.Hooks()...), FailedOpen: l.Now.Sub(l.FailedOpen).Abs() < recent,
		Rules: RuleHealth{Version: shortVersion(set.Version), InForce: len(set.Rules) - off, Off: off, Skipped: len(set.Problems), Unwritten: l.RulesBehind},
	}
	for _, r := range l.Sessions {
		if slices.Contains(l.HookGone, r.ID) && r.Listed(l.Now) {
			h.HookGone++
		}
	}
	return h
}

func shortVersion(version string) string { return version[:min(len(version), 8)] }

// cleaned returns another machine's within the limits.
func (h *Health) cleaned() *Health {
	if h == nil {
		return nil
	}
	clean := *h
	clean.Hooks, clean.Rules.Version = []agents.Hook{}, Clean(shortVersion(h.Rules.Version))
	for _, hook := range h.Hooks[:min(len(h.Hooks), maxHooks)] {
		hook.Harness, hook.State = Clean(hook.Harness), harness.HookState(Clean(string(hook.State)))
		clean.Hooks = append(clean.Hooks, hook)
	}
	return &clean
}
