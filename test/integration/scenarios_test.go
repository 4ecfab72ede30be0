package integration

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// A scenario is written once, for a cluster of any kind.
type scenario struct {
	name string
	run  func(*testing.T, *testbed.Cluster)
	// services are the machines that it uses, from compose.yaml.
	services string
	// networked is set if the machines need networks of their own.
	networked bool
}

func scenarios() []scenario {
	const five = "ana ben cy dee eli"
	return []scenario{
		{"SteersReachEverySession", steersReachEverySession, five, false},
		{"AMembersSteerIsRefusedElsewhere", aMembersSteerIsRefusedElsewhere, five, false},
		{"DemotionAndRevocationLapseAPause", demotionAndRevocationLapseAPause, five, false},
		{"AStandingVetoBlocksUntilLifted", aStandingVetoBlocksUntilLifted, "ana ben", false},
		{"AParkedCallGoesOnAtTheResume", aParkedCallGoesOnAtTheResume, "ana ben", false},
		{"ABurstLosesNothing", aBurstLosesNothing, five, false},
		{"AKilledNodeRestarts", aKilledNodeRestarts, five, false},
		{"AFrozenNodeThaws", aFrozenNodeThaws, five, false},
		{"APauseOutlivesItsSender", aPauseOutlivesItsSender, "ana ben cy", false},
		{"APartitionHeals", aPartitionHeals, five, true},
		{"ANodeReturnsWithANewAddress", aNodeReturnsWithANewAddress, "ana ben cy", true},
		{"TwoNetworksShareOnlyARelay", twoNetworksShareOnlyARelay, "ana ben hub fay gus", true},
		{"TwelveMembersShareAnAddress", twelveMembersShareAnAddress, "ana ben", true},
		{"LANFindsAMemberWhenAllAddressesAreStale", lanFindsAMemberWhenAllAddressesAreStale, "lou mia", true},
		{"ALocalNodeAdmitsNobody", aLocalNodeAdmitsNobody, "ana ben cy", false},
	}
}

func TestLoopback(t *testing.T) {
	for _, s := range scenarios() {
		if !s.networked {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, testbed.Local(t, programs))
			})
		}
	}
}

func TestNamespaces(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, testbed.Namespaces(t, programs))
		})
	}
}

func TestCompose(t *testing.T) {
	if !strings.Contains(flag.Lookup("test.run").Value.String(), "Compose") && os.Getenv(testbed.RequireCompose) != "1" {
		t.Skipf("the container scenarios take minutes: ask for them with -run Compose or %s=1", testbed.RequireCompose)
	}
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, testbed.Compose(t, programs, strings.Fields(s.services)...))
		})
	}
}

// fiveMachines is a connected team in which ana is the admin, ben and cy steer,
// dee is a member and eli observes, with a session on each machine.
type fiveMachines struct {
	ana, ben, cy, dee, eli *testbed.Node
	all                    []*testbed.Node
	sessions               crew
}

func foundFive(c *testbed.Cluster) (f fiveMachines) {
	f.ana = c.Found("ana")
	f.ben, f.cy = c.Join(f.ana, "ben", "steer"), c.Join(f.ana, "cy", "steer")
	f.dee, f.eli = c.Join(f.ana, "dee", "member"), c.Join(f.ana, "eli", "observe")
	f.all = []*testbed.Node{f.ana, f.ben, f.cy, f.dee, f.eli}
	f.sessions = crewOn(f.all...)
	c.WaitConnected()
	return f
}

// timeRecovery logs how long it takes from the start of a repair until its
// effect is seen. That includes the test's own commands, so it is an upper bound.
func timeRecovery(t *testing.T, event string, repairAndWait func()) {
	t.Helper()
	start := time.Now()
	repairAndWait()
	t.Logf("recovery after %s: %.2f s (target 5 s)", event, time.Since(start).Seconds())
}
