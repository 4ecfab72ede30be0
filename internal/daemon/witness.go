package daemon

import (
	"context"
	"fmt"
	"time"

	"meshd/internal/beat"
	"meshd/internal/recorder"
	"meshd/membership"
)

const (
	// doubtGrace is how long a doubt must last to be in the history.
	doubtGrace = time.Second
	// witnessStep is the least time between two looks at the reports while a steer is new.
	witnessStep = 250 * time.Millisecond
)

// witness records the answers to this machine's steers.
func (d *Daemon) witness(ctx context.Context) {
	w, c := recorder.NewWitness(d.ledger.Dir(), doubtGrace), d.Client(ctx)
	var lastTrouble string
	paceLooks(ctx, d.sent, d.reporter.News, func() (soon, watching bool) {
		s, _ := c.Snapshot(d.view(true)) // The reporter logs why.
		s.Network.Running, s.Network.Departed = true, d.reporter.Peers.Departed(s.Now)
		soon, err := w.Look(ctx, s, d.reporter.Receipts.Of)
		if trouble := fmt.Sprint(err); err != nil && trouble != lastTrouble && ctx.Err() == nil {
			d.warn(fmt.Errorf("cannot keep the history: %w", err))
		}
		lastTrouble = fmt.Sprint(err)
		return soon, len(w.Watched) > 0 || err != nil
	})
}

// paceLooks looks at the start and after each steer that is sent, and goes on quickly while look says soon.
// A look goes through the process table and a steer may stand for days, so later ones are on the beat.
// With no steer to watch, neither news nor a timer wakes it.
func paceLooks(ctx context.Context, sent <-chan struct{}, nextNews func() <-chan struct{}, look func() (soon, watching bool)) {
	// The receipts, which someone is waiting for, go first. Their report takes as long as a look.
	for wait := recordStep; sleep(ctx, wait); {
		news, began := nextNews(), time.Now()
		soon, watching := look()
		took := time.Since(began)
		if soon {
			wait = max(witnessStep, min(10*took, beat.Step))
			continue
		}
		var due <-chan time.Time
		if watching {
			due = time.After(beat.Until(time.Now(), recorder.LookStep))
		} else {
			news = nil
		}
		for wait = -1; wait < 0; {
			select {
			case <-ctx.Done():
				return
			case <-sent:
				wait = max(recordStep, min(2*took, beat.Step))
			case <-due:
				wait = 0
			case <-news:
				news, due = nil, time.After(beat.Until(time.Now(), beat.Step))
			}
		}
	}
}

// share has this machine's new events kept by others, for when it has gone.
func (d *Daemon) share(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.unshared:
			d.shareNow(ctx)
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
