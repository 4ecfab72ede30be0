package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"meshd/steer"
)

// rest lets the daemons finish with one command before the next is timed.
const rest = 50 * time.Millisecond

func (l *lab) command(ctx context.Context) error {
	const machines = 5
	runs := pick(l, 40, 5)
	figures := table{{"Log", "Command", "Median", "p99", "Against `meshd version`", "Target", "Met"}}
	for _, log := range []string{"new", "full"} {
		t, err := l.startTeam(ctx, machines, daemons)
		if err == nil && log == "full" {
			_, err = commit(ctx, t.machines[0].dir, fullLog(5, steer.Resume)...)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(sleep(ctx, formation), l.profile("command-"+log, t.workers()...)); err != nil {
			return err
		}
		var pauses, versions []time.Duration
		for range runs {
			_, err1 := t.steerAll(ctx, steer.Resume)
			time.Sleep(rest)
			_, version, err2 := l.timed(ctx, nil, "meshd", "version")
			time.Sleep(rest)
			pause, err3 := t.steerAll(ctx, steer.Pause)
			if err := errors.Join(err1, err2, err3); err != nil {
				return fmt.Errorf("with a %s log: %w", log, err)
			}
			pauses, versions = append(pauses, pause), append(versions, version)
		}
		r := ratio(pauses, versions)
		figures.add(log, "`meshd version`", ms(median(versions)), ms(percentile(versions, 99)), times(1))
		figures.add(log, "`meshd pause all`", ms(median(pauses)), ms(percentile(pauses, 99)), times(r), "at most 2x", verdict(r <= 2))
		if err := l.clear(); err != nil {
			return err
		}
	}
	l.say("The whole command, until it has printed that %d machines, its own among them, confirmed: %d runs in turns with `meshd version`, with a resume between. "+
		"Each machine has a daemon and one session. A new log starts empty, and a full one with 2,500 lines of the sender's.", machines, runs)
	l.print(figures)
	return nil
}
