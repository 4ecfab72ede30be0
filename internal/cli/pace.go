package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A heap says by how much one may grow between collections: by headroom, within
// the least and the most percent of what is live. Most of a large one is the log, which stays.
type heap struct {
	headroom, least, most uint64
	// While less than small is live, one core does all the work. With more at hand the
	// scheduler wakes a second thread for each event, which an idle laptop pays for.
	small uint64
}

// A daemon is to stay small, and a command to end soon.
func daemonHeap() heap  { return heap{12 << 20, 12, 100, 16 << 20} }
func commandHeap() heap { return heap{32 << 20, 100, 800, 0} }

func (a *app) pace(h heap) {
	if a.Getenv("GOMAXPROCS") != "" {
		h.small = 0
	}
	if a.Getenv("GOGC") == "" {
		h.keep()
	}
}

// keep runs again after each collection.
func (h heap) keep() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*h.headroom/(live[0].Value.Uint64()+1), h.least), h.most)))
	if live[0].Value.Uint64() < h.small {
		runtime.GOMAXPROCS(1)
	} else if h.small > 0 && runtime.GOMAXPROCS(0) == 1 {
		runtime.SetDefaultGOMAXPROCS()
	}
	runtime.AddCleanup(new(*int), heap.keep, h)
}
