package harness

import (
	"testing"

	"meshd/test/internal/testbed"
)

// secondTeam founds another team, and joins it from a second store in Ben's home.
func (d *desk) secondTeam() (kim, ben *testbed.Node) {
	kim, ben = d.cluster.Found("kim"), d.cluster.Node("ben")
	ben.Home = d.ben.Home
	ben.Must("join", kim.Invite("member"), "--name", "ben")
	ben.Start()
	d.cluster.WaitConnected(kim, ben)
	return kim, ben
}

func TestEitherOfTwoTeamsHoldsASession(t *testing.T) {
	inEach(t, having(isOriginal), func(d *desk) {
		kim, second := d.secondTeam()
		second.Must("install", d.harness.meshdName)
		d.trustHooks()
		a := d.headless()
		d.ana.Steer("pause", "all", "for the first team")
		a.wantRefused(d.touch, "paused", "for the first team")
		kim.Steer("pause", "all", "for the second team")
		d.ana.Steer("resume", "all")
		a.wantRefused(d.touch, "paused", "for the second team")
		kim.Steer("resume", "all")
		a.wantRuns(d.touch, "resumed")

		d.ben.Must("uninstall")
		kim.Steer("pause", "all", "the first team has left", "--also-new")
		d.headless().wantRefused(d.touch, "paused", "the first team has left")
	})
}
