package gate

import (
	"context"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/steer"
)

// observe handles every event but pre-tool: it follows the session's state,
// and hands over what is due.
func (c *event) observe(ctx context.Context) error {
	steers, err := index.OpenSteers(c.Dir, c.Now())
	if err != nil {
		return err
	}
	defer steers.Close()
	r, _, err := c.find()
	if err != nil {
		return err
	}
	// Settled before the lock, which a store that cannot be written does not give.
	r.NoteClock(c.Now())
	var pause *steer.Message
	latest := steers.Latest(&r.Session, c.Now())
	paused := latest != nil && latest.Kind.Traits().Holds
	if paused {
		pause = latest
		c.Caller.Paused()
	}
	if paused && c.Event.CanEnd() && !c.Event.Subagent && c.stopInForce() != nil {
		c.endTurn(r)
	}
	return c.update(ctx, func(r *session.Record) error {
		c.followPrompts(r)
		c.review(r, steers, latest, c.countEnd(r))
		claims, err := c.follow(r, pause)
		if err != nil || !c.Event.Takes() {
			return err
		}
		if !claims {
			if c.Event.Phase == harness.PostTool {
				c.warn(r) // It may be a subagent that loops.
			}
			return nil
		}
		post := c.collect(r, steers)
		if c.Event.Phase == harness.Stop {
			return c.stop(r, post, paused)
		}
		return c.deliver(r, post)
	})
}

// follow applies the event to the record, and reports whether it may claim lines.
func (c *event) follow(r *session.Record, pause *steer.Message) (claims bool, err error) {
	e, paused := c.Event, pause != nil
	if e.Phase == harness.PostTool && !c.noteRan(r) && !e.MayBeRefused && c.ranAnyway(r) {
		r.RanAnyway, r.Refused = c.Now().UnixMilli(), ""
	}
	c.followDialogs(r)
	c.followCalls(r)
	c.followSubagent(r)
	if e.Subagent || e.Phase == harness.Dialog {
		return false, nil
	}
	if e.Phase == harness.Stop && e.SubagentsStopUnmarked() && r.Delegating+r.Detached > 0 {
		if r.Delegating == 0 {
			r.Detached--
		}
		return false, nil
	}
	if e.Source != "compact" {
		r.Asleep = 0
	}
	switch e.Phase {
	case harness.Start:
		if r.Ended != 0 {
			r.Delegating, r.Detached = 0, 0
		}
		r.Ended, r.Working = 0, r.Working || e.WorksFromItsStart()
	case harness.Prompt:
		if !r.Working {
			r.Allowed = nil // Those calls were declined, or their end was not reported.
		}
		r.Ended, r.Working, r.Delegating = 0, true, 0
		r.Interrupted = paused && (r.Interrupted || r.KnowsPaused && !pause.Park)
		r.StopBlocked = r.StopBlocked && e.MayEcho
		c.followFronts(r)
	case harness.PostTool:
		if r.Ended != 0 || e.Silent {
			return false, nil
		}
		r.Working, r.Interrupted = true, r.Interrupted && paused
		if e.Delegates {
			r.Delegating = max(r.Delegating-1, 0)
		}
		if e.Detaches {
			r.Detached++
		} else if e.Collects {
			r.Detached = max(r.Detached-1, 0)
		}
	case harness.Stop:
		r.Working, r.Delegating = false, 0
		r.StopBlocked = r.StopBlocked && e.Continued
	case harness.Interrupt:
		c.cancel(r)
		return false, nil
	case harness.End:
		if r.Parked {
			c.cancel(r)
		}
		return false, r.End(c.Dir, c.Now().UnixMilli())
	}
	if !paused {
		r.Blocked, r.Parked = "", false
	}
	return r.Ended == 0 && r.Delegating == 0, nil
}

// followSubagent keeps the list of the subagents that are running, which work on after their session's turn.
func (c *event) followSubagent(r *session.Record) {
	const most = 64
	e := c.Event
	if e.Phase == harness.Stop && !e.Subagent {
		r.Subagents = slices.DeleteFunc(slices.Clone(r.Subagents), func(s session.Subagent) bool { return !s.Announced || e.Background != nil })
		for _, id := range e.Background[:min(len(e.Background), most)] {
			r.Subagents = append(r.Subagents, session.Subagent{ID: id, Announced: true})
		}
	}
	id := e.Agent
	if e.Parent != "" {
		id = e.Session
	}
	id = steer.CleanSessionID(id)
	announces := e.Phase == harness.Start || e.Phase == harness.Prompt
	isIt := func(s session.Subagent) bool { return s.ID == id }
	switch {
	case id == "" || r.Ended != 0:
	case e.Phase == harness.Stop || e.Phase == harness.Interrupt || e.Phase == harness.End:
		r.Subagents = slices.DeleteFunc(slices.Clone(r.Subagents), isIt)
	case announces || !slices.ContainsFunc(r.Subagents, isIt):
		rest := slices.DeleteFunc(slices.Clone(r.Subagents), isIt)
		r.Subagents = append(rest[max(0, len(rest)-most):], session.Subagent{ID: id, Announced: announces, Transcript: e.Transcript})
	}
}

func (c *event) stop(r *session.Record, post delivery, paused bool) error {
	switch steer.Around(paused, len(post.ids) > 0, r.StopBlocked) {
	case steer.Deliver:
		// Saved first: were it lost, every stop would be blocked for ever.
		r.StopBlocked, r.Working = true, true
		if err := r.Save(c.Dir); err != nil {
			return err
		}
		r.Interrupted = false
		return c.deliver(r, post)
	case steer.LetStop:
		r.Interrupted = r.Interrupted || c.HasStopCommand || c.endedLoop
	case steer.RunInner:
		// The user's command may yet keep this turn going.
		r.StopBlocked = r.StopBlocked && c.HasStopCommand
	}
	c.fallAsleep(r)
	return nil
}
