package simulation

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"meshd/test/internal/testbed"
)

// The usual seeds reach every milestone, and .ci/full runs more.
const usualSeeds, fullSeeds = 200, 1000

func defaultSeeds() uint64 {
	if testbed.Full() {
		return fullSeeds
	}
	return usualSeeds
}

var (
	seeds   = flag.Uint64("seeds", defaultSeeds(), "how many seeds to run")
	from    = flag.Uint64("from", 1, "the first of those seeds")
	oneSeed = flag.Uint64("seed", 0, "run only this seed, and log its schedule")
)

// A milestone is a situation that a run must get into, or it proves little.
type milestone string

const (
	sawDeferred   milestone = "a line dated ahead was deferred"
	sawLapse      milestone = "a steer lapsed by demotion"
	sawOutrun     milestone = "a line outran its grant"
	sawEndByID    milestone = "a resume ended a pause by id"
	sawHolding    milestone = "a pause held a session"
	sawLifted     milestone = "a veto was lifted"
	sawKeep       milestone = "a keep line reached another machine"
	sawFull       milestone = "a sender was refused for want of room"
	sawOutlived   milestone = "a steer outlived a flood"
	sawSteerQuota milestone = "a quota of steers was full"
	sawOtherQuota milestone = "a quota of other lines was full"
	sawPruned     milestone = "a resume was pruned before its time"
	sawHalving    milestone = "the refusal log was cut"
	sawStopLifted milestone = "a stop was lifted"
	sawReplaced   milestone = "a line with a key was ended"
	sawFreeze     milestone = "a veto outlasted two days"
	sawGuestHold  milestone = "a steer of the pass counted on its guest"
)

func TestNodesStaySafeAndAgreeUnderFaults(t *testing.T) {
	first, last := *from, *from+*seeds-1
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	reached := map[milestone]int{}
	for seed := first; seed <= last; seed++ {
		passed := t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			for m := range simulate(t, seed).reached {
				reached[m]++
			}
		})
		if !passed {
			t.Fatalf("seed %d failed; to repeat it: go test ./test/simulation -seed %d -v", seed, seed)
		}
	}
	for _, m := range []milestone{
		sawDeferred, sawLapse, sawOutrun, sawEndByID, sawHolding, sawLifted,
		sawKeep, sawFull, sawOutlived, sawSteerQuota, sawOtherQuota, sawPruned, sawHalving, sawStopLifted, sawReplaced, sawFreeze, sawGuestHold,
	} {
		t.Logf("%5d seeds: %s", reached[m], m)
		if reached[m] == 0 && last-first+1 >= usualSeeds {
			t.Errorf("in no seed: %s", m)
		}
	}
}

func TestASeedRepeatsItsRunToTheLastID(t *testing.T) {
	for _, seed := range []uint64{1, 2, 3, floodEvery} {
		var traces [2][]string
		for i := range traces {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { traces[i] = simulate(t, seed).trace })
		}
		if len(traces[0]) == 0 || !slices.Equal(traces[0], traces[1]) {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}

func simulate(t *testing.T, seed uint64) *world {
	const steps = 60
	w := newWorld(t, seed)
	floodAt := w.rand.IntN(steps)
	for step := range steps {
		if seed%floodEvery == 0 && step == floodAt {
			w.flood(seed / floodEvery)
		}
		w.step()
	}
	w.heal()
	w.checkAgreement()
	w.checkGuest()
	w.checkAllIsForgotten()
	return w
}
