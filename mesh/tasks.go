package mesh

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// tasks owns a Mesh's goroutines, and the calls that libp2p makes into it.
// Unlike a bare WaitGroup, it may be added to while it is waited for.
type tasks struct {
	mu     sync.Mutex
	closed bool
	wg     sync.WaitGroup
}

// enter reports false once Wait has been called. Otherwise call leave.
func (t *tasks) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.wg.Add(1)
	}
	return !t.closed
}

func (t *tasks) leave() { t.wg.Done() }

// Go runs f unless Wait has been called.
func (t *tasks) Go(f func()) {
	if t.enter() {
		go func() {
			defer t.leave()
			f()
		}()
	}
}

func (t *tasks) Wait() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.wg.Wait()
}

// A signal wakes one goroutine. Raising it again before then changes nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// slots spreads work out without ever stopping it.
type slots chan struct{}

// take waits for a slot, but no longer than wait. The caller goes ahead either way.
func (s slots) take(ctx context.Context, wait time.Duration) (release func()) {
	select {
	case s <- struct{}{}:
		return sync.OnceFunc(func() { <-s })
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return func() {}
}

// await reports whether done was closed or raised before ctx ended.
func await[T struct{} | time.Time](ctx context.Context, done <-chan T) bool {
	select {
	case <-done:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool { return await(ctx, time.After(d)) }

// jitter returns between three quarters of d and d.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/4+1) }
