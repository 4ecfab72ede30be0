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

// Processes counts those of some commands.
type Processes struct {
	// Live counts those that run and that a stop can hold, and Suspended those that one has suspended.
	Live, Suspended int
	// Unreached is the work that no stop holds.
	Unreached []Unreached
	// KillsAt is when their harness will kill the first that is suspended, or zero.
	KillsAt int64
}

func (p Processes) plus(more Processes) Processes {
	p.Live, p.Suspended, p.Unreached = p.Live+more.Live, p.Suspended+more.Suspended, slices.Clone(p.Unreached)
	if p.KillsAt == 0 || more.KillsAt != 0 && more.KillsAt < p.KillsAt {
		p.KillsAt = more.KillsAt
	}
	for _, u := range more.Unreached {
		if i := slices.IndexFunc(p.Unreached, func(old Unreached) bool { return old.Why == u.Why }); i >= 0 {
			p.Unreached[i].Count += u.Count
		} else {
			p.Unreached = append(p.Unreached, u)
		}
	}
	return p
}

// Activity is what one session is doing.
type Activity struct {
	// Running has its commands, oldest first.
	Running []Command
	Processes
	// InRepo has the part of those that runs in each repository, while a stop names any.
	InRepo map[string]Processes
	// Killed counts the processes that each stop has ended, by its id, and Cut the clients among them.
	Killed, Cut map[string]int
	// Calls counts the tool calls of the last minute, and LastCall is the latest, or zero.
	Calls    int
	LastCall int64
}

// Count adds processes of a command that runs in some repositories.
func (a *Activity) Count(more Processes, repos []string) {
	a.Processes = a.plus(more)
	for _, name := range repos {
		if a.InRepo == nil {
			a.InRepo = map[string]Processes{}
		}
		a.InRepo[name] = a.InRepo[name].plus(more)
	}
}

// Work is what a machine's sessions are doing.
type Work struct {
	// Activity is by session.
	Activity map[string]Activity
	// AcceptStops is the most that another machine's stop may do here.
	AcceptStops steer.Stop
}

// listed reports whether a session may well be alive, or has left a command running.
func (l *Local) listed(r *session.Record) bool {
	return r.Listed(l.Now) && !l.standsBack(r) || l.active(r) && l.Activity[r.ID].atWork()
}

// atWork reports whether a session has a command or an open call.
func (a Activity) atWork() bool { return len(a.Running)+len(a.Unreached) > 0 }

// standsBack reports whether a session of meshd exec has nothing to show but a harness that has a session of its own.
func (l *Local) standsBack(r *session.Record) bool {
	doing := l.Activity[r.ID]
	return r.Harness == session.Exec && len(doing.Running)+len(doing.Unreached) == 0 && len(doing.Killed) == 0 && l.wraps(r)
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
		return a.Calls > 0 || a.atWork() || r.Listed(l.Now) && l.state(r) == Working
	})
}

// Stopping reports whether the machine is still at work on the commands that a stop is for.
func (r Receipt) Stopping() bool {
	return r.Stops != steer.Leave && slices.ContainsFunc(r.Sessions, func(s SessionState) bool {
		return s.State != Overridden && s.unfinished(r.Stops) > 0
	})
}

func cleanCommands(commands []Command) []Command {
	commands = slices.Clone(commands[:min(len(commands), maxRunning)])
	for i, c := range commands {
		commands[i].Program, commands[i].Since = Clean(c.Program[:min(len(c.Program), 40)]), Instant(plausible(c.Since.UnixMilli()))
	}
	return commands
}
