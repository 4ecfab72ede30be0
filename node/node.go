// Package node embeds one member of a team in a Go program: the daemon behind
// "meshd run", and what the command line does with it.
//
// [Open] a store, [Node.Run] it until a context ends, and [Node.Close] it.
// [Node.Found], [Node.Invite] and [Node.Join] form a team. [Node.Send] steers,
// and [Node.Wait] tells whether that worked. [Node.Members], [Node.Sessions]
// and [Node.Events] look on. To have an agent obey, use package gate.
//
// Each method works with the store's daemon, whether that runs in this process
// or another, and most work with none. A line is on disk and in force on this
// machine when Send returns; the other machines get it as soon as they can be reached.
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"meshd/internal/client"
	"meshd/internal/control"
	"meshd/internal/daemon"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/store"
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
	// Home is that of the agents which the node answers for, and what ~ means in its settings. The default is $HOME.
	Home string
	// Program is the path of meshd. If it is set, a stop that holds when the node ends or
	// is killed is kept by a process of that program, which continues the commands in time.
	Program string
}

// Node is an open store. It is safe for concurrent use.
type Node struct {
	ledger *ledger.Ledger
	client *client.Client
	opts   Options
	// running is set while Run runs.
	running atomic.Pointer[daemon.Daemon]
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
	if _, err := client.Create(ctx, where, ""); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Home = cmp.Or(opts.Home, os.Getenv("HOME"))
	n := &Node{opts: opts, turn: make(chan struct{}, 1)}
	n.ledger, err = ledger.Open(ctx, where, ledger.Options{
		Now: time.Now, Home: opts.Home,
		Stored: func(raw []byte) {
			if d := n.running.Load(); d != nil {
				d.Stored(raw)
			}
		},
		Changed: func(lines []*line.Held) {
			if d := n.running.Load(); d != nil {
				d.Changed(lines)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	n.client = client.New(n.ledger, opts.Home)
	n.life, n.end = context.WithCancel(context.WithoutCancel(ctx))
	return n, nil
}

var errClosed = errors.New("the node is closed")

// Send checks orders as the command line does, commits a line for each, all or none, and returns their
// ids. Ids that come with an error are in the log and will go out, so do not send
// them again; the error says why they may not be in force on this machine yet.
func (n *Node) Send(ctx context.Context, orders ...steer.Order) (ids []string, err error) {
	if n.life.Err() != nil {
		return nil, errClosed
	}
	var sent []*line.Held
	if d := n.running.Load(); d != nil {
		sent, err = d.Client(n.life).Send(ctx, orders...)
	} else {
		sent, err = n.client.Send(ctx, orders...)
		_ = control.Wake(ctx, n.ledger.Dir()) // Another process may be the daemon.
	}
	for _, h := range sent {
		ids = append(ids, h.ID)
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
	ctx, cancel := n.bound(ctx)
	defer cancel()
	d, err := daemon.New(n.ledger, daemon.Options(n.opts))
	if err != nil {
		return err
	}
	n.running.Store(d)
	defer n.running.Store(nil)
	return d.Run(ctx)
}

// Ready waits until the store's daemon answers and, in a team, is on the network.
func (n *Node) Ready(ctx context.Context) error {
	var trouble string
	err := n.watch(ctx, func(s *status.Snapshot) (more bool) {
		if !s.Network.Running {
			return true
		}
		trouble = s.Network.Trouble
		return trouble == "" && s.Sharing && len(s.Network.Addrs) == 0
	})
	if err == nil && trouble != "" {
		return errors.New("the daemon is off the network: " + trouble)
	}
	return err
}

// bound returns a context that also ends when the node is closed.
func (n *Node) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if n.life.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(n.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// watch hands each the snapshots until it returns false, and otherwise returns why it ended.
func (n *Node) watch(ctx context.Context, each func(*status.Snapshot) (more bool)) (err error) {
	ctx, cancel := n.bound(ctx)
	defer cancel()
	n.client.Watch(ctx, func(s *status.Snapshot, failure error) bool {
		err = cmp.Or(ctx.Err(), failure)
		if err != nil || !each(s) {
			return false
		}
		err = ctx.Err()
		return true
	})
	return err
}

// Close stops Run and waits for it. It leaves no goroutine or socket behind.
func (n *Node) Close() error {
	n.end()
	n.turn <- struct{}{}
	<-n.turn
	return nil
}
