package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/test/bench/wire"
)

// A worker is a running node that takes requests.
type worker struct {
	*process
	requests io.Writer
	replies  *json.Decoder
	addr     string
}

func (l *lab) startWorker(ctx context.Context, o wire.Open) (*worker, error) {
	cmd := l.program(ctx, "worker")
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	p, err := l.start(cmd)
	if err != nil {
		return nil, err
	}
	w := &worker{process: p, requests: stdin, replies: json.NewDecoder(stdout)}
	reply, err := w.call(wire.Request{Open: &o})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", o.System, err)
	}
	w.addr = reply.Addr
	return w, nil
}

// call returns at the latest when the context that the worker was started under ends.
func (w *worker) call(r wire.Request) (reply wire.Reply, err error) {
	if err = json.NewEncoder(w.requests).Encode(r); err == nil {
		err = w.replies.Decode(&reply)
	}
	if err != nil {
		return reply, fmt.Errorf("a worker does not answer: %w", err)
	} else if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// profile starts the workers' CPU profiles, if they are wanted.
func (l *lab) profile(name string, workers ...*worker) error {
	if l.profiles == "" {
		return nil
	}
	for i, w := range workers {
		if _, err := w.call(wire.Request{Profile: filepath.Join(l.profiles, fmt.Sprintf("%s-node%d.pprof", name, i))}); err != nil {
			return err
		}
	}
	return nil
}

// A cluster is a system's nodes. The first sends, and the rest receive.
type cluster struct {
	nodes []*worker
	// sent counts the lines so far, and so numbers the next.
	sent int
}

// startCluster returns once a line has reached every node.
func (l *lab) startCluster(ctx context.Context, system wire.System, nodes, size int) (*cluster, error) {
	c := &cluster{}
	var err error
	if system == wire.Meshd {
		var t *team
		if t, err = l.startTeam(ctx, nodes, receivingNodes); err == nil {
			c.nodes = t.workers()
		}
	} else {
		c.nodes, err = l.startPeers(ctx, system, nodes, size)
	}
	if err != nil {
		return nil, err
	}
	for range 30 {
		d, err := c.deliver(ctx, wire.Send{Lines: wire.Lines{Count: 1}}, 0, time.Second)
		if err != nil || d.missing == 0 {
			return c, err
		}
	}
	return nil, fmt.Errorf("no line reaches all nodes of %s", system)
}

func (l *lab) startPeers(ctx context.Context, system wire.System, nodes, size int) (workers []*worker, err error) {
	var addrs []string
	if system == wire.JetStream {
		if addrs, err = l.startNATS(ctx); err != nil {
			return nil, err
		}
	}
	for i := range nodes {
		w, err := l.startWorker(ctx, wire.Open{System: system, Peers: addrs, Receives: i > 0, Size: size})
		if err != nil {
			return nil, err
		}
		if workers = append(workers, w); system == wire.JetStream {
			addrs = slices.Concat(addrs[1:], addrs[:1]) // The clients spread evenly over the servers.
		} else {
			addrs = append(addrs, w.addr)
		}
	}
	return workers, nil
}

// startNATS starts three servers, and returns their addresses for clients.
func (l *lab) startNATS(ctx context.Context) (clients []string, err error) {
	const servers = 3
	// The servers must know each other's ports before they start.
	var ports, urls []string
	var held []net.Listener
	for range 2 * servers {
		listener, failure := net.Listen("tcp", "127.0.0.1:0")
		if err = failure; err != nil {
			break
		}
		held, urls = append(held, listener), append(urls, "nats://"+listener.Addr().String())
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range held {
		err = errors.Join(err, listener.Close())
	}
	for i := 0; i < servers && err == nil; i++ {
		var dir string
		if dir, err = l.folder(); err == nil {
			_, err = l.start(l.program(ctx, "nats-server", "--name", "s"+ports[i], "--addr", "127.0.0.1", "--port", ports[i], "--jetstream", "--store_dir", dir,
				"--cluster_name", "bench", "--cluster", urls[servers+i], "--routes", strings.Join(urls[servers:], ",")))
		}
	}
	if err != nil {
		return nil, err
	}
	return urls[:servers], nil
}

// A delivery is what became of some lines.
type delivery struct {
	// began has the start of each call that sent them.
	began []wire.Instant
	// last has each line's arrival at its last receiver, or zero if one lacks it.
	last []wire.Instant
	// missing counts a line once for each receiver that lacks it.
	missing int
}

// deliver sends lines, leaves the nodes alone for hush, and gives them until limit after the last send.
func (c *cluster) deliver(ctx context.Context, s wire.Send, hush, limit time.Duration) (delivery, error) {
	s.First, c.sent = c.sent, c.sent+s.Count
	sent, err := c.nodes[0].call(wire.Request{Send: &s})
	if err != nil {
		return delivery{}, err
	}
	await := wire.Await{Lines: s.Lines, Deadline: wire.Now() + limit}
	if err := sleep(ctx, hush); err != nil {
		return delivery{}, err
	}
	var arrivals []map[int]wire.Instant
	for _, w := range c.nodes[1:] {
		reply, err := w.call(wire.Request{Await: &await})
		if err != nil {
			return delivery{}, err
		}
		arrivals = append(arrivals, reply.Arrived)
	}
	d := delivery{began: sent.Began}
	d.last, d.missing = lastArrivals(s.Lines, arrivals)
	return d, nil
}

func lastArrivals(lines wire.Lines, arrivals []map[int]wire.Instant) (last []wire.Instant, missing int) {
	last = make([]wire.Instant, lines.Count)
	for i := range last {
		before := missing
		for _, arrived := range arrivals {
			at, ok := arrived[lines.First+i]
			if last[i] = max(last[i], at); !ok {
				missing++
			}
		}
		if missing > before {
			last[i] = 0
		}
	}
	return last, missing
}
