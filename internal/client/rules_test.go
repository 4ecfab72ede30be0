package client_test

import (
	"testing"
	"time"

	"meshd/internal/client"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/test/fixture"
)

func TestARuleForSomeoneWhoHasSinceBeenRevokedIsOnlyAWarning(t *testing.T) {
	ana := fixture.New(t, "ana", time.Now)
	ana.Found()
	ana.Admit(fixture.New(t, "ben", time.Now), membership.Steer, 1)
	const forBen = "[[rule]]\nname = 'a'\nwhere = 'ben'\ncommands = ['rm']\n"
	_, _, err := ana.ApplyRules(t.Context(), forBen, false)
	ana.Must(err)
	ana.Change(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: "ben", Role: membership.Revoked}, time.Now())
		return err
	})
	_, problems, warnings := client.New(ana.Ledger, t.TempDir()).CheckRules(forBen+"[[rule]]\nname = 'b'\nwhere = 'bne'\ncommands = ['rm']\n", false)
	if len(problems) != 1 || problems[0].Rule != "b" || len(warnings) != 1 || warnings[0].Rule != "a" {
		t.Errorf("the problems are %v, and the warnings %v", problems, warnings)
	}
}
