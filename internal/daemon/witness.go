package daemon

import (
	"context"
	"fmt"
	"time"

	"meshd/internal/recorder"
	"meshd/membership"
)

const (
	// doubtGrace is how long a doubt must last to be in the history.
	doubtGrace = time.Second
	// witnessStep is the least time between two looks at the reports, and the time between two while a steer is new.
	witnessStep = 250 * time.Millisecond
	// shareStep is the least time between two offers of new events to the admins, or to a guest's hosts.
	shareStep = time.Second
)

// witness records the answers to this machine's steers, after each change to what a report says.
func (d *Daemon) witness(ctx context.Context) {
	w, c := recorder.NewWitness(d.ledger.Dir(), doubtGrace), d.Client(ctx)
	var lastTrouble string
	for {
		news, began := d.reporter.News(), time.Now()
		soon, wait := false, recorder.LookStep
		if w.HasWork(d.ledger.Snapshot(nil)) {
			// The receipts, which someone is waiting for, go first.
			if !sleep(ctx, recordStep) {
				return
			}
			began = time.Now()
			s, _ := c.Snapshot(d.view(true)) // The reporter logs why.
			s.Network.Running = true
			var err error
			soon, err = w.Look(ctx, s, d.reporter.Receipts.Of)
			if trouble := fmt.Sprint(err); err != nil && trouble != lastTrouble && ctx.Err() == nil {
				d.warn(fmt.Errorf("cannot keep the history: %w", err))
			}
			lastTrouble = fmt.Sprint(err)
		}
		// A look goes through the process table, and a steer may stand for days.
		rest := min(50*time.Since(began), 2*time.Second)
		if soon {
			rest, wait = min(rest/10, time.Second), 0
		}
		if !sleep(ctx, max(witnessStep, rest)) {
			return
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-time.After(wait):
		}
	}
}

// share has this machine's new events kept by others, for when it has gone.
func (d *Daemon) share(ctx context.Context) {
	for {
		select {
		case <-d.reporter.News():
		case <-time.After(d.round):
		case <-ctx.Done():
		}
		// An event is written a moment after its news, and more news may come meanwhile.
		for more := true; more; {
			news := d.reporter.News()
			if !sleep(ctx, shareStep) {
				return
			}
			d.shareNow(ctx)
			select {
			case <-news:
			default:
				more = false
			}
		}
	}
}

func (d *Daemon) shareNow(ctx context.Context) {
	team := d.ledger.Membership()
	if !team.Visiting() {
		d.archive.Announce(ctx, team, func(key membership.Key) bool { return d.reporter.Peers.Get(key).Connected })
		return
	}
	var hosts []membership.Key
	for key, peer := range d.reporter.Peers.All(time.Now(), true) {
		if peer.Connected {
			hosts = append(hosts, key)
		}
	}
	d.archive.Hand(ctx, hosts)
}

// sleep reports whether ctx has outlasted the time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
