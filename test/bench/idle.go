package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"meshd/steer"
)

const trafficMethod = "Traffic is what the kernel counts as sent on a daemon's TCP sockets: the bytes include encryption but no TCP or IP headers, and the segments include bare acknowledgements."

// idleCost has a figure for each daemon. The rates are per second.
type idleCost struct{ rss, pss, cpu, bytes, segments []float64 }

// watchIdle leaves a team alone, first to settle and then for the window that counts.
func (t *team) watchIdle(ctx context.Context, name string, settle, window time.Duration) (c idleCost, err error) {
	if err := errors.Join(sleep(ctx, settle), t.profile(name, t.workers()...)); err != nil {
		return c, err
	}
	var usages [2][]usage
	var at [2][]time.Time
	var sent [2]map[string]traffic
	var counted [2]time.Time
	for i, wait := range []time.Duration{0, window} {
		if err := sleep(ctx, wait); err != nil {
			return c, err
		}
		counted[i] = time.Now()
		if sent[i], err = tcpTraffic(); err != nil {
			return c, err
		}
		for _, m := range t.machines {
			at[i] = append(at[i], time.Now())
			u, err := m.usage()
			if err != nil {
				return c, err
			}
			usages[i] = append(usages[i], u)
		}
	}
	seconds := counted[1].Sub(counted[0]).Seconds()
	for i, after := range usages[1] {
		var total traffic
		for _, file := range after.files {
			total.bytes += sent[1][file].bytes - sent[0][file].bytes
			total.segments += sent[1][file].segments - sent[0][file].segments
		}
		for _, file := range usages[0][i].files {
			if _, tcp := sent[0][file]; tcp && !slices.Contains(after.files, file) {
				t.say("**A connection of %s ended while it was idle, and its traffic is not counted.**", t.machines[i].name)
				break
			}
		}
		c.rss, c.pss = append(c.rss, after.rss), append(c.pss, after.pss)
		c.cpu = append(c.cpu, 100*float64(after.cpu-usages[0][i].cpu)/float64(at[1][i].Sub(at[0][i])))
		c.bytes, c.segments = append(c.bytes, total.bytes/seconds), append(c.segments, total.segments/seconds)
	}
	return c, nil
}

// table has the resident memory in its first row of figures, and the CPU in its second.
func (c idleCost) table() table {
	t := table{{"Each idle daemon", "Median", "Highest"}}
	t.add("Resident memory", mib(median(c.rss)), mib(slices.Max(c.rss)))
	t.add("Share of a core", fmt.Sprintf("%.3f%%", median(c.cpu)), fmt.Sprintf("%.3f%%", slices.Max(c.cpu)))
	t.add("Memory with shared pages divided (PSS)", mib(median(c.pss)), mib(slices.Max(c.pss)))
	t.add("Bytes sent a second", fmt.Sprintf("%.0f", median(c.bytes)), fmt.Sprintf("%.0f", slices.Max(c.bytes)))
	t.add("Segments sent a second", fmt.Sprintf("%.1f", median(c.segments)), fmt.Sprintf("%.1f", slices.Max(c.segments)))
	return t
}

// idleWindows returns how long to settle and to watch.
func (l *lab) idleWindows() (settle, window time.Duration) {
	return pick(l, 10*time.Second, time.Second), l.window
}

func (l *lab) idle(ctx context.Context) error {
	size := pick(l, 25, 5)
	t, err := l.startTeam(ctx, size, daemons)
	if err != nil {
		return err
	}
	settle, window := l.idleWindows()
	cost, err := t.watchIdle(ctx, "idle", settle, window)
	if err != nil {
		return err
	}
	if _, err := t.steerAll(ctx, steer.Pause); err != nil {
		return fmt.Errorf("after idling: %w", err)
	}
	l.say("%d connected daemons, each with one session and an empty log, watched for %v after %v to settle. CPU is the process's own clock, and memory is read at the end. "+
		"The targets are for the highest. %s", size, window, settle, trafficMethod)
	figures := cost.table()
	figures[0] = append(figures[0], "Target", "Met")
	figures[1] = append(figures[1], "at most 40 MiB", verdict(slices.Max(cost.rss) <= 40<<20))
	figures[2] = append(figures[2], "at most 0.2%", verdict(slices.Max(cost.cpu) <= 0.2))
	l.print(figures)
	return nil
}

func (l *lab) scale(ctx context.Context) error {
	t, err := l.foundTeam(ctx, l.daemons, daemons)
	if err != nil {
		return err
	}
	l.say("%d members join one founder, and then their daemons start together, knowing only the founder's address. They all share this machine's cores.", l.daemons-1)
	steps := table{{"What", "Time", "Target", "Met"}}
	fail := func(what, target string, err error) error {
		steps.add(what, "", target, verdict(false))
		l.print(steps)
		return err
	}
	const connect, confirm = "Until each daemon is connected to all the others", "`meshd pause all`, until all have confirmed"
	began := time.Now()
	if err := t.run(ctx, t.machines[1:]...); err != nil {
		return err
	}
	if err := t.awaitConnected(ctx); err != nil {
		return fail(connect, "all connect", err)
	}
	steps.add(connect, fmt.Sprintf("%.1f s", time.Since(began).Seconds()), fmt.Sprintf("all %d connect", l.daemons), verdict(true))
	settle, window := l.idleWindows()
	cost, err := t.watchIdle(ctx, "scale", settle, window)
	if err != nil {
		return err
	}
	var pauses []time.Duration
	for range 3 {
		took, err := t.steerAll(ctx, steer.Pause)
		if err = errors.Join(err, sleep(ctx, pick(l, 2*time.Second, rest))); err != nil {
			return fail(confirm, "all confirm", err)
		}
		pauses = append(pauses, took)
	}
	steps.add(confirm, fmt.Sprintf("%s (median of %d; slowest %s)", ms(median(pauses)), len(pauses), ms(slices.Max(pauses))), fmt.Sprintf("all %d confirm", l.daemons), verdict(true))
	l.print(steps)
	var total float64
	for _, pss := range cost.pss {
		total += pss
	}
	l.say("Before the pauses they were left idle for %v, after %v to settle, and took %s together (PSS). %s", window, settle, mib(total), trafficMethod)
	l.print(cost.table())
	return nil
}
