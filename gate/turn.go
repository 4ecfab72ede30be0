package gate

import (
	"context"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/steer"
)

// A stop keeps the model from being asked, which a plain pause does not. Where the harness allows, the hook ends a
// turn that would be kept going. Elsewhere, and for a prompt, it waits until the stop is over, so that nothing is lost.

// stopInForce returns the stop that covers the session, or nil. A later pause does not hide it.
func (c *event) stopInForce() *steer.Message {
	steers, err := index.OpenSteers(c.Dir, c.Now())
	if err != nil {
		return nil
	}
	defer steers.Close()
	if !steers.HasStop(c.Now()) && !steers.MayStop() {
		return nil
	}
	r, _, err := c.find()
	if err != nil {
		return nil
	}
	r.NoteClock(c.Now())
	if stop := steer.Stopping(steers.WithHolds([]*steer.Session{&r.Session}, c.Now()), &r.Session, steer.Kill, c.Now()); stop != nil {
		return steers.Fetch(stop)
	}
	return nil
}

// keptGoing reports whether something is likely to continue the turn that is ending: it has done so before, or has a hook for it.
func (c *event) keptGoing(r *session.Record) bool {
	endedBefore := !r.Working
	return c.Event.FollowsBlockedStop() || endedBefore || c.Event.HasOtherStopHook(c.Getenv, r.Cwd)
}

// endTurn answers the end of a turn under a stop. It takes no lock, so that it works on a full disk.
func (c *event) endTurn(r *session.Record) {
	c.endedLoop = c.keptGoing(r)
	// A session that has finished must not be woken. So a hook that meshd has not seen
	// gets to show itself, for one request, and its loop then goes on after the resume.
	if c.endedLoop || !c.wakeable() {
		_ = c.Caller.Answer(harness.Answer{End: true}) // The turn's end is recorded either way.
	}
}

// holdTurn waits for as long as a stop covers the session.
func (c *event) holdTurn(ctx context.Context) {
	if !c.parks(c.stopInForce()) {
		return
	}
	if r, _, err := c.find(); err != nil || c.Event.Phase == harness.Stop && !c.mustHoldEnd(r) {
		return
	}
	c.holdWhile(ctx, c.stopInForce)
}

// holdWhile keeps a turn from going on for as long as look returns a pause.
func (c *event) holdWhile(ctx context.Context, look func() *steer.Message) {
	c.parkWhile(ctx, look)
	if c.abandoned {
		_ = c.abandon(ctx) // There is no call to refuse.
	} else {
		c.noteReleased(ctx)
	}
}

// mustHoldEnd reports whether only waiting keeps a turn that is ending from being followed by another.
func (c *event) mustHoldEnd(r *session.Record) bool {
	if c.Event.CanEnd() {
		// No prompt and no hook began this turn, so the harness did, and will begin the next.
		return !r.Working && !c.Event.FollowsBlockedStop()
	}
	return c.keptGoing(r)
}

// answerClock says whether a stop holds a command that is running.
func (c *event) answerClock() error {
	if m, _, err := c.obstacle(); c.stopInForce() == nil && (m == nil || m.Stops() == steer.Leave) {
		return err
	}
	return c.Caller.Answer(harness.Answer{Stopped: true})
}
