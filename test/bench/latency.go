package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"meshd/test/bench/wire"
)

const (
	// pace is about what Serf can keep up among 25, and drifts through the phases of its 200 ms timer.
	pace = 270 * time.Millisecond
	// formation outlasts the heartbeat at which gossipsub, meshd's too, picks whom to forward to.
	formation = 3 * time.Second

	unlike = "meshd and gossipsub sign and verify every message and encrypt every connection. **Serf and NATS run without signatures**, encryption or authentication. " +
		"meshd alone waits for the disk, at the sender and at each receiver, once the line is in force there; JetStream (three servers besides the nodes, three replicas, file storage) by default does not."
)

func (l *lab) latency(ctx context.Context) error {
	size, err := l.lineSize(ctx)
	if err != nil {
		return err
	}
	teams := pick(l, []int{5, 25}, []int{5})
	figures := table{{"Nodes", "System", "Median", "p99", "Against gossipsub", "Lines that missed a node"}}
	targets := table{{"Nodes", "meshd's median", "Target", "Met"}}
	for _, nodes := range teams {
		took := map[wire.System][]time.Duration{}
		for _, system := range []wire.System{wire.Gossipsub, wire.Meshd, wire.Serf, wire.JetStream} {
			if took[system], err = l.timeLines(ctx, system, nodes, size); err != nil {
				return fmt.Errorf("%s with %d nodes: %w", system, nodes, err)
			}
			own := took[system]
			figures.add(strconv.Itoa(nodes), string(system), ms(median(own)), ms(percentile(own, 99)), times(ratio(own, took[wire.Gossipsub])), strconv.Itoa(l.lines-len(own)))
		}
		slower := ratio(took[wire.Meshd], took[wire.Gossipsub])
		whole := len(took[wire.Meshd]) == l.lines
		most := map[int]float64{5: 3, 25: 3.5}[nodes]
		targets.add(strconv.Itoa(nodes), times(slower)+" gossipsub's", fmt.Sprintf("at most %gx", most), verdict(whole && slower <= most))
	}
	l.say("From just before the send until the last of the other nodes has the line: %d lines of %d bytes, %v apart, one system at a time. With under 100 lines, p99 is the slowest. "+
		"For meshd each line is a pause, which a node has once the hook's index is renamed into place; the hook's own code then confirms that it would refuse. "+
		"For the others it has the line when its program is handed the bytes. Gossipsub is bare, with flood publish, and Serf sends user events.", l.lines, size, pace)
	l.say(unlike)
	l.print(figures)
	l.print(targets)

	disk := table{{"Processes at once", "Median", "p99"}}
	for _, nodes := range append([]int{2}, teams...) {
		took, err := l.timeDisk(ctx, nodes-1, size)
		if err != nil {
			return err
		}
		disk.add(strconv.Itoa(nodes-1), ms(median(took)), ms(percentile(took, 99)))
	}
	l.say("This disk's part: until the last of some processes has appended a line to a file of its own and returned from fsync. A pause is in force before that, and its receipts wait for it.")
	l.print(disk)
	return nil
}

// timeLines returns the latency of each line that reached every node.
func (l *lab) timeLines(ctx context.Context, system wire.System, nodes, size int) (took []time.Duration, err error) {
	c, err := l.startCluster(ctx, system, nodes, size)
	if err == nil {
		err = sleep(ctx, formation)
	}
	if err == nil && system == wire.Meshd {
		err = l.profile(fmt.Sprintf("latency%d", nodes), c.nodes...)
	}
	if err != nil {
		return nil, err
	}
	d, err := c.deliver(ctx, wire.Send{Lines: wire.Lines{Count: l.lines}, Pace: pace}, pace, 5*time.Second)
	if err != nil {
		return nil, err
	}
	for i, last := range d.last {
		if last != 0 {
			took = append(took, last-d.began[i])
		}
	}
	if len(took) == 0 || slices.Min(took) <= 0 {
		return nil, fmt.Errorf("the latencies make no sense: %v", took)
	}
	return took, l.clear()
}

func (l *lab) timeDisk(ctx context.Context, processes, size int) ([]time.Duration, error) {
	dir, err := l.folder()
	workers := make([]*worker, processes)
	for i := 0; i < processes && err == nil; i++ {
		workers[i], err = l.startWorker(ctx, wire.Open{System: wire.Disk, Dir: dir, Size: size})
	}
	if err != nil {
		return nil, err
	}
	// Each round is started afresh, so that a slow one does not put the processes out of step.
	took := make([]time.Duration, pick(l, 100, 10))
	for round := range took {
		send := wire.Send{Lines: wire.Lines{Count: 1}, Start: wire.Now() + 10*time.Millisecond}
		began, ended := make([]wire.Instant, processes), make([]wire.Instant, processes)
		var calls errgroup.Group
		for i, w := range workers {
			calls.Go(func() error {
				reply, err := w.call(wire.Request{Send: &send})
				if err == nil {
					began[i], ended[i] = reply.Began[0], reply.Ended[0]
				}
				return err
			})
		}
		if err := calls.Wait(); err != nil {
			return nil, err
		}
		took[round] = slices.Max(ended) - slices.Min(began)
	}
	return took, l.clear()
}
