package gate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// tie records the session's process, if that may have changed, and links the
// session to those that it succeeds. That is how a pause follows a terminal.
func (c *event) tie(r *session.Record, known bool) {
	starts := c.Event.Phase == harness.Start && !c.Event.Subagent
	lasts := r.Loose || r.Process.PID != 0 && !r.Process.Gone()
	if known && !starts && lasts {
		return
	}
	host := c.Host()
	if known && !starts && r.Process.PID != 0 && !host.Proven {
		// The session has outlived what ran its hook, so that was not its process.
		r.Process, r.Terminal, r.Proven, r.Loose = sys.ID{}, sys.ID{}, false, true
		return
	}
	r.Process, r.Terminal, r.Proven, r.Loose = host.Process, host.Terminal, host.Proven, false
	if known && !starts {
		return
	}
	if host.Proven && host.Age > 0 {
		r.Launched = min(r.Began(), c.Now().Add(-host.Age).UnixMilli())
	}
	replaces := slices.Contains([]string{"clear", "compact", "fork"}, c.Event.Source)
	found := (host.Proven || replaces && !known) && c.followTerminal(r, host)
	if !found && !known && c.Event.Source == "fork" {
		found = c.followFork(r)
	}
	r.MidRun = r.MidRun || !known && replaces && !found
	r.Enter(c.Dir, c.Getenv(session.ExecVariable))
}

// tag has the session's process pass its tag on to its commands, and notes what it had inherited itself.
func (c *event) tag(r *session.Record, before sys.ID) {
	if r.Origin.Noted && r.Process == before {
		return
	}
	r.Origin = session.Origin{Noted: true, Multiplexer: session.Multiplexer(c.Getenv)}
	if host := c.Host(); host.Dedicated && host.Process == r.Process {
		// This process began before the tag is set, and so still has what the harness had.
		if inherited := sys.Carries(os.Getpid()); inherited != r.Process.Tag() {
			r.Origin.Outer = inherited
		}
		_ = r.Process.SetTag() // Without it, an orphan is known only by its environment.
	}
}

// followTerminal links the session to the last one in its terminal, and reports whether there was one.
func (c *event) followTerminal(r *session.Record, host harness.Host) bool {
	trail := session.Trail(c.Dir, terminalOf(r))
	if host.Terminal.PID == 0 || len(trail) == 0 || trail[len(trail)-1] == r.ID {
		return false
	}
	earlier, _ := session.Read(c.Dir, trail[len(trail)-1])
	if earlier == nil || !strings.EqualFold(earlier.Lane, r.Lane) {
		return false
	}
	c.succeed(r, earlier, !host.Crowded || c.Event.PID != 0 && earlier.Ended != 0)
	return true
}

// followFork links a session that was forked into a process of its own. Its
// start does not say from which, so unless it was moved it may be any in its folder.
func (c *event) followFork(r *session.Record) (found bool) {
	moved := c.Event.MovedFrom(c.Getenv)
	candidates := session.Trail(c.Dir, folderOf(r))
	if moved != "" {
		candidates = []string{steer.CleanSessionID(moved)}
	}
	for _, id := range slices.Backward(candidates) {
		if earlier, _ := session.Read(c.Dir, id); earlier != nil && id != r.ID {
			c.succeed(r, earlier, moved != "")
			r.Lane, found = cmp.Or(r.Lane, earlier.Lane), true
		}
	}
	return found
}

func (c *event) succeed(r, earlier *session.Record, sure bool) {
	r.Succeed(earlier, sure, func(id string) bool {
		steers, err := index.OpenSteers(c.Dir, c.Now())
		if err != nil {
			return true
		}
		defer steers.Close()
		return slices.ContainsFunc(steers.All(), func(m *steer.Message) bool { return m.To.Session == id })
	})
	if sure {
		c.earlier = earlier
	}
}

// leaveTrail lets the next session in this one's terminal or folder find it.
func (c *event) leaveTrail(r *session.Record) (err error) {
	if r.Terminal.PID != 0 {
		err = r.Visit(c.Dir, terminalOf(r))
	}
	if harnesses.Named(r.Harness).MovedFrom != nil { // It forks into a new process.
		err = errors.Join(err, r.Visit(c.Dir, folderOf(r)))
	}
	return err
}

func terminalOf(r *session.Record) string { return fmt.Sprint(r.Terminal) }
func folderOf(r *session.Record) string   { return r.Harness + " " + r.Cwd }
