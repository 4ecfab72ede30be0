package status

import (
	"cmp"
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/hook/session"
	"meshd/steer"
)

// maxRunning is the most commands that are shown of one session.
const maxRunning = 8

// A Command is a program that a session is running. It never has the arguments.
type Command struct {
	Program   string    `json:"program"`
	Since     time.Time `json:"since"`
	Suspended bool      `json:"suspended"`
}

// Unreached counts a session's work of one kind that a stop does not hold.
type Unreached struct {
	Why   agents.Reason `json:"why"`
	Count int           `json:"count"`
}

// Activity is what one session is doing.
type Activity struct {
	// Running has its commands, oldest first.
	Running []Command
	// Live and Suspended count their processes: those that run, and those that a stop has suspended.
	Live, Suspended int
	// Unreached is the work that no stop holds.
	Unreached []Unreached
	// Killed counts the processes that each stop has ended, by its id.
	Killed map[string]int
	// Calls counts the tool calls of the last minute, and LastCall is the latest, or zero.
	Calls    int
	LastCall int64
}

// Work is what a machine's sessions are doing.
type Work struct {
	// Activity is by session.
	Activity map[string]Activity
	// Strays counts the processes that an agent's command has left behind, and that name no session.
	Strays int
	// AcceptStops is the most that another machine's stop may do here.
	AcceptStops steer.Stop
}

// listed reports whether a session may well be alive, or has left a command running.
func (l *Local) listed(r *session.Record) bool {
	return r.Listed(l.Now) && !l.standsBack(r) || l.active(r) && len(l.Activity[r.ID].Running) > 0
}

// standsBack reports whether a session of meshd exec has nothing to show but a harness that has a session of its own.
func (l *Local) standsBack(r *session.Record) bool {
	doing := l.Activity[r.ID]
	return r.Harness == session.Exec && len(doing.Running) == 0 && len(doing.Killed) == 0 && l.wraps(r)
}

func (l *Local) wraps(exec *session.Record) bool {
	if l = cmp.Or(l.whole, l); l.wrapping == nil {
		l.wrapping = map[string]bool{}
		for _, r := range l.Sessions {
			for _, id := range r.MayFollow {
				l.wrapping[id] = l.wrapping[id] || r.Ended == 0
			}
		}
	}
	open, some := l.wrapping[exec.ID]
	return open || some && exec.Ended != 0
}

// Busy reports whether what the sessions are doing may change with no file changing.
func (l *Local) Busy() bool {
	return slices.ContainsFunc(l.Sessions, func(r *session.Record) bool {
		if !r.Listed(l.Now) && !l.active(r) {
			return false
		}
		a := l.Activity[r.ID]
		return a.Calls > 0 || len(a.Running) > 0 || r.Listed(l.Now) && l.state(r) == Working
	})
}

// Stopping reports whether the machine is still at work on the commands that a stop is for.
func (r Receipt) Stopping() bool {
	return r.Stops != steer.Leave && slices.ContainsFunc(r.Sessions, func(s SessionState) bool {
		return s.State != Overridden && (s.Running > 0 || r.Stops == steer.Kill && s.Suspended > 0)
	})
}

func cleanCommands(commands []Command) []Command {
	commands = slices.Clone(commands[:min(len(commands), maxRunning)])
	for i, c := range commands {
		commands[i].Program, commands[i].Since = Clean(c.Program[:min(len(c.Program), 40)]), Instant(plausible(c.Since.UnixMilli()))
	}
	return commands
}
