package agents

import (
	"slices"
	"time"

	"meshd/steer"
)

// A Command is a program that a session is running. It never has the arguments.
type Command struct {
	Program   string    `json:"program"`
	Since     time.Time `json:"since"`
	Suspended bool      `json:"suspended"`
}

// Unreached counts a session's work of one kind that a stop does not hold.
type Unreached struct {
	Why   Reason `json:"why"`
	Count int    `json:"count"`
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

// Plus returns the sum of two counts.
func (p Processes) Plus(more Processes) Processes {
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
	// Repeats is how often its latest cycle of calls has come round.
	Repeats int
}

// Count adds processes of a command that runs in some repositories.
func (a *Activity) Count(more Processes, repos []string) {
	a.Processes = a.Plus(more)
	for _, name := range repos {
		if a.InRepo == nil {
			a.InRepo = map[string]Processes{}
		}
		a.InRepo[name] = a.InRepo[name].Plus(more)
	}
}

// Work is what a machine's sessions are doing.
type Work struct {
	// Activity is by session.
	Activity map[string]Activity
	// AcceptStops is the most that another machine's stop may do here.
	AcceptStops steer.Stop
}

// AtWork reports whether a session has a command or an open call.
func (a Activity) AtWork() bool { return len(a.Running)+len(a.Unreached) > 0 }
