// Package hook is what a harness runs at each event of a session. It reads the
// event, has package gate decide, and answers in the harness's own form.
//
// It fails open. Whatever goes wrong, it prints nothing and its status is 0.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"meshd/gate"
	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/request"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// patience is how long the hook tries before it lets the session go on.
	patience  = 2 * time.Second
	traceWait = 100 * time.Millisecond
	maxInput  = 64 << 20
	// usualInput is room for most results. Memory that is not written to costs nothing, and growing into it does.
	usualInput = 64 << 10
	// parkMargin is the most that a parked call is refused ahead of the harness's
	// timeout, at which the harness would run the tool.
	parkMargin = 10 * time.Second
)

// Process is the hook's view of the world.
type Process struct {
	Args           []string
	Getenv         func(string) string
	Now            func() time.Time
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Parent is the process that started the hook, or zero if the session is to be tied to none.
	Parent int
	// Self returns the path of this program, and is set if that may start itself again.
	Self func() (string, error)
	// Exit, if set, is called from another goroutine when the hook gives up on
	// work that hangs.
	Exit func(status int)
}

// call is one run of the hook.
type call struct {
	Process
	arguments
	event harness.Event
	// watchdog gives up on work that hangs.
	watchdog *time.Timer
	host     func() harness.Host
	// claim is set if other entries may leave the event to this one, and refusal is what it has refused a call with.
	claim   *session.Claim
	refusal string

	// mu orders the work against giving up on it.
	mu     sync.Mutex
	gaveUp bool
	input  string
	// skipInner is set once the user's stop command is known not to be wanted.
	skipInner bool
	// harmless is set once no tool call can pass for want of an answer.
	harmless bool
	// asleep is set if a waiter is to follow, and status is the hook's own exit status.
	asleep bool
	status int
	// shown follows the session's terminal, in a waiter that a hook has left behind.
	shown func() bool
}

// Run answers one event and returns the exit status, which is 0 unless it is
// that of the user's own stop command, or a waiter's that wakes the harness.
func Run(ctx context.Context, p Process) int {
	c := &call{Process: p}
	var bad error
	c.arguments, bad = parseArguments(p.Args)
	finish := sync.OnceValue(func() int { return c.finish(ctx) })
	c.watchdog = time.AfterFunc(patience, func() {
		c.trace(errors.New("it had no answer in " + patience.String()))
		if status := finish(); p.Exit != nil {
			p.Exit(status)
		}
	})
	err := func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("it crashed: %v", cause)
			}
		}()
		if err := cmp.Or(c.read(), bad); err != nil {
			return err
		}
		return c.handle(ctx)
	}()
	c.watchdog.Stop()
	if err != nil {
		c.trace(err)
	}
	return finish()
}

// trace leaves word for doctor and the reports if a tool call may have passed unchecked.
func (c *call) trace(cause error) {
	c.mu.Lock()
	harmless := c.harmless
	c.mu.Unlock()
	dir, err := store.Locate(c.store, c.Getenv)
	if harmless || err != nil {
		return
	}
	// The disk may be what hangs.
	written := make(chan struct{})
	go func() {
		defer close(written)
		session.NoteFailure(dir, fmt.Sprintf("%.300s", cause))
	}()
	select {
	case <-written:
	case <-time.After(traceWait):
	}
}

// finish closes the answer, and runs the user's stop command if it is wanted.
func (c *call) finish(ctx context.Context) int {
	c.mu.Lock()
	c.gaveUp = true
	input, skip, status := c.input, c.skipInner, c.status
	c.mu.Unlock()
	if skip || len(c.inner) == 0 {
		return status
	}
	return c.runInner(ctx, input)
}

func (c *call) read() error {
	var buffer strings.Builder
	buffer.Grow(usualInput)
	_, err := io.CopyBuffer(&buffer, io.LimitReader(c.Stdin, maxInput+1), make([]byte, 4096))
	input := buffer.String()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.input = input
	if len(input) > maxInput {
		return errors.New("the input is too large")
	}
	return err
}

func (c *call) handle(ctx context.Context) error {
	dir, err := store.Locate(c.store, c.Getenv)
	if err != nil {
		return err
	}
	c.event, err = harnesses.Parse(c.harness, c.arguments.event, c.input, c.Getenv)
	if err != nil || c.event.Phase == harness.Ignored {
		return err
	}
	if c.event.Phase != harness.Stop {
		c.dropInner()
	}
	if c.event.Phase != harness.PreTool {
		c.Decided()
	}
	c.host = sync.OnceValue(func() harness.Host { return harnesses.FindHost(c.event, c.Parent, c.Getenv("HOME")) })
	timeout := c.event.Patience(c.timeout)
	err = gate.Serve(ctx, request.Request{
		Dir: dir, Now: c.Now, Event: c.event, Caller: c, Host: c.host, Getenv: c.Getenv,
		Wait: timeout - min(timeout/4, parkMargin), HasStopCommand: len(c.inner) > 0,
		Repeated: sync.OnceValue(func() bool { return c.isRepeat(ctx, dir) }),
	})
	if c.claim != nil {
		c.claim.Settle(ctx, dir, c.refusal, err != nil && c.refusal == "", c.Now())
	}
	if err == nil && c.asleep && c.leavesWaiter() {
		err = c.leaveWaiter(dir)
	}
	return err
}

// Paused keeps the user's stop command from pushing a paused session on.
func (c *call) Paused() { c.dropInner() }

// Waiting keeps the watchdog off a parked call, and reports whether the harness is still there.
func (c *call) Waiting() bool {
	c.watchdog.Stop()
	if c.event.Phase == harness.Wait && c.leavesWaiter() {
		return c.stillShown()
	}
	orphaned := c.Parent != 0 && os.Getppid() != c.Parent
	return !orphaned && !c.host().Process.Gone()
}

// Holding prints a notice ahead of the answer, for a harness that reads one.
func (c *call) Holding(notice string, lasting bool) bool {
	out := c.event.Meanwhile(notice, lasting)
	if len(out) == 0 {
		return false
	}
	_, err := c.Stdout.Write(out)
	return err == nil
}

// Asleep notes that a waiter is to follow.
func (c *call) Asleep() { c.asleep = true }

// Decided notes that whatever goes wrong from now on lets no tool call pass.
func (c *call) Decided() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.harmless = true
}

func (c *call) dropInner() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipInner = true
}

// Answer prints the hook's one answer, unless it is too late for one.
func (c *call) Answer(a harness.Answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.event.Phase == harness.Wait && c.event.Protocol().Waking.Wake != nil {
		return c.wake(a.Context)
	}
	out := c.event.Render(a)
	if c.gaveUp || len(out) == 0 {
		return errors.New("the answer cannot be given")
	}
	c.skipInner, c.refusal = true, a.Deny
	_, err := c.Stdout.Write(out)
	return err
}

func (c *call) runInner(ctx context.Context, input string) int {
	cmd := exec.CommandContext(ctx, c.inner[0], c.inner[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), c.Stdout, c.Stderr
	if len(input) > maxInput {
		cmd.Stdin = io.MultiReader(cmd.Stdin, c.Stdin)
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1)
	} else if err != nil {
		_, _ = io.WriteString(c.Stderr, "meshd-hook: "+steer.Printable(err.Error())+"\n")
		return 127 // as a shell reports it
	}
	return 0
}
