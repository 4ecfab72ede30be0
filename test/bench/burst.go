package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"meshd/test/bench/wire"
)

const (
	burstNodes = 5
	// linear is how much more a line may cost in a larger burst than in the smallest.
	linear = 1.5
)

// A burster is a system and a way to hand it many lines.
type burster struct {
	name     string
	system   wire.System
	together bool
	// limit is how long after the last send a line counts as missing.
	limit time.Duration
}

func (l *lab) burst(ctx context.Context) error {
	size, err := l.lineSize(ctx)
	if err != nil {
		return err
	}
	counts := pick(l, []int{200, 500, 1000, 2000}, []int{50, 200})
	figures := table{{"System"}}
	for _, count := range counts {
		figures[0] = append(figures[0], fmt.Sprintf("%d lines", count))
	}
	targets := table{{"System", "Result", "Target", "Met"}}
	for _, b := range []burster{
		{"meshd, a `Send` each", wire.Meshd, false, 30 * time.Second},
		{"meshd, one `Send`", wire.Meshd, true, 30 * time.Second},
		{"gossipsub", wire.Gossipsub, false, 30 * time.Second},
		{"JetStream, each acknowledged", wire.JetStream, false, 30 * time.Second},
		{"JetStream, asynchronous", wire.JetStream, true, 30 * time.Second},
		// Serf needs a minute for what it does not drop.
		{"Serf", wire.Serf, false, 3 * time.Second},
	} {
		row, missing := []string{b.name}, 0
		var perLine []float64
		for _, count := range counts {
			d, err := l.sendBurst(ctx, b, count, size)
			if err != nil {
				return fmt.Errorf("%s, %d lines: %w", b.name, count, err)
			}
			if missing += d.missing; d.missing > 0 {
				row = append(row, fmt.Sprintf("%.1f%% missing after %v", 100*float64(d.missing)/float64(count*(burstNodes-1)), b.limit))
				continue
			}
			took := slices.Max(d.last) - d.began[0]
			row, perLine = append(row, ms(took)), append(perLine, float64(took)/float64(count))
		}
		if figures.add(row...); b.system != wire.Meshd {
			continue
		}
		if targets.add(b.name, fmt.Sprintf("%d lost", missing), "none", verdict(missing == 0)); missing == 0 {
			growth := slices.Max(perLine[1:]) / perLine[0]
			targets.add(b.name, fmt.Sprintf("a line costs up to %s what it does among %d", times(growth), counts[0]), fmt.Sprintf("linear: at most %gx", linear), verdict(growth <= linear))
		}
	}
	l.say("One of %d nodes sends lines of about %d bytes as fast as it can: one run each, on new nodes. The time is from the first send until every other node has every line, so a time means that none was lost. "+
		"meshd's lines are tells, which a node has once they are in the hook's index. Gossipsub has meshd's long queues. Serf is not waited for: what it misses is late or dropped.", burstNodes, size)
	l.say(unlike)
	l.print(figures)
	l.print(targets)
	return nil
}

func (l *lab) sendBurst(ctx context.Context, b burster, count, size int) (delivery, error) {
	c, err := l.startCluster(ctx, b.system, burstNodes, size)
	if err == nil && b.system == wire.Meshd {
		err = l.profile(fmt.Sprintf("burst%d-%s", count, map[bool]string{false: "each", true: "together"}[b.together]), c.nodes...)
	}
	if err != nil {
		return delivery{}, err
	}
	d, err := c.deliver(ctx, wire.Send{Lines: wire.Lines{Count: count}, Tells: true, Together: b.together}, 0, b.limit)
	if err != nil {
		return d, err
	}
	return d, l.clear()
}
