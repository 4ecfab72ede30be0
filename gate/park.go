package gate

import (
	"cmp"
	"context"
	"time"

	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// The store's bell wakes a parked call when the steers change. It also looks by itself, less
// and less often, for what rings none: a harness that has gone or cancelled it, or a writer that was killed.
const (
	parkStep        = 50 * time.Millisecond
	longestParkStep = 10 * time.Second
	// cancelStep is the longest where only a look shows that the person has cancelled the call.
	cancelStep = time.Second
)

// park holds a tool call until neither a pause nor a request holds it, or its time is up, and returns what is then in its way.
func (c *event) park(ctx context.Context) *steer.Message {
	return c.parkWhile(ctx, func() *steer.Message {
		obstacle, _, _ := c.decide(ctx)
		return obstacle
	})
}

// parkWhile is park for any event, with look to say what is in its way.
func (c *event) parkWhile(ctx context.Context, look func() *steer.Message) (obstacle *steer.Message) {
	c.since = cmp.Or(c.since, time.Now())
	if release, err := session.Park(c.Dir, c.id); err == nil {
		defer release()
	}
	var stamp, record store.Stamp
	var shown string
	began, cancelled := c.Now().UnixMilli(), c.Event.Cancelled()
	longest := longestParkStep
	if c.Event.LogsCancel() {
		longest = cancelStep
	}
	bell := c.Dir.Listen()
	defer bell.Close()
	for {
		c.abandoned = !c.Caller.Waiting() || cancelled()
		if now := session.Stamp(c.Dir, c.id); now != record && !c.Event.Subagent {
			record = now
			r, _ := session.Read(c.Dir, c.id)
			c.abandoned = c.abandoned || r != nil && r.Cancelled > began
		}
		if c.abandoned {
			return obstacle
		}
		if now := store.StampOf(c.Dir.Path(store.Admitted)); now != stamp || obstacle == nil || !obstacle.Live(c.Now()) {
			stamp = now
			obstacle = look()
			if c.staysParked(obstacle) {
				c.noteParked(ctx, obstacle, obstacle.ID != shown)
				shown = obstacle.ID
			}
		}
		waited := time.Since(c.since)
		left := c.Wait - waited - parkStep
		if obstacle != nil && obstacle.Asks() {
			left = min(left, steer.AnswerWait-time.Since(cmp.Or(c.asking.since, c.since)))
		}
		if !c.staysParked(obstacle) || ctx.Err() != nil || left <= 0 {
			return obstacle
		}
		left = min(left, time.UnixMilli(obstacle.Expires()).Sub(c.Now()))
		bell.Wait(ctx, min(max(waited, parkStep), longest, left))
	}
}

// staysParked reports whether a call that is parked goes on waiting. It does so for a pause that would
// have refused it too, since the lifts of several pauses arrive one by one, and in any order.
func (c *event) staysParked(m *steer.Message) bool {
	return c.parks(m) || m != nil && m.Kind.Traits().Holds
}

func (c *event) noteParked(ctx context.Context, pause *steer.Message, isNew bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*parkStep)
	defer cancel()
	_ = c.update(ctx, func(r *session.Record) error {
		r.Blocked, r.Parked, r.Working, r.Asleep = pause.ID, true, true, 0
		if isNew && pause.Asks() {
			c.Caller.Holding(askNotice(pause, "meshd is holding this one until then; "+c.Event.CancelKey()+" cancels it."), true)
		} else if isNew && c.Caller.Holding(c.heldNotice(pause, r.Noticed == pause.ID), true) {
			r.Noticed, r.KnowsPaused = pause.ID, true // So its end is told too.
		}
		return nil
	})
}
