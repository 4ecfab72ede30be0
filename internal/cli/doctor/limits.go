package doctor

import (
	"fmt"
	"slices"

	"meshd/internal/client"
	"meshd/internal/harnesses"
	"meshd/internal/status"
	"meshd/steer"
)

// limits names those that cannot be measured here, and the sessions that one holds.
func (f *Findings) limits(c *client.Client, s *status.Snapshot) {
	for _, set := range s.Rules.Sets() {
		for _, u := range s.Unmeasured(set) {
			f.add("rules", Warning, u.String(), "give the rule working_for or calls_per_minute too, which hold in every harness")
		}
		for _, u := range s.WantDaemon(set) {
			f.add("rules", Warning, u.String(), "meshd setup starts the daemon as a service, and meshd run in a terminal")
		}
	}
	for _, r := range s.Sessions {
		if !r.Listed(s.Now) {
			continue
		}
		if hold := s.Hold(r); hold != nil {
			f.add("agents", Warning, fmt.Sprintf("session %.13s is held by %s: %s", r.ID, hold.Name, hold.Text), "meshd resume "+r.ID+" gives it a fresh allowance")
		}
		i := slices.IndexFunc(s.EnforcedRules, func(m *steer.Message) bool { return m.Limit.Tokens > 0 && m.Covers(&r.Session) })
		program := harnesses.Lookup(r.Harness)
		if i < 0 || s.Activity[r.ID].Calls == 0 || program != nil && !program.CountsTokens() {
			continue
		}
		if _, known := r.Tokens(c.Dir()); !known {
			f.add("rules", Warning, fmt.Sprintf("the tokens of session %.13s (%s) are unknown, so the limit of the rule %s does NOT hold it", r.ID, r.Harness, s.EnforcedRules[i].Rule),
				"use a version that docs/harnesses.md lists, or have a home-made agent send its tokens")
		}
	}
}
