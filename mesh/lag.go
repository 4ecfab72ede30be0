package mesh

import (
	"sync/atomic"
	"time"
)

// lag is the slowest round trip of late. Timeouts stretch with it, because
// giving up on what is only slow, and starting again, makes everything slower.
type lag struct{ ns atomic.Int64 }

// saw records a round trip. An update lost to a race is made up for by the next.
func (l *lag) saw(d time.Duration) { l.ns.Store(max(l.ns.Load(), int64(min(d, maxLag)))) }

func (l *lag) fade()  { l.ns.Store(l.ns.Load() * 3 / 4) }
func (l *lag) reset() { l.ns.Store(0) }

// times returns how long n round trips may take.
func (l *lag) times(n int) time.Duration { return time.Duration(l.ns.Load() * int64(n)) }
