package top

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"meshd/internal/client"
	"meshd/internal/store"
)

const (
	readStep = 500 * time.Millisecond
	// keptLines is how many of the newest lines can be scrolled through.
	keptLines = 100
)

// snapshot is the store and the network at one instant.
type snapshot struct {
	now        time.Time
	collective string
	sharing    bool
	network    client.Network
	// members has this machine first.
	members []client.Machine
	history
	err error
}

// history is the part of a snapshot that comes from the log, newest first.
type history struct {
	lasting, newest  []client.Line
	evicted, refused int
}

// reader takes snapshots. It goes through the log only when that has changed or
// a line has expired, so that an idle view's cost does not grow with it.
type reader struct {
	client  *client.Client
	stamps  []store.Stamp
	expiry  time.Time
	history history
}

func (r *reader) watch(ctx context.Context, refresh <-chan struct{}, post func(tea.Msg)) {
	for tick := time.Tick(readStep); ctx.Err() == nil; {
		post(r.read(ctx))
		select {
		case <-tick:
		case <-refresh:
		case <-ctx.Done():
		}
	}
}

func (r *reader) read(ctx context.Context) snapshot {
	c := r.client
	// The daemon first: a stuck one takes seconds, in which the log would go stale.
	network := c.Network(ctx)
	logErr := r.readLog(ctx)
	members, err := c.Machines(network)
	return snapshot{
		now: c.Now(), collective: c.Team().CollectiveName(), sharing: c.Shared() != nil,
		network: network, members: members, history: r.history, err: errors.Join(logErr, err),
	}
}

func (r *reader) readLog(ctx context.Context) error {
	c := r.client
	var stamps []store.Stamp
	for _, name := range []string{store.Log, store.Admitted, store.Dropped, store.Edits, store.Config, store.Collective, store.Key} {
		stamps = append(stamps, store.StampOf(c.Dir().Path(name)))
	}
	now := c.Now()
	if slices.Equal(stamps, r.stamps) && now.Before(r.expiry) {
		return nil
	}
	// A store that stays locked is to be reported, and must not freeze the view.
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	roundErr := c.Round(ctx)
	refused, err := c.Refused()
	lasting, evicted := c.InForce()
	slices.Reverse(lasting)

	lines := c.Log()
	r.expiry = now.Add(time.Hour)
	for _, l := range lines {
		if l.Expires.After(now) && l.Expires.Before(r.expiry) {
			r.expiry = l.Expires
		}
	}
	for _, l := range refused {
		if neverStored := l.To == ""; neverStored {
			lines = append(lines, l)
		}
	}
	slices.Reverse(lines)
	slices.SortStableFunc(lines, func(a, b client.Line) int { return b.Time.Compare(a.Time) })
	r.history = history{lasting, slices.Clone(lines[:min(len(lines), keptLines)]), len(evicted), len(refused)}
	if r.stamps, err = stamps, errors.Join(roundErr, err); err != nil {
		r.stamps = nil
	}
	return err
}
