// Package client is a command's view of a machine: its store, and what the
// daemon knows if one runs. It returns values, and prints nothing.
package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"meshd/internal/control"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/store"
	"meshd/membership"
)

// daemonWait is how long a daemon has to answer before it counts as stuck.
const daemonWait = 3 * time.Second

// Client is an open store. It is for one goroutine at a time.
type Client struct {
	*ledger.Ledger
	table *session.Table
	home  string
}

// Open opens a store, in whose settings ~ stands for home.
func Open(ctx context.Context, dir store.Dir, home string) (*Client, error) {
	l, err := ledger.Open(ctx, dir, ledger.Options{Now: time.Now, Home: home})
	if err != nil {
		return nil, err
	}
	return &Client{l, session.NewTable(dir), home}, nil
}

// Network is the daemon's view of the other machines: live if it runs, and
// else as it was last saved.
type Network struct {
	presence.View
	Running bool
	// Stuck is set if a daemon has the socket and does not answer.
	Stuck bool
}

// Network asks the daemon for its view.
func (c *Client) Network(ctx context.Context) Network { return c.ask(ctx, control.Request{}) }

// Wake has the daemon take up what was just written, and returns its view after that.
func (c *Client) Wake(ctx context.Context) Network { return c.ask(ctx, control.Request{Wake: true}) }

func (c *Client) ask(ctx context.Context, r control.Request) (n Network) {
	ctx, cancel := context.WithTimeout(ctx, daemonWait)
	defer cancel()
	err := control.Call(ctx, c.Dir(), r, func(a control.Answer) bool {
		n = Network{View: a.View, Running: true}
		return false
	})
	if err != nil {
		return c.offline(err)
	}
	return n
}

func (c *Client) offline(cause error) Network {
	return Network{View: presence.Load(c.Dir()), Stuck: !errors.Is(cause, control.ErrDown)}
}

// Scene reads this machine's sessions.
func (c *Client) Scene() (*presence.Scene, error) {
	sessions, err := c.table.Read(c.Config().PrivatePaths)
	return presence.NewScene(c.Ledger, sessions), err
}

// Role returns this node's role: "local" in no team, "revoked" once it knows that it is out of one.
func (c *Client) Role() string {
	roster := c.Team().Roster()
	if roster == nil {
		return "local"
	}
	if m, ok := roster.Member(c.Team().Key()); ok {
		return string(m.Role)
	}
	return string(membership.Revoked)
}

// teammates returns the other members on the roster, by name.
func (c *Client) teammates() []membership.Entry {
	roster := c.Team().Roster()
	if roster == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(roster.Members()), func(m membership.Entry) bool { return m.Key == c.Team().Key() })
}

// others returns those of them that this machine shares with.
func (c *Client) others() []membership.Entry {
	if c.Shared() == nil || c.Role() == string(membership.Revoked) {
		return nil
	}
	return c.teammates()
}

// Instant converts Unix milliseconds; zero, which means never, becomes the zero time.
func Instant(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
