package session

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"meshd/internal/store"
)

const (
	// settleTime is how long after an idle session's last event its transcripts may still grow.
	settleTime = time.Minute
	// saveSize is the most bytes that are read before what they came to is saved.
	saveSize = 32 << 20
)

// A Counter counts sessions' tokens for as long as a process lasts, and reads only what
// their transcripts have gained since it, or anyone who saved a count, last did. It is safe for concurrent use.
type Counter struct {
	dir store.Dir

	// counting is held while files are read, and mu only for totals.
	counting sync.Mutex
	counts   map[string]*count
	mu       sync.Mutex
	totals   map[string]int64
}

type count struct {
	*meter
	// stamp is that of the meter's file when it was read.
	stamp store.Stamp
	// unsaved is set while the meter is ahead of that file.
	unsaved bool
	// at is when it was last brought up to date.
	at time.Time
}

// NewCounter returns a counter for a store.
func NewCounter(dir store.Dir) *Counter { return &Counter{dir: dir, counts: map[string]*count{}} }

// Totals returns the known totals as last counted, by session. Callers share the map.
func (c *Counter) Totals() map[string]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.totals
}

// Count brings the totals of some sessions up to date, and returns all. It writes nothing.
func (c *Counter) Count(records []*Record, now time.Time) map[string]int64 {
	c.counting.Lock()
	defer c.counting.Unlock()
	for _, r := range records {
		c.update(r, now, math.MaxInt64)
	}
	return c.publish()
}

// Keep is Count for the daemon. It saves each count for other processes and for its own next run, forgets the
// sessions that it is not given, and reports whether a total has changed.
func (c *Counter) Keep(ctx context.Context, records []*Record, now time.Time) (changed bool, err error) {
	c.counting.Lock()
	defer c.counting.Unlock()
	given := make(map[string]bool, len(records))
	for _, r := range records {
		given[r.ID] = true
		for more := true; more && ctx.Err() == nil; {
			var one *count
			if one, more = c.update(r, now, saveSize); one.unsaved {
				failure := one.save(ctx, c.dir, r.ID)
				one.unsaved, err = failure != nil, errors.Join(err, failure)
			}
		}
	}
	maps.DeleteFunc(c.counts, func(id string, _ *count) bool { return !given[id] })
	before := c.Totals()
	return !maps.Equal(before, c.publish()), err
}

// update reads at most so many bytes for one session, and reports whether they were too few.
func (c *Counter) update(r *Record, now time.Time, budget int64) (one *count, more bool) {
	one, stamp := c.counts[r.ID], store.StampOf(meterFile(c.dir, r.ID))
	if one == nil || one.stamp != stamp {
		one = &count{meter: readMeter(c.dir, r.ID), stamp: stamp}
		c.counts[r.ID] = one
	}
	idle := r.Ended != 0 || !r.Working && len(r.Subagents) == 0
	settled := idle && one.at.After(time.UnixMilli(r.Seen).Add(settleTime)) && !one.at.After(now)
	// A turn may begin with no event.
	if settled && (r.Ended != 0 || r.Transcript == "" || store.StampOf(r.Transcript) == one.Transcripts[""].Stamp) {
		return one, false
	}
	one.unsaved = one.catchUp(r, &budget) || one.unsaved
	if budget > 0 {
		one.at = now
	}
	return one, budget <= 0
}

func (c *Counter) publish() map[string]int64 {
	totals := make(map[string]int64, len(c.counts))
	for id, one := range c.counts {
		if n, known := one.total(); known {
			totals[id] = n
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.totals = totals
	return totals
}

// Recent returns the sessions that are listed, or were seen within [Silence].
func Recent(records []*Record, now time.Time) []*Record {
	return slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return !r.Listed(now) && r.Seen <= now.Add(-Silence).UnixMilli() })
}
