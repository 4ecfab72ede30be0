// Package control is the Unix socket over which a command wakes its store's daemon,
// and asks what only the daemon knows, or knows sooner. No line or edit goes through it.
//
// It speaks HTTP. A request is a POST of one JSON value, and the response is a
// stream of JSON values: one for most routes, and one for each change to a subscriber.
package control

import (
	"context"
	"errors"
	"io"
	"time"

	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

// Heartbeat is the longest that a daemon leaves a subscriber without an answer.
const Heartbeat = time.Second

// wakeWait is how long a wake waits to learn whether the daemon understands it.
const wakeWait = 50 * time.Millisecond

var (
	// ErrDown means that no daemon runs on the store.
	ErrDown = errors.New("the daemon is not running")
	// ErrNotUnderstood means that a daemon has the socket and turns the request away, as one of another release does.
	ErrNotUnderstood = errors.New("the daemon does not understand this meshd\nhint: restart it: meshd service restart, or end it if you started it yourself")
)

// A Route is a path on the socket, with the types of its request and its answers.
type Route[Request, Answer any] string

// The daemon's routes. Package client adds those of its queries.
const (
	// View returns what the daemon knows of the network.
	View Route[Request, Answer] = "/view"
	// Gather returns the other members' part of the history.
	Gather Route[history.Window, History] = "/history"
	// Copy brings an admin's copies of some members' parts up to date, by their names.
	Copy Route[[]string, bool] = "/copy"
	// Ping pings some members.
	Ping Route[[]membership.Key, Pings] = "/ping"
	// Leave tells the members that this machine is leaving, and returns whether one has heard.
	Leave Route[struct{}, bool] = "/leave"
)

// Request asks for the daemon's view.
type Request struct {
	// Wake has the daemon take up the store's files before it answers.
	Wake bool `json:"wake,omitempty"`
	// Subscribe has it answer again whenever a line, a session, a peer or a receipt changes.
	Subscribe bool `json:"subscribe,omitempty"`
	// Watch is the id of a line whose receipts are wanted. That subscribes too,
	// but leaves the peers' sessions out unless Subscribe is set.
	Watch string `json:"watch,omitempty"`
	// Again has it ask for those receipts again, and mark as stale each that has yet to come.
	Again bool `json:"again,omitempty"`
	// Lines has the ids of the lines whose receipts a subscriber wants.
	Lines []string `json:"lines,omitempty"`
}

// Answer is the daemon's view.
type Answer struct {
	Network  status.Network                    `json:"view"`
	Receipts map[membership.Key]status.Receipt `json:"receipts,omitempty"`
	// Followed has the receipts for the request's Lines, by id.
	Followed map[string]map[membership.Key]status.Receipt `json:"followed,omitempty"`
}

// History is the other members' events, with the names of those whose part is missing.
type History struct {
	Events  []history.Event `json:"events"`
	Missing []string        `json:"missing"`
}

// Pings is how the members answered, or else why the daemon is off the network.
type Pings struct {
	Pings   []status.Ping `json:"pings"`
	Trouble string        `json:"trouble,omitempty"`
}

// Call asks for the daemon's view, and hands each answer to each, until that returns false or ctx ends.
func Call(ctx context.Context, dir store.Dir, r Request, each func(Answer) (more bool)) error {
	return View.Stream(ctx, dir, r, func(a Answer) bool {
		a.Network.Running = true
		return each(a)
	})
}

// Wake tells the daemon that the store has changed, even if ctx has ended, and does not wait for
// its work. It is a hint: every round looks anyway. The error is [ErrDown] or [ErrNotUnderstood].
func Wake(ctx context.Context, dir store.Dir) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), wakeWait)
	defer cancel()
	err := View.post(ctx, dir, Request{Wake: true}, func(io.Reader) error { return nil })
	if errors.Is(err, context.DeadlineExceeded) {
		return nil // A busy daemon reads the request later.
	}
	return err
}
