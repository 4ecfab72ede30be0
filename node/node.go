// Package node runs one member of a collective: it is the daemon behind
// "meshd run", for programs that want one of their own.
//
// [Open] a store, [Node.Run] it until a context ends, and [Node.Close] it.
// [Node.Send] works whether or not a daemon runs, in this process or another.
// A line is on disk and in force on this machine when Send returns; the other
// machines get it as soon as they can be reached.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/steer"
)

// Options override the store's config.toml, where they are set.
type Options struct {
	// Listen and Announce are multiaddrs.
	Listen, Announce []string
	// Round is how often everything is checked again.
	Round time.Duration
	// Relay has the node relay for members, and LAN find them by mDNS.
	Relay, LAN *bool
	// Logger is told what the node does. Nil means silence.
	Logger *slog.Logger
}

// Node is an open store. It is safe for concurrent use.
type Node struct {
	ledger *ledger.Ledger
	opts   Options
	// running is set while Run runs.
	running atomic.Pointer[daemon]
	life    context.Context
	end     context.CancelFunc
	// turn is full while Run runs, so that Close can wait for it.
	turn chan struct{}
}

// Open opens the store in dir. If there is none it makes one that shares nothing.
func Open(ctx context.Context, dir string, opts Options) (*Node, error) {
	where, err := store.Locate(dir, os.Getenv)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	if _, err := ledger.Create(ctx, where, team.DefaultName(host)); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	n := &Node{opts: opts, turn: make(chan struct{}, 1)}
	n.ledger, err = ledger.Open(ctx, where, ledger.Options{
		Now: time.Now, Home: os.Getenv("HOME"),
		Stored: func(line []byte) {
			if d := n.running.Load(); d != nil {
				d.network.queue(line)
			}
		},
		Changed: func(lines []*ledger.Held) {
			if d := n.running.Load(); d != nil {
				d.changed(lines)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	n.life, n.end = context.WithCancel(context.WithoutCancel(ctx))
	return n, nil
}

var errClosed = errors.New("the node is closed")

// Send signs a line for each order, commits them all or none, and returns their
// ids. Ids that come with an error are in the log and will go out, so do not send
// them again; the error says why they may not be in force on this machine yet.
func (n *Node) Send(ctx context.Context, orders ...steer.Order) (ids []string, err error) {
	if n.life.Err() != nil {
		return nil, errClosed
	}
	sent, err := n.ledger.Send(ctx, orders...)
	for _, h := range sent {
		ids = append(ids, h.ID)
	}
	if n.running.Load() == nil {
		control.Wake(ctx, n.ledger.Dir())
	}
	return ids, err
}

// Run is the daemon. It returns nil when ctx ends or the node is closed, and an
// error if it cannot start, as when another daemon runs on the store.
func (n *Node) Run(ctx context.Context) error {
	select {
	case n.turn <- struct{}{}:
		defer func() { <-n.turn }()
	default:
		return errors.New("the node is running already")
	}
	if n.life.Err() != nil {
		return errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.life, cancel)()
	d, err := newDaemon(n.ledger, n.opts)
	if err != nil {
		return err
	}
	n.running.Store(d)
	defer n.running.Store(nil)
	return d.run(ctx)
}

// Close stops Run and waits for it. It leaves no goroutine or socket behind.
func (n *Node) Close() error {
	n.end()
	n.turn <- struct{}{}
	<-n.turn
	return nil
}
