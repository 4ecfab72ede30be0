package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
		name := "New"
		if err == nil && log == "full" {
			name = "2,500 lines"
			_, err = commit(ctx, t.machines[0].dir, fullLog(5, steer.Resume)...)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(t.settle(ctx, t.machines...), l.profile("command-"+log, t.workers()...)); err != nil {
			return err
		}
		err = t.timeCommands(ctx, &figures, name, machines, 2)
		if err == nil && log == "full" {
			if err = t.machines[0].stop(); err == nil {
				err = t.timeCommands(ctx, &figures, name+", no daemon", 1, 2)
			}
		}
		if err := errors.Join(err, l.clear()); err != nil {
			return fmt.Errorf("with a %s log: %w", log, err)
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

// timeCommands adds the rows for pause and status on the founder's machine, of which so many machines are to confirm the pause.
func (t *team) timeCommands(ctx context.Context, figures *table, name string, confirming int, target float64) error {
	var pauses, statuses, prompts, versions []time.Duration
	for range t.commandRuns() {
		_, err1 := t.steerSome(ctx, confirming, "resume")
		time.Sleep(rest)
		_, version, err2 := t.timed(ctx, nil, "meshd", "version")
		time.Sleep(rest)
		pause, err3 := t.steerSome(ctx, confirming, "pause")
		time.Sleep(rest)
		out, status, err4 := t.meshd(ctx, t.machines[0].dir, "status")
		time.Sleep(rest)
		brief, prompt, err5 := t.meshd(ctx, t.machines[0].dir, "status", "--line")
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
			return err
		} else if !bytes.Contains(out, []byte("pause all")) || !bytes.Contains(brief, []byte("paused")) {
			return fmt.Errorf("status does not show the pause:\n%s%.2000s", brief, out)
		}
		prompts = append(prompts, prompt)
		pauses, statuses, versions = append(pauses, pause), append(statuses, status), append(versions, version)
	}
	figures.add(name, "`meshd version`", ms(median(versions)), ms(percentile(versions, 99)), times(1))
	add := func(command string, took []time.Duration) {
		r := ratio(took, versions)
		figures.add(name, command, ms(median(took)), ms(percentile(took, 99)), times(r), fmt.Sprintf("at most %gx", target), verdict(r <= target))
	}
	add("`meshd pause all`", pauses)
	add("`meshd status`", statuses)
	add("`meshd status --line`", prompts)
	return nil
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
