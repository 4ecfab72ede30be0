package gate

import (
	"context"
	"sync"
	"time"

	"meshd/internal/harness"
	"meshd/internal/request"
	"meshd/internal/session"
	"meshd/steer"
)

const (
	// lockWait is how long an event waits for its session's lock.
	lockWait = 2 * time.Second
	// sweepTime is the most that an event spends on removing old sessions.
	sweepTime = 200 * time.Millisecond
	// budget is the most bytes of context in one answer; harnesses cut off more.
	budget = 8000
)

// event is the work on one request.
type event struct {
	request.Request
	// id is the session that the event counts for: a subagent's is its parent's.
	id string
	// private is set if the session is, and parked once its call has been.
	private, parked bool
	// project is the folder in which the session started.
	project string
	// found is its record, as last read.
	found *session.Record
	// abandoned is set if nobody waits for the parked call any more.
	abandoned bool
	// endedLoop is set if a stop has ended a turn that would have been kept going.
	endedLoop bool
	// matching has the rules and standing vetoes that the call falls under, and blockedBy the id of the one that has refused it.
	matching  []*steer.Message
	blockedBy string
	// since is when its call was first parked.
	since  time.Time
	asking asking
	limits limits
	// used has the allows that its call has used up.
	used []session.Allowed
	// vetoesFrom is the earliest arrival of a standing veto that is looked at.
	vetoesFrom int64
	// saved is where the record on disk has the session.
	saved struct {
		repo, cwd  string
		otherRepos []string
		guessed    bool
	}
	// matched names the line of a script for which a standing veto refuses the call, if any.
	matched string
	// earlier is the session that this one is sure to succeed, if it has only now been found to.
	earlier *session.Record
}

// Serve answers one event. It is how meshd-hook uses this package, and what the
// methods of [Session] call. Other programs cannot make its argument.
func Serve(ctx context.Context, r request.Request) error {
	c := &event{Request: r}
	c.Host = sync.OnceValue(r.Host)
	if r.Event.Phase != harness.PreTool && r.IsRepeat() {
		return nil
	}
	c.noteSignals(ctx)
	defer c.announceTrip()
	if r.Event.Phase == harness.PreTool {
		return c.check(ctx)
	}
	if err := r.Dir.Check(); err != nil {
		return err
	}
	if r.Event.CanHold() {
		c.holdTurn(ctx)
	}
	switch {
	case r.Event.Phase == harness.Request, c.abandoned:
		return nil
	case r.Event.Phase == harness.Batch:
		return c.endBatch(ctx)
	case r.Event.Phase == harness.Wait:
		return c.wait(ctx)
	case r.Event.Phase == harness.Clock:
		return c.answerClock()
	case r.Event.Phase == harness.Prompt && r.Event.CanEnd():
		return c.Caller.Answer(harness.Answer{End: true})
	}
	err := c.observe(ctx)
	if r.Event.Phase == harness.End || r.Event.Phase == harness.Start {
		ctx, cancel := context.WithTimeout(ctx, sweepTime)
		defer cancel()
		_ = session.Sweep(ctx, r.Dir, r.Now()) // The next sweep tries again.
	}
	return err
}
