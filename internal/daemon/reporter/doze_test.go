package reporter

import (
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/session"
	"meshd/steer"
)

func TestAnIdleMachineLooksAtItsSessionsLessOftenUnlessAPauseHolds(t *testing.T) {
	for _, paused := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			team := running(t, "ana", "ben")
			ana, ben := team[0], team[1]
			roundAfter := func(d time.Duration) {
				pass(d)
				must(t, ben.Round())
				pass(2 * time.Second)
			}
			must(t, session.NoteFired(ben.ledger.Dir(), "generic")) // The first time is news.
			roundAfter(0)
			if paused {
				ana.send(steer.Order{Kind: steer.Pause}, ben)
			}
			roundAfter(dozeTime)
			ben.hookUnwatched("prompt", "s")
			roundAfter(time.Second)
			if !paused {
				ana.wantSessions(ben)
				roundAfter(dozeStep)
			}
			ana.wantSessions(ben, "s working")
		})
	}
}
