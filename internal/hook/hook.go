// Package hook is what a harness runs at each event of a session. It reads the
// event, has package gate decide, and answers in the harness's own form.
//
// It fails open. Whatever goes wrong, it prints nothing and its status is 0.
package hook

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"meshd/gate"
	"meshd/internal/hook/harness"
	"meshd/internal/hook/request"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// patience is how long the hook tries before it lets the session go on.
	patience = 2 * time.Second
	maxInput = 64 << 20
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
	// Exit, if set, is called from another goroutine when the hook gives up on
	// work that hangs.
	Exit func(status int)
}

// call is one run of the hook.
type call struct {
	Process
	arguments
	event harness.Event
	// watchdog gives up on work that hangs, and parent is the process that started the hook.
	watchdog *time.Timer
	parent   int

	// mu orders the work against giving up on it.
	mu     sync.Mutex
	gaveUp bool
	input  string
	// skipInner is set once the user's stop command is known not to be wanted.
	skipInner bool
}

// Run answers one event and returns the exit status, which is 0 unless it is
// that of the user's own stop command.
func Run(ctx context.Context, p Process) int {
	c := &call{Process: p, parent: os.Getppid()}
	var bad error
	c.arguments, bad = parseArguments(p.Args)
	finish := sync.OnceValue(func() int { return c.finish(ctx) })
	c.watchdog = time.AfterFunc(patience, func() {
		if status := finish(); p.Exit != nil {
			p.Exit(status)
		}
	})
	func() {
		defer func() { _ = recover() }()
		if c.read() == nil && bad == nil {
			_ = c.handle(ctx)
		}
	}()
	c.watchdog.Stop()
	return finish()
}

// finish closes the answer, and runs the user's stop command if it is wanted.
func (c *call) finish(ctx context.Context) int {
	c.mu.Lock()
	c.gaveUp = true
	input, skip := c.input, c.skipInner
	c.mu.Unlock()
	if skip || len(c.inner) == 0 {
		return 0
	}
	return c.runInner(ctx, input)
}

func (c *call) read() error {
	var buffer strings.Builder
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
	if c.event, err = harness.Parse(c.harness, c.arguments.event, c.input, c.Getenv); err != nil || c.event.Phase == harness.Ignored {
		return err
	}
	if c.event.Phase != harness.Stop {
		c.dropInner()
	}
	return gate.Serve(ctx, request.Request{
		Dir: dir, Now: c.Now, Event: c.event, Caller: c,
		Wait: c.timeout - min(c.timeout/4, parkMargin), HasStopCommand: len(c.inner) > 0,
	})
}

// Paused keeps the user's stop command from pushing a paused session on.
func (c *call) Paused() { c.dropInner() }

// Waiting keeps the watchdog off a parked call, and reports whether the harness is still there.
func (c *call) Waiting() bool {
	c.watchdog.Stop()
	return os.Getppid() == c.parent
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
	out := c.event.Render(a)
	if c.gaveUp || len(out) == 0 {
		return errors.New("the answer cannot be given")
	}
	c.skipInner = true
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
