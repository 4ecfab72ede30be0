package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"meshd/internal/session"
	"meshd/steer"
)

func (l *lab) parked(ctx context.Context) error {
	calls, window := pick(l, 300, 20), pick(l, 30*time.Second, 2*time.Second)
	figures := table{{"Parked by", "The hooks' share of a core", "The daemon's", "Target for both", "Met", "The last is released after", "Target", "Met"}}
	for _, how := range [][]string{{"pause", "--park"}, {"stop"}} {
		t, err := l.startTeam(ctx, 2, daemons)
		if err != nil {
			return err
		}
		hooks, answers, err := t.park(ctx, calls, how)
		if err != nil {
			return err
		}
		var shares [2]float64
		var watch errgroup.Group
		for i, processes := range [][]*process{hooks, {t.machines[0].process}} {
			watch.Go(func() (err error) { shares[i], err = shareOfACore(ctx, window, processes...); return err })
		}
		if err := watch.Wait(); err != nil {
			return err
		}
		began := time.Now()
		if _, err := t.steerAll(ctx, steer.Resume); err != nil {
			return err
		}
		for i, p := range hooks {
			select {
			case <-p.ended:
			case <-time.After(patience):
				return errors.New("a call is not released")
			}
			if p.stopped = true; !p.cmd.ProcessState.Success() || bytes.Contains(answers[i].Bytes(), []byte(denial)) {
				return fmt.Errorf("a parked call ended with %v: %s", p.cmd.ProcessState, answers[i])
			}
		}
		released := time.Since(began)
		figures.add("`meshd "+strings.Join(how, " ")+"`", percent(shares[0]), percent(shares[1]), "at most 5%", verdict(shares[0]+shares[1] <= 0.05),
			ms(released), "at most 1 s", verdict(released <= time.Second))
		if err := l.clear(); err != nil {
			return err
		}
	}
	l.say("%d sessions of one machine in a team of two each have a call parked, and are watched for %v. The release is timed from the start of `meshd resume` until the last hook has exited.", calls, window)
	l.print(figures)
	return nil
}

// park returns once so many sessions of the founder's each have a call that waits.
func (t *team) park(ctx context.Context, calls int, how []string) (hooks []*process, answers []*bytes.Buffer, err error) {
	dir := t.machines[0].dir
	ids := make([]string, calls)
	for i := range ids {
		ids[i] = sessionID(i)
	}
	preTool, err := payload("PreToolUse")
	if err := errors.Join(err, t.startSessions(ctx, dir, ids...)); err != nil {
		return nil, nil, err
	}
	if _, err := t.steerSome(ctx, len(t.machines), how[0], how[1:]...); err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		cmd, answer := t.program(ctx, "meshd-hook", hookArgs(dir, true)...), new(bytes.Buffer)
		cmd.Stdin, cmd.Stdout = bytes.NewReader(bytes.ReplaceAll(preTool, []byte(recordedSession), []byte(id))), answer
		p, err := t.start(cmd)
		for err == nil && !session.Waiting(dir, id) {
			err = errors.Join(p.gone(), sleep(ctx, time.Millisecond))
		}
		if hooks, answers = append(hooks, p), append(answers, answer); err != nil {
			return nil, nil, err
		}
	}
	return hooks, answers, sleep(ctx, 2*formation)
}

func (l *lab) stop(ctx context.Context) error {
	const machines = 5
	t, err := l.startTeam(ctx, machines, daemons)
	if err != nil {
		return err
	}
	var commands []int
	for i, m := range t.machines {
		// Each has a session of its own, since all five machines see the same processes.
		if err := l.startSessions(ctx, m.dir, sessionID(i)); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, "sleep", "3600")
		cmd.Env = []string{"HOME=" + l.root, "AI_AGENT=claude-code_agent", "CLAUDE_CODE_SESSION_ID=" + sessionID(i)}
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		commands = append(commands, cmd.Process.Pid)
	}
	if err := errors.Join(sleep(ctx, formation), l.profile("stop", t.workers()...)); err != nil {
		return err
	}
	var took []time.Duration
	for range pick(l, 30, 3) {
		last, err1 := awaitChange(commands, unix.WSTOPPED, func() error { _, err := t.steerSome(ctx, machines, "stop"); return err })
		if err1 != nil {
			return err1
		}
		_, err2 := awaitChange(commands, unix.WCONTINUED, func() error { _, err := t.steerAll(ctx, steer.Resume); return err })
		if err := errors.Join(err2, sleep(ctx, pace)); err != nil {
			return err
		}
		took = append(took, last)
	}
	l.say("From the start of `meshd stop all` until the kernel reports that a running command on each of %d machines is suspended, in %d runs.", machines, len(took))
	l.print(table{
		{"Median", "Slowest", "Target", "Met"},
		{ms(median(took)), ms(slices.Max(took)), "at most 100 ms", verdict(median(took) <= 100*time.Millisecond)},
	})
	return nil
}

// awaitChange returns the time from the start of cause until the last of some children has stopped, or continued.
func awaitChange(children []int, change int, cause func() error) (time.Duration, error) {
	began, changed := time.Now(), make(chan error, 1)
	var took time.Duration
	go func() {
		var err error
		for _, pid := range children {
			err = errors.Join(err, unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), change, nil))
		}
		took = time.Since(began)
		changed <- err
	}()
	if err := cause(); err != nil {
		return 0, err
	}
	select {
	case err := <-changed:
		return took, err
	case <-time.After(10 * time.Second):
		return 0, errors.New("a command was not suspended, or not continued")
	}
}
