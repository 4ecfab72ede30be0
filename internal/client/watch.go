package client

import (
	"context"
	"slices"
	"sync"
	"time"

	"meshd/internal/control"
	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
)

const (
	// pollStep is how often the files are looked at while no daemon says when they change.
	pollStep = 100 * time.Millisecond
	// redialStep is how often a daemon is looked for then.
	redialStep = 500 * time.Millisecond
	// lookLasts is how long one look at this machine serves while the others' answers come in.
	lookLasts = 50 * time.Millisecond
)

// Refresh takes up what other processes have written, for a client that stays open.
// What cannot be read stays as it was, and the next look or change says why.
func (c *Client) Refresh() { _ = c.ledger.Refresh() }

// Watch hands each a snapshot whenever the machine may have changed, and at
// least once a second, until each returns false or ctx ends. It subscribes to
// the daemon, and polls only while there is none.
func (c *Client) Watch(ctx context.Context, each func(*status.Snapshot, error) (more bool)) {
	c.watch(ctx, control.Request{Subscribe: true}, false, each)
}

// WatchLeading is Watch with snapshots that have the receipts for their leading pause, if there is one.
func (c *Client) WatchLeading(ctx context.Context, each func(s *status.Snapshot, lead *line.Held, trouble error) (more bool)) {
	var lead *line.Held
	c.WatchLines(ctx, func(s *status.Snapshot) []string {
		if lead = s.Leading(); lead == nil {
			return nil
		}
		return []string{lead.ID}
	}, func(s *status.Snapshot, trouble error) bool {
		if lead != nil {
			s = s.About(lead)
		}
		return each(s, lead, trouble)
	})
}

// WatchLines is Watch with snapshots that have the tokens and, for [status.Snapshot.About], the receipts
// for the lines that pick finds in them, and the tokens. Each snapshot goes to pick first.
func (c *Client) WatchLines(ctx context.Context, pick func(*status.Snapshot) (ids []string), each func(*status.Snapshot, error) (more bool)) {
	var followed []string
	for more := true; more && ctx.Err() == nil; {
		c.watch(ctx, control.Request{Subscribe: true, Lines: followed}, false, func(s *status.Snapshot, trouble error) bool {
			c.CountTokens(s, false)
			if ids := pick(s); !slices.Equal(ids, followed) { // The snapshot has the receipts of other lines.
				followed = ids
				return false
			}
			more = each(s, trouble)
			return more
		})
	}
}

// watch calls each one last time when ctx ends. If eager is set, the first
// snapshot does not wait for the daemon.
func (c *Client) watch(ctx context.Context, r control.Request, eager bool, each func(*status.Snapshot, error) (more bool)) {
	ctx, cancel := context.WithCancel(ctx)
	answers := make(chan control.Answer)
	var subscriber sync.WaitGroup
	subscriber.Go(func() { c.subscribe(ctx, r, answers) })
	defer subscriber.Wait()
	defer cancel()

	var last control.Answer
	var s *status.Snapshot
	var err error
	// looked is when the last look ended. lookAgain is set while that one stands in for another.
	var looked time.Time
	var lookAgain <-chan time.Time
	// live is set while the daemon owes an answer, so that silence means that it is stuck.
	live := !eager
	wait := daemonWait
	if eager {
		wait = 0
	}
	for heardAny := eager; ; heardAny = true {
		heard := answers
		if eager && s == nil {
			heard = nil // A quick answer is not to make the first snapshot a matter of chance.
		}
		select {
		case last = <-heard:
			live = last.Network.Running
		case <-lookAgain:
		case <-time.After(wait):
			if live {
				last, live = c.offlineAnswer(r, context.DeadlineExceeded), false
			}
		case <-ctx.Done():
			if !heardAny {
				last = c.offlineAnswer(r, ctx.Err())
			}
		}
		// For a subscriber anything may have changed.
		if left := lookLasts - time.Since(looked); left > 0 && !r.Subscribe && ctx.Err() == nil && c.ledger.Revision() == s.Revision {
			s, lookAgain = new(*s), time.After(left)
		} else {
			s, err = c.Snapshot(last.Network)
			looked, lookAgain = time.Now(), nil
		}
		s.Network, s.Receipts, s.Followed = last.Network, last.Receipts, last.Followed
		if !each(s, err) || ctx.Err() != nil {
			return
		}
		if wait = pollStep; live {
			wait = daemonWait
		}
	}
}

// subscribe passes on the daemon's answers, and in their absence what it last saved.
func (c *Client) subscribe(ctx context.Context, r control.Request, answers chan<- control.Answer) {
	pass := func(a control.Answer) bool {
		select {
		case answers <- a:
		case <-ctx.Done():
		}
		return true
	}
	for tick := time.Tick(redialStep); ; {
		if err := c.call(ctx, r, pass); err != nil && ctx.Err() == nil {
			pass(c.offlineAnswer(r, err))
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Client) offlineAnswer(r control.Request, cause error) control.Answer {
	a := control.Answer{Network: c.offline(cause)}
	if r.Watch != "" {
		a.Receipts = peers.SavedReceipts(c.Dir(), r.Watch).Of(r.Watch)
	}
	return a
}
