package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

const memoryTarget = 150 << 20

// A load is what one machine's store holds: the quotas of so many members, and so many live sessions.
type load struct {
	members, sessions int
	// processes is set if each session has a process of its own.
	processes bool
}

func (d load) String() string {
	with := map[bool]string{true: "each with a process", false: "with no process"}[d.processes]
	return fmt.Sprintf("%d lines, %d sessions %s", d.members*(tellQuota+admission.Keep), d.sessions, with)
}

func (l *lab) busy(ctx context.Context) error {
	heavy := load{members: pick(l, 10, 2), sessions: pick(l, 2000, 100)}
	limits := load{members: pick(l, 25, 5), sessions: 10 * heavy.sessions}
	commands, memory := commandTable(), table{{"Store", "Resident", "Highest so far", "Target", "Met", "Share of a core, soon after"}}
	var starts table
	took := map[load]commandTimes{}
	for _, d := range []load{{heavy.members, heavy.sessions, true}, heavy, limits} {
		t, err := l.loadedTeam(ctx, d)
		if err != nil {
			return fmt.Errorf("%v: %w", d, err)
		}
		own := t.machines[0]
		took[d], err = t.timeCommands(ctx, 1)
		if err := errors.Join(err, sleep(ctx, 2*formation)); err != nil {
			return fmt.Errorf("%v: %w", d, err)
		}
		share, err1 := shareOfACore(ctx, pick(l, 10*time.Second, time.Second), own.process)
		u, err2 := own.usage()
		if d == limits {
			took[d].addTo(&commands, d.String(), 0)
			memory.add(d.String(), mib(u.rss), mib(u.peak), "", "", percent(share))
			starts, err = t.timeStarts(ctx, own.dir)
		} else {
			took[d].addTo(&commands, d.String(), 10)
			memory.add(d.String(), mib(u.rss), mib(u.peak), "at most 150 MiB", verdict(u.peak <= memoryTarget), percent(share))
		}
		if err := errors.Join(err, err1, err2, l.clear()); err != nil {
			return fmt.Errorf("%v: %w", d, err)
		}
	}
	l.say("The one running machine of a team. Its log has every member's quota: %d tells and %d steers of each, as in a full store of the hook's section. "+
		"All its sessions are live. %s", tellQuota, admission.Keep, l.commandMethod())
	l.print(commands)
	l.say("The last store has 2.5 times the lines of the one before, and 10 times the sessions. What grows with their product would take 25 times as long.")
	l.print(growth(took[heavy], took[limits]))
	l.say("That machine's daemon, after the commands:")
	l.print(memory)
	l.say("The hook in the last store, with the daemon running, in turns with an empty program:")
	l.print(starts)
	return nil
}

// growth compares what the commands take beyond the program's start, in two stores.
func growth(small, large commandTimes) table {
	t := table{{"Command", "Times as long", "Target", "Met"}}
	for _, command := range timedCommands[1:] {
		r := float64(median(large[command])-median(large[version])) / float64(median(small[command])-median(small[version]))
		t.add("`meshd "+command+"`", times(r), "at most 12.5x", verdict(r <= 12.5))
	}
	return t
}

// loadedTeam returns a team of which only the founder runs, with a load in its store.
func (l *lab) loadedTeam(ctx context.Context, d load) (*team, error) {
	t, err := l.foundTeam(ctx, d.members, daemons)
	if err != nil {
		return nil, err
	}
	own := t.machines[0]
	if err := errors.Join(own.stop(), t.fillQuotas(ctx), l.liveSessions(ctx, own.dir, d), t.run(ctx, own)); err != nil {
		return nil, err
	}
	err = own.awaitView(ctx, func(v status.Network) bool { return len(v.Addrs) > 0 })
	return t, errors.Join(err, t.settle(ctx, own), l.profile(fmt.Sprint("busy-", d.sessions, "-", d.processes), t.workers()...))
}

// liveSessions gives a store the records of sessions that began in the last hour, and wait for a prompt.
func (l *lab) liveSessions(ctx context.Context, dir store.Dir, d load) error {
	now := time.Now()
	for i := range d.sessions {
		r := sessionRecord(i, now.Add(-3*time.Minute-time.Hour/time.Duration(d.sessions)*time.Duration(i)))
		if d.processes {
			cmd := exec.CommandContext(ctx, "sleep", "3600")
			cmd.Env, cmd.SysProcAttr = []string{"HOME=" + l.root}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
			if _, err := l.start(cmd); err != nil {
				return err
			}
			p, err := sys.Read(cmd.Process.Pid)
			if err != nil {
				return err
			}
			r.Process, r.Terminal, r.Proven = p.ID, p.ID, true
		}
		if err := r.Save(dir); err != nil {
			return err
		}
	}
	syscall.Sync()
	return nil
}

func sessionRecord(n int, began time.Time) session.Record {
	r := session.Record{Session: steer.Session{ID: sessionID(n), Repo: "acme/shop", Started: began.UnixMilli()}}
	r.Harness, r.Cwd, r.Seen = "claude", fmt.Sprint("/builds/shop/", n), began.Add(time.Minute).UnixMilli()
	r.LastCwd, r.RepoCwd = r.Cwd, r.Cwd
	return r
}

// fillQuotas has every member send all that it may, and gives those lines to the founder.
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
	return nil
}

// remember gives a store the records of so many sessions, spread over the last six days.
func remember(dir store.Dir, sessions int) error {
	now := time.Now()
	for i := range sessions {
		r := sessionRecord(i, now.Add(-2*time.Minute-6*24*time.Hour/time.Duration(sessions)*time.Duration(i)))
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
	first := &trial{event: "A session's start", program: "meshd-hook", args: hookArgs(dir, false), want: "for the new ones"}
	call := &trial{event: "Before its tool call", program: "meshd-hook", args: hookArgs(dir, true)}
	for i := range pick(l, 100, 5) {
		id := []byte(sessionID(1_000_000 + i))
		first.input, call.input = bytes.ReplaceAll(start, []byte(recordedSession), id), bytes.ReplaceAll(preTool, []byte(recordedSession), id)
		for _, t := range []*trial{empty, first, call} {
			if err := errors.Join(sleep(ctx, rest/4), l.try(ctx, t)); err != nil {
				return nil, err
			}
		}
	}
	figures := table{{"Event", "Median", "p99", "Against the empty program"}}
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
