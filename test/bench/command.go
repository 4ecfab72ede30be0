package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"meshd/steer"
)

// rest lets the daemons finish with one command before the next is timed.
const rest = 100 * time.Millisecond

func commandTable() table {
	return table{{"Store", "Command", "Median", "p99", "Against `meshd version`", "Target", "Met"}}
}

func (l *lab) command(ctx context.Context) error {
	const machines = 5
	figures := commandTable()
	for _, log := range []string{"new", "full"} {
		t, err := l.startTeam(ctx, machines, daemons)
		name, target := "New", 2.7
		if err == nil && log == "full" {
			name, target = "2,500 lines", 0
			_, err = commit(ctx, t.machines[0].dir, fullLog(5, steer.Resume)...)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(t.settle(ctx, t.machines...), l.profile("command-"+log, t.workers()...)); err != nil {
			return err
		}
		took, err := t.timeCommands(ctx, machines)
		if err != nil {
			return fmt.Errorf("with a %s log: %w", log, err)
		}
		took.addTo(&figures, name, target)
		if log == "full" {
			stopped := t.machines[0].stop()
			if took, err = t.timeCommands(ctx, 1); err != nil || stopped != nil {
				return fmt.Errorf("with no daemon: %w", errors.Join(stopped, err))
			}
			took.addTo(&figures, name+", no daemon", 0)
		}
		if err := l.clear(); err != nil {
			return err
		}
	}
	l.say("The whole command, on one of %d machines that each have a daemon and one session. A pause is timed until it has printed that all of them confirmed; with no daemon, that its own did. "+
		"%s The 2,500 lines are the sender's own.", machines, l.commandMethod())
	l.print(figures)
	return nil
}

func (l *lab) commandRuns() int { return pick(l, 40, 5) }

func (l *lab) commandMethod() string {
	return fmt.Sprintf("Each has %d runs, in turns with `meshd version`, and with a resume between.", l.commandRuns())
}

const version = "version"

// timedCommands are in the order in which they run. The first is what the others are held against.
var timedCommands = []string{version, "pause all", "status", "status --line", "sessions"}

// commandTimes has the runs of each of those.
type commandTimes map[string][]time.Duration

// timeCommands times them on the founder's machine. So many machines are to confirm the pause.
func (t *team) timeCommands(ctx context.Context, confirming int) (commandTimes, error) {
	shows := map[string]string{"status": "pause all", "status --line": "paused", "sessions": "paused"}
	all := commandTimes{}
	for range t.commandRuns() {
		if _, err := t.steerSome(ctx, confirming, "resume"); err != nil {
			return nil, err
		}
		for _, command := range timedCommands {
			time.Sleep(rest)
			var out []byte
			var took time.Duration
			var err error
			if command == "pause all" {
				took, err = t.steerSome(ctx, confirming, "pause")
			} else {
				out, took, err = t.meshd(ctx, t.machines[0].dir, strings.Fields(command)...)
			}
			if err != nil {
				return nil, err
			}
			if !bytes.Contains(out, []byte(shows[command])) {
				return nil, fmt.Errorf("%s does not show the pause:\n%.2000s", command, out)
			}
			all[command] = append(all[command], took)
		}
	}
	return all, nil
}

// addTo adds a row for each command. A target of zero is none.
func (c commandTimes) addTo(figures *table, name string, target float64) {
	for _, command := range timedCommands {
		r := ratio(c[command], c[version])
		row := []string{name, "`meshd " + command + "`", ms(median(c[command])), ms(percentile(c[command], 99)), times(r)}
		if target > 0 && command != version && command != "status --line" {
			row = append(row, fmt.Sprintf("at most %gx", target), verdict(r <= target))
		}
		figures.add(row...)
	}
}

// settle waits until the machines' daemons have done with their start: until
// together they use about a tenth of a core for a second.
func (t *team) settle(ctx context.Context, machines ...*machine) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var processes []*process
	for _, m := range machines {
		processes = append(processes, m.process)
	}
	for err := sleep(ctx, formation); ; {
		var share float64
		if err == nil {
			share, err = shareOfACore(ctx, time.Second, processes...)
		}
		if err != nil || share < 0.1+0.01*float64(len(machines)) {
			return err
		}
	}
}

// shareOfACore returns what the processes use together in the time to come.
func shareOfACore(ctx context.Context, window time.Duration, processes ...*process) (float64, error) {
	var used [2]time.Duration
	var at [2]time.Time
	for i, wait := range []time.Duration{0, window} {
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
		at[i] = time.Now()
		for _, p := range processes {
			cpu, err := p.cpu()
			if used[i] += cpu; err != nil {
				return 0, err
			}
		}
	}
	return float64(used[1]-used[0]) / float64(at[1].Sub(at[0])), nil
}
