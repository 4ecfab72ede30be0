package hook

import (
	"errors"
	"io"
	"os/exec"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
)

// wake has the harness start a turn.
func (c *call) wake(words string) (err error) {
	sleeper := harness.Sleeper{Session: c.event.Session, Stderr: c.Stderr}
	dir, _ := store.Locate(c.store, c.Getenv) // The event was served from there.
	if r, _ := session.Read(dir, c.event.Session); r != nil {
		sleeper.Process = r.Process
	}
	c.status, err = c.event.Protocol().Waking.Wake(sleeper, words)
	return err
}

// leavesWaiter reports whether the harness starts no waiter itself.
func (c *call) leavesWaiter() bool { return c.event.Protocol().Waking.Follow != nil }

// leaveWaiter starts a waiter that outlives this hook.
func (c *call) leaveWaiter(dir store.Dir) error {
	if c.Self == nil {
		return nil
	}
	self, err := c.Self()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "--store", string(dir), c.event.Harness, harness.WaitEvent)
	sys.Detach(cmd)
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(stdin, c.input)
	return errors.Join(err, stdin.Close(), cmd.Process.Release())
}

// stillShown reports, in such a waiter, whether a terminal must still be showing the session.
func (c *call) stillShown() bool {
	if c.shown == nil {
		c.shown = c.event.Protocol().Waking.Follow(c.Getenv, func() []harness.Instance {
			isOther := func(i harness.Instance) bool { return i.Name != c.event.Harness }
			return slices.DeleteFunc(harnesses.Running(sys.List(), c.Getenv("HOME")), isOther)
		})
	}
	return c.shown()
}
