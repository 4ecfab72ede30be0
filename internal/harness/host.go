package harness

import (
	"iter"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/sys"
)

// A Host is the process that runs a session, and the one that its person launched.
type Host struct {
	// Process runs the session, and is zero if it cannot be told.
	Process sys.ID
	// Proven is set if that is the harness's own program, or the event names it.
	// Otherwise it is only what the hook was found under.
	Proven bool
	// Dedicated is set if it is a harness that meshd knows, so that all it starts is an agent's command or its own helper.
	Dedicated bool
	// Terminal is what was launched, Age ago: the same process, or a server's front.
	Terminal sys.ID
	Age      time.Duration
	// Crowded is set if sessions that have nothing to do with each other may share the Terminal.
	Crowded bool
	// Fronts are those that a server's session may be shown in.
	Fronts []sys.ID
	// Headless is set if the process was started for one task, or serves no terminal.
	Headless bool
}

// MayShareServer reports whether the session may run in a server, apart from its terminal.
func (e Event) MayShareServer() bool { return e.program().Servers != nil }

// PassesOn reports whether a process is one that only runs another command.
func PassesOn(p sys.Process, args []string) bool {
	wrappers := []string{"env", "timeout", "time", "sudo", "su", "runuser", "setsid", "flock", "xargs", "nsenter", "unshare", "strace", "nohup", "nice", "bwrap"}
	return IsShell(p.Name) || len(args) > 0 && IsShell(filepath.Base(args[0])) || slices.Contains(wrappers, p.Name)
}

// Ancestors yields a process and each above it, and ends at the first that cannot be read.
func Ancestors(pid int) iter.Seq2[sys.Process, error] {
	return func(yield func(sys.Process, error) bool) {
		for pid > 0 {
			p, err := sys.Read(pid)
			if !yield(p, err) || err != nil {
				return
			}
			pid = p.Parent
		}
	}
}

// An Instance is a running process of a harness.
type Instance struct {
	Program
	Role    Role
	Process sys.Process
	Args    []string
	Env     sys.Env
}

// Alone reports whether it is a front that is known to use no server.
func (i Instance) Alone() bool { return i.UsesNoServer != nil && i.UsesNoServer(i.Args) }

// MovedFrom returns the session that the harness moved to the background under this one's id, if it did.
func (e Event) MovedFrom(getenv func(string) string) string {
	if e.program().MovedFrom == nil {
		return ""
	}
	return e.program().MovedFrom(e.Session, getenv)
}
