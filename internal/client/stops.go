package client

import (
	"context"
	"errors"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/control"
	"meshd/internal/store"
)

// ApplyStops suspends, ends or continues the sessions' commands as the stops in
// force ask, and reports whether that has to go on, which takes a daemon or [Client.Keep].
func (c *Client) ApplyStops(ctx context.Context) (active bool, err error) {
	return c.brake.Apply(ctx, c.Config().Stops(), c.ledger.Now())
}

// Release continues the commands of some harnesses for good, whatever stops are in force now.
func (c *Client) Release(ctx context.Context, harnesses []string) error {
	return c.brake.Release(ctx, c.Config().Stops(), c.ledger.Now(), harnesses)
}

// DaemonRuns reports whether the store has a daemon, and wakes it.
func (c *Client) DaemonRuns(ctx context.Context) bool { return control.Wake(ctx, c.Dir()) }

// Keep stands in for the daemon for as long as a stop holds: it suspends the
// commands that start, and continues all when the stop ends. It returns then,
// or once a daemon runs, or at once if another process keeps the store.
func (c *Client) Keep(ctx context.Context) error {
	// One that is about to return must not turn away the one for a new stop.
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err := store.LockFile(waiting, c.Dir().Path(store.KeeperLock))
	if err != nil {
		return nil
	}
	defer unlock()
	for tick := time.Tick(brake.Step); ctx.Err() == nil && !c.DaemonRuns(ctx); <-tick {
		_ = c.ledger.Refresh() // The last good settings stay.
		if active, err := c.ApplyStops(ctx); !active {
			return errors.Join(err, c.Record(ctx))
		}
	}
	return nil
}
