// Package request is what the hook asks of package gate. It is internal, so
// that the harnesses' peculiarities stay out of that package's public API.
package request

import (
	"time"

	"meshd/internal/harness"
	"meshd/internal/store"
)

// A Request is one event of a session.
type Request struct {
	Dir   store.Dir
	Now   func() time.Time
	Event harness.Event
	// Wait is the longest that a tool call may be parked before it is refused.
	Wait time.Duration
	// HasStopCommand is set if a command of the user's may keep the turn going at a stop.
	HasStopCommand bool
	Caller         Caller
	// Host finds the session's process, and Getenv reads its environment.
	Host   func() harness.Host
	Getenv func(string) string
	// Repeated, if set, reports whether another entry of the hook deals with this very event. It gives one answer however often it is asked.
	Repeated func() bool
}

// IsRepeat is to be asked before anything is done for the event. It may write, so a call that needs nothing done does not ask.
func (r *Request) IsRepeat() bool { return r.Repeated != nil && r.Repeated() }

// A Caller is whoever waits for the answer.
type Caller interface {
	// Answer is called at most once. What it takes without an error counts as shown.
	Answer(harness.Answer) error
	// Decided is called once it is settled whether a tool call may run.
	Decided()
	// Paused is called, before any lock is taken, if the session is paused.
	Paused()
	// Waiting is called for as long as a call is parked or a waiter waits, and reports whether the caller still does.
	Waiting() bool
	// Holding shows the person a notice while a call is parked, and reports whether the harness can.
	// A lasting one stays until the next.
	Holding(notice string, lasting bool) bool
	// Asleep is called once a turn has ended that a waiter is to follow.
	Asleep()
	// Tripped is called once it is on record that the session has reached a limit, and is held.
	Tripped()
}
