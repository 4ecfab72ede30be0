package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/control"
	"meshd/internal/line"
	"meshd/internal/sys"
	"meshd/steer"
)

// ofDisk reports whether the system refused to read or write, as on a full disk.
func ofDisk(err error) bool { return sys.SystemError(err) != nil }

// overcome deals with steers that the disk has refused since an instant. It uses the room that was set
// aside. A stop acts on this machine's commands first, since one of them may be what fills the disk,
// and holds them even if it cannot be written at all.
func (c *Client) overcome(ctx context.Context, orders []steer.Order, since time.Time, cause error) ([]*line.Held, error) {
	first := orders[0]
	self := c.Team().Self.String()
	stopsHere := first.Stops() != steer.Leave && first.To.Reaches(self, self) && c.StartKeeper != nil
	if stopsHere {
		suspension := first
		suspension.Stop = steer.Suspend
		c.brake.Insist(&suspension, since)
		_, _ = c.ApplyStops(ctx) // It cannot write either.
		c.brake.Insist(nil, since)
	}
	if first.Kind.Steers() && brake.UseReserve(c.Dir()) {
		sent, err := c.sendOnce(ctx, orders, since)
		if err == nil {
			return sent, nil
		}
		cause = err
	}
	switch {
	case stopsHere:
		c.brake.Insist(&first, since)
		c.KeepStops(ctx)
		return nil, fmt.Errorf("%w\nThe stop is applied to this machine's running commands all the same. It holds no tool call, and reaches no other machine, "+
			"until it can be written, which is tried again and again.\nhint: make room on the disk; meshd ps shows what is held, and meshd resume here ends it", cause)
	case first.Kind == steer.Resume && first.To.Whole() && first.To.Reaches(self, self) && brake.EndUnrecorded(c.Dir()):
		return nil, fmt.Errorf("%w\nThe stop that could not be written either has ended, and its commands go on", cause)
	}
	return nil, cause
}

// sendOnce sends orders, unless an attempt that began at an instant has got them into the log before it failed.
func (c *Client) sendOnce(ctx context.Context, orders []steer.Order, since time.Time) ([]*line.Held, error) {
	if err := c.ledger.Round(ctx); err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(c.ledger.Lines(), func(h *line.Held) bool { return h.Sender != c.Team().Self || h.MS < since.UnixMilli() })
	i := slices.IndexFunc(own, func(h *line.Held) bool { return h.Verb() == orders[0].Verb() && h.Text == orders[0].Text })
	if i >= 0 && len(own)-i >= len(orders) {
		return own[i:], nil
	}
	return c.ledger.Send(ctx, orders...)
}

// recordStop tries to write a stop that the disk has refused, with the time that it has left.
func (c *Client) recordStop(ctx context.Context, stop *steer.Message) {
	order := stop.Order
	order.ForMS = max(1, stop.Expires()-c.ledger.Now().UnixMilli())
	order.To.Node = stop.Node
	if _, err := c.sendOnce(ctx, []steer.Order{order}, time.UnixMilli(stop.MS)); err == nil {
		c.brake.Insist(nil, time.Time{})
		_ = control.Wake(ctx, c.Dir())
	}
}
