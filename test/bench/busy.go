package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	busyMembers  = 25
	memoryTarget = 150 << 20
)

func (l *lab) busy(ctx context.Context) error {
	members, old := pick(l, busyMembers, l.online), pick(l, 20_000, 1000)
	t, err := l.foundTeam(ctx, members, daemons)
	if err != nil {
		return err
	}
	own := t.machines[0]
	if err := errors.Join(own.stop(), t.fillQuotas(ctx), remember(own.dir, old)); err != nil {
		return err
	}
	commands, memory := commandTable(), table{{"Daemons", "Resident", "Highest so far", "Target", "Met", "Share of a core, at rest"}}
	for _, online := range []int{1, l.online} {
		name, starting := fmt.Sprintf("%d of %d running", online, members), t.machines[min(online-1, 1):online]
		err := t.run(ctx, starting...)
		for _, m := range t.machines[:online] {
			if err == nil {
				err = m.awaitView(ctx, func(v status.Network) bool { return len(v.Addrs) > 0 && connected(v) >= online-1 })
			}
		}
		if err != nil {
			return err
		}
		if err := errors.Join(t.settle(ctx, t.machines[:online]...), l.profile(fmt.Sprint("busy", online), workersOf(starting)...)); err != nil {
			return err
		}
		if err := errors.Join(t.timeCommands(ctx, &commands, name, online, 2.5), t.settle(ctx, own)); err != nil {
			return err
		}
		share, err1 := shareOfACore(ctx, pick(l, 10*time.Second, time.Second), own.process)
		u, err2 := own.usage()
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		memory.add(name, mib(u.rss), mib(u.peak), "at most 150 MiB", verdict(u.peak <= memoryTarget), percent(share))
	}
	starts, err := t.timeStarts(ctx, own.dir)
	if err != nil {
		return err
	}
	l.say("One machine of a team of %d. Its log has every member's quota: %d tells and %d steers of each, as in a full store of the hook's section. "+
		"It remembers %d sessions of the past week, of which a fifth never reported their end. A pause is timed until every machine that runs has confirmed it. %s",
		members, tellQuota, admission.Keep, old, l.commandMethod())
	l.print(commands)
	l.say("That machine's daemon, after the commands:")
	l.print(memory)
	l.say("The hook in that store, with the daemon running, in turns with an empty program:")
	l.print(starts)
	return nil
}

// fillQuotas has every member send all that it may, and gives those lines to the machines that are going to run.
func (t *team) fillQuotas(ctx context.Context) error {
	founder, err := ledger.Open(ctx, t.machines[0].dir, ledger.Options{Now: time.Now})
	if err != nil {
		return err
	}
	var members errgroup.Group
	members.SetLimit(2)
	for _, m := range t.machines {
		members.Go(func() error {
			sent, err := commit(ctx, m.dir, fullLog(5, steer.Resume)...)
			batch := make([]ledger.Offered, len(sent))
			for i, h := range sent {
				batch[i], _ = founder.Check(h.Raw)
			}
			return errors.Join(err, founder.Commit(ctx, batch...))
		})
	}
	if err := errors.Join(members.Wait(), founder.Sync(ctx)); err != nil {
		return err
	}
	if held, want := len(founder.Lines()), len(t.machines)*(tellQuota+admission.Keep); held != want {
		return fmt.Errorf("the log has %d lines, want %d", held, want)
	}
	for _, m := range t.machines[1:t.online] {
		for _, file := range []string{store.Edits, store.Log, store.Arrivals} {
			data, err := os.ReadFile(founder.Dir().Path(file))
			if err := errors.Join(err, store.Replace(m.dir.Path(file), data)); err != nil {
				return err
			}
		}
	}
	return nil
}

// remember gives a store the records of so many sessions, spread over the last six days.
func remember(dir store.Dir, sessions int) error {
	now := time.Now()
	for i := range sessions {
		began := now.Add(-2*time.Minute - 6*24*time.Hour/time.Duration(sessions)*time.Duration(i))
		r := session.Record{Session: steer.Session{ID: sessionID(i), Repo: "acme/shop", Started: began.UnixMilli()}}
		r.Harness, r.Cwd, r.LastCwd, r.Seen = "claude", fmt.Sprint("/builds/shop/", i), fmt.Sprint("/builds/shop/", i), began.Add(time.Minute).UnixMilli()
		r.Process.PID, r.Process.Start, r.Process.Boot, r.Proven = 1000+i, int64(i), "00000000", true
		if r.Terminal = r.Process; i%5 != 0 {
			r.Ended = r.Seen
		}
		if err := r.Save(dir); err != nil {
			return err
		}
	}
	syscall.Sync()
	return nil
}

func sessionID(n int) string {
	return fmt.Sprintf("%08x%s", uint32(n+1)*2654435761, recordedSession[8:])
}

// timeStarts times the first event of new sessions, and a tool call of each.
func (l *lab) timeStarts(ctx context.Context, dir store.Dir) (table, error) {
	start, err1 := payload("SessionStart")
	preTool, err2 := payload("PreToolUse")
	_, err3 := commit(ctx, dir, steer.Order{Kind: steer.Resume}, steer.Order{Kind: steer.Tell, Text: "for the new ones", AlsoNew: true})
	if err := errors.Join(err1, err2, err3, sleep(ctx, formation)); err != nil {
		return nil, err
	}
	empty := &trial{event: "An empty Go program", program: "empty"}
	first := &trial{event: "A session's start", program: "meshd-hook", args: hookArgs(dir, false), want: "for the new ones", target: 3}
	call := &trial{event: "Before its tool call", program: "meshd-hook", args: hookArgs(dir, true), target: 1.75}
	for i := range pick(l, 100, 5) {
		id := []byte(sessionID(1_000_000 + i))
		first.input, call.input = bytes.ReplaceAll(start, []byte(recordedSession), id), bytes.ReplaceAll(preTool, []byte(recordedSession), id)
		for _, t := range []*trial{empty, first, call} {
			if err := errors.Join(sleep(ctx, rest/4), l.try(ctx, t)); err != nil {
				return nil, err
			}
		}
	}
	figures := table{{"Event", "Median", "p99", "Against the empty program", "Target", "Met"}}
	for _, t := range []*trial{empty, first, call} {
		figures.add(t.row(empty)[1:]...)
	}
	return figures, nil
}

// listing shows how the time of meshd sessions grows with their number.
func (l *lab) listing(ctx context.Context) error {
	figures := table{{"Records", "Command", "Median", "For each record"}}
	each := map[string][]time.Duration{}
	commands := []string{"sessions", "sessions --all"}
	for _, n := range pick(l, []int{5000, 50_000}, []int{500, 5000}) {
		dir, err := l.newStore(ctx, "init", "--local")
		if err != nil {
			return err
		}
		if err := remember(dir, n); err != nil {
			return err
		}
		for _, command := range commands {
			var took []time.Duration
			for range 3 {
				out, run, err := l.meshd(ctx, dir, strings.Fields(command)...)
				if rows := bytes.Count(out, []byte{'\n'}); err != nil || rows < 2 || command != "sessions" && rows != n+2 {
					return errors.Join(err, fmt.Errorf("%s has %d rows for %d records", command, rows, n+1))
				}
				took = append(took, run)
			}
			each[command] = append(each[command], median(took)/time.Duration(n))
			figures.add(fmt.Sprint(n), "`meshd "+command+"`", ms(median(took)), (median(took) / time.Duration(n)).Round(time.Microsecond).String())
		}
	}
	l.say("With no daemon, so that the command reads every record itself. The median of 3 runs.")
	l.print(figures)
	targets := table{{"Command", "Time for each record, at ten times as many", "Target", "Met"}}
	for _, command := range commands {
		growth := float64(each[command][1]) / float64(each[command][0])
		targets.add("`meshd "+command+"`", times(growth), "linear: at most 1.25x", verdict(growth <= 1.25))
	}
	l.print(targets)
	return nil
}
