package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/node"
	"meshd/steer"
)

// crowdPatience is how long a crowd has to connect.
const crowdPatience = 5 * time.Minute

// crowd shows what grows with the square of a team's size. Its nodes share this
// process, since so many daemons would measure little but the kernel's scheduler.
func (l *lab) crowd(ctx context.Context) error {
	figures := table{{"Machines", "Connections", "Until all are connected", "Memory", "Goroutines", "Share of a core, idle", "A pause, until all have confirmed"}}
	for _, size := range pick(l, []int{50, 100, 250}, []int{5, 10}) {
		row, err := l.measureCrowd(ctx, size)
		if err != nil {
			return fmt.Errorf("%d machines: %w", size, err)
		}
		figures.add(row...)
		fmt.Fprintln(os.Stderr, "bench:", row)
	}
	l.say("All the nodes are in one process, and speak QUIC over loopback. They join first, and then start one after another, knowing only the founder's address. The figures are for all of them together.")
	l.print(figures)
	return nil
}

// A gathering is a team whose nodes run in this process.
type gathering struct {
	nodes    []*node.Node
	machines []*machine
}

func (l *lab) measureCrowd(ctx context.Context, size int) ([]string, error) {
	var g gathering
	defer g.close()
	if err := g.gather(ctx, l, size); err != nil {
		return nil, err
	}
	began := time.Now()
	for i, n := range g.nodes[1:] {
		if time.Since(began) > crowdPatience {
			return unstarted(size, i+1)
		}
		if err := start(ctx, n); err != nil {
			return nil, err
		}
	}
	links, err := g.connect(ctx, began.Add(crowdPatience))
	if err != nil {
		return nil, err
	}
	connected := fmt.Sprintf("%.0f s", time.Since(began).Seconds())
	if all := size * (size - 1) / 2; links < all {
		connected = fmt.Sprintf("**not in %s: %d of %d**", connected, links, all)
	}
	settle, window := l.idleWindows()
	own := thisProcess()
	err = sleep(ctx, settle)
	share, err1 := shareOfACore(ctx, window, own)
	u, err2 := own.usage()
	row := []string{fmt.Sprint(size), fmt.Sprint(links), connected, mib(u.rss), fmt.Sprint(runtime.NumGoroutine()), percent(share)}
	paused, err3 := g.pause(ctx)
	return append(row, paused), errors.Join(err, err1, err2, err3)
}

func thisProcess() *process { return &process{cmd: &exec.Cmd{Process: &os.Process{Pid: os.Getpid()}}} }

// unstarted returns the row for a crowd of which only some nodes have started in time.
func unstarted(size, started int) ([]string, error) {
	u, err := thisProcess().usage()
	only := fmt.Sprintf("**only %d had started after %.0f s**", started, crowdPatience.Seconds())
	return []string{fmt.Sprint(size), "", only, mib(u.rss), fmt.Sprint(runtime.NumGoroutine()), "", ""}, err
}

// gather has all the nodes join, while only the founder runs.
func (g *gathering) gather(ctx context.Context, l *lab, size int) error {
	for i := range size {
		dir, err := l.folder()
		if err != nil {
			return err
		}
		n, err := node.Open(ctx, dir, node.Options{Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Home: dir})
		if err != nil {
			return err
		}
		name := fmt.Sprint("m", i)
		g.nodes, g.machines = append(g.nodes, n), append(g.machines, &machine{name: name, dir: store.Dir(dir), process: &process{}})
		if i == 0 {
			if _, err = n.Found(ctx, "bench", name); err == nil {
				err = start(ctx, n)
			}
		} else {
			var ticket string
			if ticket, err = g.nodes[0].Invite(ctx, membership.Steer); err == nil {
				err = n.Join(ctx, ticket, name)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func start(ctx context.Context, n *node.Node) error {
	go func() { _ = n.Run(ctx) }() // If it fails, so does Ready.
	return n.Ready(ctx)
}

// connect returns the number of connections, once all are there or the time is up.
func (g *gathering) connect(ctx context.Context, deadline time.Time) (links int, err error) {
	size := len(g.nodes)
	for {
		ends := 0
		for _, m := range g.machines {
			if err := m.awaitView(ctx, func(v status.Network) bool { ends += connected(v); return true }); err != nil {
				return 0, err
			}
		}
		if ends == size*(size-1) || time.Now().After(deadline) {
			return ends / 2, nil
		}
		if err := sleep(ctx, time.Duration(size)*20*time.Millisecond); err != nil {
			return 0, err
		}
	}
}

func (g *gathering) pause(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	began := time.Now()
	ids, err := g.nodes[0].Send(ctx, steer.Order{Kind: steer.Pause, Text: "migration running"})
	if err != nil {
		return "", err
	}
	report, err := g.nodes[0].Wait(ctx, ids[0])
	if errors.Is(err, context.DeadlineExceeded) {
		answered := slices.DeleteFunc(report.Machines, func(r node.Receipt) bool { return r.State == string(status.Pending) })
		return fmt.Sprintf("**only %d in a minute**", len(answered)), nil
	}
	return ms(time.Since(began)), err
}

func (g *gathering) close() {
	var closing sync.WaitGroup
	for _, n := range g.nodes {
		closing.Go(func() { _ = n.Close() })
	}
	closing.Wait()
}
