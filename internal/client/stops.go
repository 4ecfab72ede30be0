package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/control"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// ApplyStops suspends, ends or continues the sessions' commands as the stops in
// force ask, and reports whether that has to go on, which takes a daemon or [Client.Keep].
func (c *Client) ApplyStops(ctx context.Context) (active bool, err error) {
	return c.brake.Apply(ctx, c.Config().Stops(), c.ledger.Now())
}

// KeepStops applies the stops, and leaves a keeper if they need one.
func (c *Client) KeepStops(ctx context.Context) {
	active, _ := c.ApplyStops(ctx) // The report shows what is left running.
	// No daemon can continue what this process alone knows to be suspended.
	if h := c.brake.Handover(); active && c.StartKeeper != nil && (!h.Empty() || !c.DaemonRuns(ctx)) {
		c.StartKeeper(h)
		c.brake.TakeOver(brake.Handover{})
	}
}

// Unattended reports whether commands are suspended or may have to be, and neither a daemon nor a keeper is left to see to them.
func (c *Client) Unattended(ctx context.Context) bool {
	return (c.brake.Holds() || c.mayStop()) && !store.Held(c.Dir().Path(store.KeeperLock)) && !c.DaemonRuns(ctx)
}

// mayStop reports whether the hook's files have a stop that may still hold, or a limit that stops.
// Whoever wrote the stop, or the limit's trip, may have been killed before it could apply it.
func (c *Client) mayStop() bool {
	now := c.ledger.Now()
	steers, err := index.OpenSteers(c.Dir(), now)
	if err != nil {
		return false
	}
	defer steers.Close()
	stops := func(m *steer.Message) bool { return m.Stops() != steer.Leave && m.Live(now) }
	return steers.MayStop() || steers.HasStop(now) && slices.ContainsFunc(steer.Undecided(steers.All(), now), stops)
}

// Release continues the commands of some harnesses for good, whatever stops are in force now.
func (c *Client) Release(ctx context.Context, harnesses []string) error {
	return c.brake.Release(ctx, c.Config().Stops(), c.ledger.Now(), harnesses)
}

// Processes returns all that this machine's agents are running.
func (c *Client) Processes() ([]brake.Row, error) {
	return c.brake.List(c.Config().Stops(), c.ledger.Now())
}

// DaemonRuns reports whether the store has a daemon that this program can work with, and wakes it.
func (c *Client) DaemonRuns(ctx context.Context) bool { return control.Wake(ctx, c.Dir()) == nil }

// CheckDaemon returns an error that says what to do if the store's daemon does not understand this program.
func (c *Client) CheckDaemon(ctx context.Context) error {
	if err := control.Wake(ctx, c.Dir()); errors.Is(err, control.ErrNotUnderstood) {
		return err
	}
	return nil
}

// Keep stands in for the daemon for as long as a stop holds: it suspends the
// commands that start, and continues all when the stop ends. It returns then,
// or once a daemon runs, or at once if another process keeps the store.
// But it stays for as long as it knows something that the disk would not take.
//
// A keeper's command line shows that it has a stop which is not on disk. So once that
// stop is written or over, it has succeed start another keeper, and returns if that works.
func (c *Client) Keep(ctx context.Context, h brake.Handover, succeed func(brake.Handover) error) error {
	flagged := h.Stop != nil
	c.brake.TakeOver(h)
	// A hook that has held a session leaves a keeper to tell the owner, whom no stop is to wait for.
	var telling sync.WaitGroup
	defer telling.Wait()
	if sessions, _ := c.sessions.Read(c.Config().Private()); len(session.Tripped(sessions)) > 0 {
		telling.Go(func() { _ = c.Record(ctx) }) // The keeper records again at its end.
	}
	// One that is about to return must not turn away the one for a new stop.
	waiting, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if unlock, err := store.LockFile(waiting, c.Dir().Path(store.KeeperLock)); err == nil {
		defer unlock()
	} else if h.Empty() && !ofDisk(err) {
		return nil
	}
	// A daemon that is going may yet answer once.
	for tick, answers := time.Tick(brake.Step), 0; answers < 2; <-tick {
		if ctx.Err() != nil {
			c.brake.Insist(nil, time.Time{})
			_, err := c.ApplyStops(context.WithoutCancel(ctx))
			if !c.brake.Handover().Empty() { // No other process could continue them.
				c.brake.LetGo()
			}
			return err
		}
		_ = c.ledger.Refresh() // The last good settings stay.
		if active, err := c.ApplyStops(ctx); !active {
			return errors.Join(err, c.Record(ctx))
		}
		h = c.brake.Handover()
		if h.Stop != nil {
			c.recordStop(ctx, h.Stop)
		} else if flagged && succeed(h) == nil {
			return nil
		}
		if answers++; !h.Empty() || !c.DaemonRuns(ctx) {
			answers = 0
		}
	}
	return nil
}
