package client

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"meshd/admission"
	"meshd/internal/control"
	"meshd/internal/line"
	"meshd/membership"
)

const (
	// confirmWait is how long a steer's confirmations are timed, and maxTimed for how many steers at once.
	confirmWait = time.Minute
	maxTimed    = 32
)

// TimeConfirmations calls each, until ctx ends, with how long another machine took to confirm
// a steer that any process sent from this one. The calls may come at the same time.
func (c *Client) TimeConfirmations(ctx context.Context, each func(time.Duration)) {
	var timers errgroup.Group
	timers.SetLimit(1 + maxTimed)
	defer func() { _ = timers.Wait() }()
	answers := make(chan control.Answer)
	timers.Go(func() error { c.subscribe(ctx, control.Request{Subscribe: true}, answers); return nil })
	for latest := time.Now().UnixMilli(); ; {
		select {
		case <-ctx.Done():
			return
		case <-answers:
		}
		c.Refresh()
		since, self := latest, c.Team().Self
		for _, h := range c.ledger.Snapshot(nil).Steers {
			if h.MS > since && h.Sender == self && h.Kind.Steers() && !h.LocalOnly {
				latest = max(latest, h.MS)
				timers.TryGo(func() error { c.timeLine(ctx, h, each); return nil })
			}
		}
	}
}

func (c *Client) timeLine(ctx context.Context, h *line.Held, each func(time.Duration)) {
	sent := time.UnixMilli(h.Arrived)
	ctx, cancel := context.WithDeadline(ctx, sent.Add(confirmWait))
	defer cancel()
	awaited := map[membership.Key]bool{}
	for _, m := range c.Team().Peers() {
		if h.To.Reaches(m.Key.String(), h.Node) {
			awaited[m.Key] = true
		}
	}
	// With no daemon there is nothing to time.
	_ = control.Call(ctx, c.Dir(), control.Request{Watch: h.ID}, func(a control.Answer) bool {
		for node, r := range a.Receipts {
			if awaited[node] && r.State == admission.Confirmed {
				each(max(0, time.Since(sent)))
			}
			if r.State != admission.Deferred {
				delete(awaited, node)
			}
		}
		return len(awaited) > 0
	})
}
