// Package client is what a command, or a program that embeds a node, does with
// a machine: look at it, resolve a name, send, wait, and change the team. It
// returns values, and prints nothing.
//
// Looking takes no lock and writes nothing.
package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/config"
	"meshd/internal/control"
	"meshd/internal/daemon/heard"
	"meshd/internal/hook/index"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/steer"
)

// daemonWait is how long a daemon has to answer before it counts as stuck.
const daemonWait = 3 * time.Second

// Client is an open store. It is safe for concurrent use.
type Client struct {
	ledger   *ledger.Ledger
	sessions *session.Table
	home     string
}

// Create makes a store that shares nothing, unless there is a store. An empty name means the host's.
func Create(ctx context.Context, dir store.Dir, name string) (made bool, err error) {
	return ledger.Create(ctx, dir, cmp.Or(name, HostName()))
}

// HostName returns the name that a new store has by default.
func HostName() string {
	host, _ := os.Hostname()
	return team.DefaultName(host)
}

// Open opens a store, in whose settings ~ stands for home.
func Open(dir store.Dir, home string) (*Client, error) {
	l, err := ledger.Read(dir, ledger.Options{Now: time.Now, Home: home})
	if err != nil {
		return nil, err
	}
	return New(l, home), nil
}

// New returns a client that shares an open ledger.
func New(l *ledger.Ledger, home string) *Client {
	return &Client{l, session.NewTable(l.Dir()), home}
}

// Dir returns where the store is.
func (c *Client) Dir() store.Dir { return c.ledger.Dir() }

// Team returns who this machine is, as of the last look or change.
func (c *Client) Team() status.Team { return c.ledger.Membership() }

// Config returns the settings, as of the last look or change.
func (c *Client) Config() config.Config { return c.ledger.Config() }

// Refusals returns the refusal log.
func (c *Client) Refusals() ([]admission.Refusal, error) { return c.ledger.Refusals() }

// Repair brings the hook's files into line with the log and the settings.
func (c *Client) Repair(ctx context.Context) error { return c.ledger.Round(ctx) }

// Network asks the daemon for its view, or else returns the one that it last saved.
func (c *Client) Network(ctx context.Context) status.Network { return c.ask(ctx, control.Request{}) }

// Wake has the daemon take up what was just written, and returns its view after that.
func (c *Client) Wake(ctx context.Context) status.Network {
	return c.ask(ctx, control.Request{Wake: true})
}

func (c *Client) ask(ctx context.Context, r control.Request) (n status.Network) {
	ctx, cancel := context.WithTimeout(ctx, daemonWait)
	defer cancel()
	err := control.Call(ctx, c.Dir(), r, func(a control.Answer) bool {
		n = a.Network
		return false
	})
	if err != nil {
		return c.offline(err)
	}
	return n
}

func (c *Client) offline(cause error) status.Network {
	n := heard.LoadNetwork(c.Dir())
	n.Stuck = !errors.Is(cause, control.ErrDown)
	return n
}

// Look returns the machine as it is now, with the daemon's view.
func (c *Client) Look(ctx context.Context) (*status.Snapshot, error) {
	return c.Snapshot(c.Network(ctx))
}

// Snapshot returns the store as it is now, with a view of the network. With an
// error it still returns what could be read.
func (c *Client) Snapshot(n status.Network) (*status.Snapshot, error) {
	// A writer puts a line into the log a moment before it is in the hook's files.
	const tries, step = 5, 10 * time.Millisecond
	for try := 1; ; try++ {
		stale := c.ledger.Refresh()
		private := index.ReadPrivate(c.Dir())
		sessions, err := c.sessions.Read(private)
		for _, r := range sessions {
			r.Hidden = index.Private(c.Config().PrivatePaths).Holds(r.Cwd)
		}
		s := c.ledger.Snapshot(sessions)
		s.Network, s.PrivateBehind = n, !slices.Equal(private, c.Config().PrivatePaths)
		if try == tries || !s.Behind() {
			return s, errors.Join(stale, err)
		}
		time.Sleep(step)
	}
}

// Holding returns the pause that would hold a session that started now, in the
// given lane and folder on this machine. It reads what the hook reads.
func Holding(dir store.Dir, lane, cwd string, now time.Time) (*steer.Message, error) {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil, err
	}
	defer steers.Close()
	next := steer.Session{Lane: lane, Started: now.UnixMilli() + 1, Private: index.ReadPrivate(dir).Holds(cwd)}
	if pause := steers.Holding(&next, now); pause != nil {
		return steers.Fetch(pause), nil
	}
	return nil, nil
}
