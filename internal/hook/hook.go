// Package hook is what a harness runs at each event of a session. It enforces
// pauses and standing vetoes and hands over the lines that are due, from the
// store's files alone: no daemon, key or network.
//
// It fails open. Whatever goes wrong, it prints nothing and its status is 0.
package hook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"meshd/internal/hook/harness"
	"meshd/internal/hook/match/sieve"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// patience is how long the hook tries before it lets the session go on.
	patience = 2 * time.Second
	maxInput = 64 << 20
	// budget is the most bytes of context in one answer; harnesses cut off more.
	budget = 8000
)

// Matcher reports whether a tool call falls under a standing veto.
type Matcher func(veto *steer.Message, call sieve.Call) bool

// Process is the hook's view of the world.
type Process struct {
	Args           []string
	Getenv         func(string) string
	Now            func() time.Time
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Blocks is match.Blocks. It is given, so that the shell parser need not be imported.
	Blocks Matcher
	// Exit, if set, is called from another goroutine when the hook gives up on
	// work that hangs.
	Exit func(status int)
}

// call is one run of the hook.
type call struct {
	Process
	arguments
	dir   store.Dir
	event harness.Event
	// id is the session that the event counts for: a subagent's is its parent's.
	id string
	// deadline is when to stop waiting for a lock.
	deadline time.Time

	// mu orders the work against giving up on it.
	mu     sync.Mutex
	gaveUp bool
	input  []byte
	// skipInner is set once the user's stop command is known not to be wanted.
	skipInner bool
}

// Run answers one event and returns the exit status, which is 0 unless it is
// that of the user's own stop command.
func Run(ctx context.Context, p Process) int {
	c := &call{Process: p, deadline: time.Now().Add(patience)}
	var bad error
	c.arguments, bad = parseArguments(p.Args)
	finish := sync.OnceValue(func() int { return c.finish(ctx) })
	watchdog := time.AfterFunc(patience, func() {
		if status := finish(); p.Exit != nil {
			p.Exit(status)
		}
	})
	func() {
		defer func() { _ = recover() }()
		if c.read() != nil || bad != nil {
			return
		}
		if park, _ := c.handle(ctx); park && watchdog.Stop() {
			c.park(ctx)
		}
	}()
	watchdog.Stop()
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
	buffer := bytes.NewBuffer(make([]byte, 0, 4096))
	_, err := buffer.ReadFrom(io.LimitReader(c.Stdin, maxInput+1))
	input := buffer.Bytes()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.input = input; len(input) > maxInput {
		return errors.New("the input is too large")
	}
	return err
}

// handle reports whether the tool call is to be parked.
func (c *call) handle(ctx context.Context) (park bool, err error) {
	if c.dir, err = store.Locate(c.store, c.Getenv); err != nil {
		return false, err
	}
	if harness.PlainPreTool(c.harness, c.arguments.event, c.input) {
		if _, err := os.Stat(c.dir.Path(store.Admitted)); err != nil {
			c.dropInner()
			return false, nil
		}
	}
	if c.event, err = harness.Parse(c.harness, c.arguments.event, c.input, c.Getenv); err != nil {
		return false, err
	}
	if c.event.Phase == harness.Ignored || c.event.Session == "" {
		return false, nil
	}
	if c.event.Phase != harness.Stop {
		c.dropInner()
	}
	if c.event.Phase == harness.PreTool {
		return c.preTool(ctx)
	}
	if err := c.dir.Check(); err != nil {
		return false, err
	}
	return false, c.observe(ctx)
}

func (c *call) dropInner() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipInner = true
}

// answer prints the hook's one answer, unless it is too late for one.
func (c *call) answer(a harness.Answer) error {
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

func (c *call) runInner(ctx context.Context, input []byte) int {
	cmd := exec.CommandContext(ctx, c.inner[0], c.inner[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), c.Stdout, c.Stderr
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
