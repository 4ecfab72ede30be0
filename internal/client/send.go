package client

import (
	"context"
	"fmt"
	"time"

	"meshd/internal/control"
	"meshd/internal/hook/index"
	"meshd/internal/ledger"
	"meshd/internal/receipt"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// Steer sends an order, and waits at most timeout for the connected machines' receipts.
func (c *Client) Steer(ctx context.Context, order steer.Order, timeout time.Duration) (*ledger.Held, Report, error) {
	sent, err := c.Send(ctx, order)
	// After an error the line may be in the log all the same.
	running := (err != nil || timeout == 0) && control.Wake(ctx, c.Dir())
	if err != nil {
		return nil, Report{}, err
	}
	var r Report
	if timeout == 0 {
		r, err = c.report(sent[0], Network{Running: running}, nil)
		r.unasked = true
	} else {
		r, err = c.Await(ctx, sent[0], timeout)
	}
	if err != nil {
		err = fmt.Errorf("sent as %.8s, but there is no report: %w", sent[0].ID, err)
	}
	return sent[0], r, err
}

// Await returns a line's report once the connected machines have answered, or after timeout.
func (c *Client) Await(ctx context.Context, h *ledger.Held, timeout time.Duration) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return c.Follow(ctx, h, untilAnswered())
}

// untilAnswered waits for every machine that is connected at any time during the
// wait. The line itself may show that a connection is dead, and its redial is quick.
func untilAnswered() func(Report) (more bool) {
	awaited := map[membership.Key]bool{}
	return func(r Report) (more bool) {
		for _, m := range r.Machines {
			awaited[m.Node] = awaited[m.Node] || m.Connected
			more = more || awaited[m.Node] && m.State == receipt.Pending
		}
		return more && r.daemonUp
	}
}

// LiftOrder returns the order that ends a standing veto, or a line sent to new
// sessions too: wherever it went, or on this machine alone.
func (c *Client) LiftOrder(idPrefix string, hereOnly bool) (steer.Order, error) {
	h, err := c.Find(idPrefix)
	if err != nil {
		return steer.Order{}, err
	}
	switch {
	case h.Kind == steer.Pause:
		return steer.Order{}, fmt.Errorf("%.8s is a pause\nhint: meshd resume %s ends it", h.ID, c.Describe(h.To))
	case h.Kind != steer.Veto && h.Kind != steer.Tell:
		return steer.Order{}, fmt.Errorf("%.8s is a %s, and only a veto or a tell can be lifted", h.ID, steer.Printable(string(h.Kind)))
	}
	order := steer.Order{Kind: steer.Lift, To: steer.Address{Node: h.To.Node}, Lifts: h.ID}
	if hereOnly || h.LocalOnly {
		order.To.Node = steer.Here
	}
	return order, nil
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
