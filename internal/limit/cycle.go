package limit

import (
	"slices"
	"time"

	"meshd/internal/harness"
)

const (
	// longestCycle is the most calls in a cycle.
	longestCycle = 5
	// slowCall is the time after which a call that succeeds is a look at something, unless files are being written.
	slowCall = 30 * time.Second
	// longestPoll is how long an agent may wait for one and the same failure to go away.
	longestPoll = time.Hour
)

// A cycle follows the calls of one agent. A step is a call with its result.
type cycle struct {
	agent, at uint64
	// open is a call that has begun, and will have no event if it fails.
	open uint64
	// writing counts down the calls after one that wrote a file, and failing those after one that failed.
	writing, failing uint64
	// changed is when the last step came that was new, and run counts the steps since the last wait.
	changed, run uint64
	// last has the latest steps, newest first.
	last [2 * longestCycle]uint64
	// rounds counts how often a round has had the steps of the one before it, in any order, since parallel calls
	// end in any. It has a count for each length of a round, and for each step at which one of that length may end.
	rounds [longestCycle * (longestCycle + 1) / 2]uint64
}

// end takes in a call that has ended, or that was refused.
func (c *cycle) end(e *harness.Event, now time.Time) {
	slow := !e.Result.Failed && c.writing == 0 && now.Sub(time.UnixMilli(int64(c.at))) >= slowCall
	c.at, c.writing, c.failing = uint64(now.UnixMilli()), max(c.writing, 1)-1, max(c.failing, 1)-1
	if len(e.Paths) > 0 {
		c.writing = longestCycle
	}
	if e.Failing() {
		c.failing = longestCycle
	}
	switch waits := slow || e.Phase == harness.PostTool && e.Waits(); {
	case !e.Result.Known() && (e.Silent || e.Tool == ""): // It is part of another call, or no call at all.
	case !e.Result.Known() && !waits:
		c.forget()
	default:
		c.add(uint64(e.CallDigest().WithResult(e)), now)
		if waits && (c.failing == 0 || now.Sub(time.UnixMilli(int64(c.changed))) < longestPoll) {
			c.run = 0
			clear(c.rounds[:])
		}
	}
}

func (c *cycle) forget() {
	c.run = 0
	clear(c.last[:])
	clear(c.rounds[:])
}

func (c *cycle) add(step uint64, now time.Time) {
	if !slices.Contains(c.last[:], step) {
		c.changed = uint64(now.UnixMilli())
		clear(c.rounds[:])
	}
	copy(c.last[1:], c.last[:])
	c.last[0] = step
	c.run++
	for n := uint64(1); n <= longestCycle; n++ {
		count := &c.rounds[n*(n-1)/2+c.run%n]
		if *count++; c.run < 2*n || !sameSteps(c.last[:n], c.last[n:2*n]) {
			*count = 0
		}
	}
}

func sameSteps(a, b []uint64) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
