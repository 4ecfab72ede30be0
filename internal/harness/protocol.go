package harness

import (
	"io"
	"time"

	"meshd/internal/sys"
)

// A Call is what a hook is started with.
type Call struct {
	// Entry is the harness that the command line names, and Event the event, if it names one.
	Entry, Event string
	Input        Object
	Getenv       func(string) string
}

// A Protocol is how a harness talks to the hooks in its settings.
type Protocol struct {
	// Parse reads a call. It leaves the event's Harness and Program, and what follows from Args, to its caller.
	Parse func(Call) (Event, error)
	// Borrows reports whether a call that names another harness comes from this one, which runs that one's entries.
	Borrows func(Call) bool
	// InOrder is set if it runs the entries for an event one after another.
	InOrder bool
	// EditTools are the tools that write the files which their arguments name.
	EditTools []string
	// CommandOf returns the shell text of a tool that has it elsewhere than under "command", or "".
	CommandOf func(tool string, args Object) string
	// SharesEnvironment reports whether the hook may have the environment of another session.
	SharesEnvironment func() bool

	// TakesOnlyAt, if set, has the only phases at which the model gets an answer's Context.
	TakesOnlyAt []Phase
	// TakesEnd is set if an answer to a stop can end the turn.
	TakesEnd bool
	// HoldsAt is the phase, if any, at which the hook can keep the model from being asked by waiting.
	HoldsAt Phase
	// StopTimeout is how long it waits at a stop for a hook whose entry names no timeout, if the hook needs to know.
	StopTimeout time.Duration
	// StopHooks are the usual files that list hooks for the end of a turn.
	StopHooks Patterns

	Waking Waking
}

// Patterns match files in the user's folder of settings, and in the project's.
type Patterns struct{ User, Project string }

// Waking is how a waiter starts a turn in an idle session. A plugin does that for itself.
type Waking struct {
	// Possible reports whether the session can be woken, with a terminal to show it.
	Possible func(host func() Host, getenv func(string) string) bool
	// Wake starts the turn, and returns the status with which the waiter is to exit.
	Wake func(s Sleeper, words string) (status int, err error)
	// Follow is set if the harness starts no waiter, so that the hook leaves one behind at a stop. It returns
	// a function that reports whether a terminal still shows the session. running lists the harness's processes.
	Follow func(getenv func(string) string, running func() []Instance) (shown func() bool)
}

// A Sleeper is an idle session, as its waiter sees it.
type Sleeper struct {
	Session string
	// Process runs the session, and is zero if that is not known.
	Process sys.ID
	// Stderr is the waiter's.
	Stderr io.Writer
}

// Wakeable reports whether something can start a turn in the session once it is idle, with a terminal to show it.
func (e Event) Wakeable(host func() Host, getenv func(string) string) bool {
	if possible := e.Protocol().Waking.Possible; possible != nil {
		return possible(host, getenv)
	}
	return e.Wakes && !host().Headless
}
