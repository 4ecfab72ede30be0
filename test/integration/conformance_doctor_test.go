package integration

import (
	"slices"
	"strings"
	"testing"

	"meshd/internal/cli/doctor"
	"meshd/test/internal/testbed"
)

func TestDoctorFollowsATeamsTroubles(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	finds := func(n *testbed.Node, code int, state doctor.State, text string) {
		t.Helper()
		c.Wait("doctor on "+n.Name+" finds "+text, func() bool {
			r := n.Run("doctor", "--json")
			return r.Code == code && slices.ContainsFunc(testbed.Decode[struct{ Findings doctor.Findings }](r).Findings, func(f doctor.Finding) bool {
				return f.State == state && strings.Contains(f.Text, text)
			})
		})
	}
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	finds(ana, 0, doctor.Warning, "ben is connected, but reports no hook event")
	ben.Claude("session-1", "")
	finds(ana, 0, doctor.OK, "ben is connected")

	ben.Stop()
	finds(ana, 1, doctor.Warning, "ben is not connected")
	finds(ana, 1, doctor.Broken, "no daemon listens there")
	finds(ben, 1, doctor.Broken, "the team's pauses do not arrive")

	ben.Start()
	c.WaitConnected(ana, ben)
	ana.Must("members", "revoke", "ben")
	finds(ben, 1, doctor.Broken, "is revoked")
}
