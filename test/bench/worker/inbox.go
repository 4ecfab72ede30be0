package main

import (
	"context"
	"sync"

	"meshd/test/bench/wire"
)

// inbox notes when each line first arrived.
type inbox struct {
	mu      sync.Mutex
	arrived map[int]wire.Instant
	// missing has the lines that await still waits for, and complete is closed at the last.
	missing  map[int]bool
	complete chan struct{}
}

func newInbox() *inbox { return &inbox{arrived: map[int]wire.Instant{}} }

func (in *inbox) note(n int, at wire.Instant) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, again := in.arrived[n]; !again {
		in.arrived[n] = at
	}
	if in.missing[n] {
		if delete(in.missing, n); len(in.missing) == 0 {
			close(in.complete)
		}
	}
}

func (in *inbox) await(ctx context.Context, a wire.Await) map[int]wire.Instant {
	ctx, cancel := context.WithTimeout(ctx, a.Deadline-wire.Now())
	defer cancel()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.missing, in.complete = map[int]bool{}, make(chan struct{})
	for n := a.First; n < a.First+a.Count; n++ {
		if _, ok := in.arrived[n]; !ok {
			in.missing[n] = true
		}
	}
	if len(in.missing) > 0 {
		in.mu.Unlock()
		select {
		case <-in.complete:
		case <-ctx.Done():
		}
		in.mu.Lock()
	}
	arrived := map[int]wire.Instant{}
	for n := a.First; n < a.First+a.Count; n++ {
		if at, ok := in.arrived[n]; ok {
			arrived[n] = at
		}
	}
	return arrived
}
