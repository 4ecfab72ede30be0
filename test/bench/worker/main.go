// Worker is one node of a measured system. It serves the requests on its
// standard input until that ends or it is told to terminate.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"syscall"
	"time"

	"meshd/test/bench/wire"
)

// A system is a running node.
type system interface {
	// prepare does what is not to be timed, and returns the call that sends the lines.
	prepare(lines wire.Lines, tells bool) func(context.Context) error
}

type worker struct {
	system system
	inbox  *inbox
	// fail ends the worker from the background.
	fail context.CancelCauseFunc
	// stop, if set, shuts the node down in good order.
	stop func() error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(1)
	}
}

func run() error {
	told, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ctx, fail := context.WithCancelCause(told)
	defer fail(nil)
	defer pprof.StopCPUProfile()
	requests := make(chan wire.Request)
	go func() {
		defer stop()
		for in := json.NewDecoder(os.Stdin); ; {
			var r wire.Request
			if in.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	w := &worker{inbox: newInbox(), fail: fail, stop: func() error { return nil }}
	for out := json.NewEncoder(os.Stdout); ; {
		select {
		case <-ctx.Done():
			if told.Err() != nil {
				return w.stop()
			}
			return context.Cause(ctx)
		case r := <-requests:
			reply, err := w.serve(ctx, r)
			if err = errors.Join(err, context.Cause(ctx)); err != nil {
				reply.Error = err.Error()
			}
			if err := out.Encode(reply); err != nil {
				return err
			}
		}
	}
}

func (w *worker) serve(ctx context.Context, r wire.Request) (reply wire.Reply, err error) {
	switch {
	case r.Open != nil:
		reply.Addr, err = w.open(ctx, *r.Open)
	case r.Send != nil:
		return w.send(ctx, *r.Send)
	case r.Await != nil:
		reply.Arrived = w.inbox.await(ctx, *r.Await)
	case r.Profile != "":
		f, err := os.Create(r.Profile)
		if err != nil {
			return reply, err
		}
		return reply, pprof.StartCPUProfile(f)
	case r.Runtime:
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		reply.Goroutines, reply.LiveHeap = runtime.NumGoroutine(), live[0].Value.Uint64()
	}
	return reply, err
}

func (w *worker) open(ctx context.Context, o wire.Open) (addr string, err error) {
	switch o.System {
	case wire.Meshd:
		return "", w.openMeshd(ctx, o)
	case wire.Gossipsub:
		return w.openGossipsub(ctx, o)
	case wire.Serf:
		return w.openSerf(o)
	case wire.JetStream:
		return "", w.openJetStream(ctx, o)
	case wire.Disk:
		return "", w.openDisk(o)
	}
	return "", fmt.Errorf("unknown system %q", o.System)
}

func (w *worker) send(ctx context.Context, s wire.Send) (reply wire.Reply, err error) {
	each := 1
	if s.Together {
		each = s.Count
	}
	due := max(s.Start, wire.Now())
	for n := s.First; n < s.First+s.Count && err == nil && ctx.Err() == nil; n += each {
		call := w.system.prepare(wire.Lines{First: n, Count: each}, s.Tells)
		time.Sleep(due - wire.Now())
		due += s.Pace
		began := wire.Now()
		err = call(ctx)
		reply.Ended, reply.Began = append(reply.Ended, wire.Now()), append(reply.Began, began)
	}
	return reply, err
}
