package hook

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// rewake is the exit status with which a waiter has Claude Code start a turn.
	rewake = 2
	// queueWait bounds the command that has Codex start one.
	queueWait = 30 * time.Second
)

// wake starts a turn in Claude Code or Codex. A plugin does that for itself.
func (c *call) wake(words string) error {
	if c.event.Harness == "claude" {
		c.status = rewake
		_, err := io.WriteString(c.Stderr, words+"\n")
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), queueWait)
	defer cancel()
	return exec.CommandContext(ctx, c.codexProgram(), "queue", "--thread", c.event.Session, "--message", words).Run()
}

// codexProgram returns the one on $PATH, or else the one that runs the session.
func (c *call) codexProgram() string {
	path, _ := exec.LookPath("codex")
	dir, _ := store.Locate(c.store, c.Getenv)
	if r, _ := session.Read(dir, c.event.Session); r != nil {
		if args := (sys.Process{ID: r.Process}).Args(); len(args) > 0 {
			return cmp.Or(path, args[0])
		}
	}
	return path
}

// leaveWaiter starts a waiter that outlives this hook. Codex has no entry that
// could be one, and a new entry would need the user's trust again.
func (c *call) leaveWaiter(dir store.Dir) error {
	if c.Self == nil {
		return nil
	}
	self, err := c.Self()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "--store", string(dir), "codex", harness.WaitEvent)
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

// threads is what a waiter has seen of Codex since its session's turn ended.
type threads struct {
	ids    []string
	fronts []sys.ID
	// spare counts the terminals opened since, less the conversations.
	spare int
}

// stillShown reports whether a terminal must still be showing the Codex session. After /new or /clear
// no hook runs, and the server would run the old conversation unseen. The only sign is a
// conversation that opens with no new terminal for it.
func (c *call) stillShown() bool {
	first := c.threads == nil
	if first {
		c.threads = &threads{}
	}
	t := c.threads
	opened := slices.DeleteFunc(harness.CodexThreads(c.Getenv), func(id string) bool { return slices.Contains(t.ids, id) })
	if !first && len(opened) == 0 {
		return true
	}
	t.ids, t.spare = append(t.ids, opened...), t.spare-len(opened)
	for _, i := range harness.Running(sys.List(), c.Getenv("HOME")) {
		if i.Name == "codex" && i.Role == harness.Front && !slices.Contains(t.fronts, i.Process.ID) {
			t.fronts, t.spare = append(t.fronts, i.Process.ID), t.spare+1
		}
	}
	if first {
		t.spare = 0
	}
	return t.spare >= 0
}
