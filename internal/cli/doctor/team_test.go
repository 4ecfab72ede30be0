package doctor

import (
	"strings"
	"testing"
	"time"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/internal/version"
)

func TestAMachineIsFineOnlyIfItSaysSoNow(t *testing.T) {
	now := time.Now()
	sound := func(change func(*status.Machine)) status.Machine {
		health := &status.Health{Hooks: []agents.Hook{{Harness: "claude", State: harness.HookWorks}}, Rules: status.RuleHealth{Version: "01234567", InForce: 1}}
		m := status.Machine{Name: "ben", Role: "member", Connected: true, Seen: now.Add(-3 * time.Hour), Version: version.String(), Health: health}
		change(&m)
		return m
	}
	s := &status.Snapshot{Local: &status.Local{Now: now}}
	s.Rules.Team = rules.Set{Applied: rules.Applied{Version: "0123456789", Time: now.Add(-time.Hour)}, Rules: make([]rules.Rule, 1)}
	for text, c := range map[string]struct {
		state  State
		change func(*status.Machine)
	}{
		"has fired":               {OK, func(*status.Machine) {}},
		"is from 3h ago":          {Warning, func(m *status.Machine) { m.Connected = false }},
		"nothing has been heard":  {Warning, func(m *status.Machine) { m.Version, m.Health = "", nil }},
		"too old to say":          {Broken, func(m *status.Machine) { m.Health = nil }},
		"it runs meshd v9":        {Warning, func(m *status.Machine) { m.Version = "v9" }},
		"does not know":           {Broken, func(m *status.Machine) { m.Health.Hooks[0].State = "of a later release" }},
		"the rules is none":       {Broken, func(m *status.Machine) { m.Health.Rules = status.RuleHealth{} }},
		"does not understand all": {Broken, func(m *status.Machine) { m.Health.Rules.Skipped = 1 }},
		"does not have the rules": {Broken, func(m *status.Machine) { m.Health.Rules.Unwritten = true }},
		"that no hook covers":     {Broken, func(m *status.Machine) { m.Unguarded = 1 }},
		"for 2 live sessions":     {Broken, func(m *status.Machine) { m.Health.HookGone = 2 }},
		"failed open":             {Warning, func(m *status.Machine) { m.Health.FailedOpen = true }},
		"has left the team":       {Warning, func(m *status.Machine) { m.Left = true }},
		"of another version":      {Warning, func(m *status.Machine) { m.Health.Hooks[0].State = harness.HookOtherBuild }},
		"on two machines":         {Broken, func(m *status.Machine) { m.Twin = true }},
	} {
		var f Findings
		f.link(s, sound(c.change))
		f = append(f, s.Findings(sound(c.change))...)
		t.Run(strings.Fields(text)[0], func(t *testing.T) { want(t, f, c.state, text) })
	}
}
