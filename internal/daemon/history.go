package daemon

import (
	"context"
	"fmt"
	"time"

	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/membership"
)

// recordStep gathers a burst of steers into one write, and keeps it out of the way of their receipts.
// It is longer for a log that takes long to record.
const recordStep = 50 * time.Millisecond

func (d *Daemon) snapshot() *status.Snapshot {
	rules := d.ledger.Privacy()
	sessions, _ := d.sessions.Read(d.ledger.Config().Private()) // The reporter logs why.
	s := d.ledger.Snapshot(rules.Mark(sessions))
	s.HidesFolder = rules.Hides
	s.Network.Peers = d.reporter.Peers.All(s.Now, false)
	d.network.describe(&s.Network, true)
	return s
}

// record keeps the history, after each change and at each expiry.
func (d *Daemon) record(ctx context.Context) {
	book := recorder.New(d.ledger.Dir())
	var revision int
	var trips, left int64
	var roster *membership.Roster
	var next time.Time
	var took time.Duration
	for {
		if d.ledger.Revision() != revision || d.trips.Load() != trips || d.left.Load() != left || d.ledger.Team().Roster() != roster || !time.Now().Before(next) {
			revision, roster, next = d.ledger.Revision(), d.ledger.Team().Roster(), d.nextExpiry()
			trips, left = d.trips.Load(), d.left.Load()
			began := time.Now()
			notices, dropped, err := book.Record(ctx, d.snapshot)
			took = time.Since(began)
			if err != nil && ctx.Err() == nil {
				d.warn(fmt.Errorf("cannot keep the history: %w", err))
				next = time.Now().Add(time.Minute)
			}
			d.queueNotices(notices, dropped)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		case <-d.changed:
			if d.ledger.Revision() != revision {
				time.Sleep(min(max(recordStep, 20*took), time.Second))
			}
		}
	}
}

func (d *Daemon) countLeavers(n status.Network) {
	var left int64
	for _, peer := range n.Peers {
		if peer.Left {
			left++
		}
	}
	d.left.Store(left)
}

func (d *Daemon) nextExpiry() time.Time {
	now := time.Now()
	next := now.Add(time.Hour)
	for _, h := range d.ledger.Snapshot(nil).Steers {
		if expires := time.UnixMilli(h.Expires()); h.Kind.Steers() && expires.After(now) && expires.Before(next) {
			next = expires
		}
	}
	return next
}

func (d *Daemon) queueNotices(notices []history.Event, dropped int) {
	if len(d.ledger.Config().Notify) == 0 {
		return
	}
	for _, e := range notices {
		select {
		case d.notices <- e:
		default:
			dropped++
		}
	}
	if dropped > 0 {
		d.logger.Warn("too many steers for the notify program", "dropped", dropped)
	}
}

// notify runs the owner's program for one event at a time, apart from all other work.
func (d *Daemon) notify(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-d.notices:
			d.warn(recorder.Notify(ctx, d.ledger.Config().Notify, e))
		}
	}
}
