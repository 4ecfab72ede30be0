package gate

import (
	"context"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/limit"
	"meshd/internal/session"
	"meshd/steer"
)

// refusedForWarning follows a warning that no call's result could carry.
const refusedForWarning = "\nThis tool call did not run, only so that you read this. You may make it again."

// limits is what an event has found out about the session's limits.
type limits struct {
	// apply is set if any rule sets one, and unsaved if the last look has changed the allowance in memory alone.
	apply, unsaved bool
	// warning waits to be shown.
	warning string
	// begun is set once a call that may fail without an event has been noted, and counted once one that is refused has.
	begun, counted bool
	// tripped is set once this event has had the session held.
	tripped bool
	// heirOf is the session whose allowance a new one has taken over.
	heirOf string
}

// review holds the session against the limits, after follow has counted the event's calls, if it is not nil.
// The caller holds the session's lock.
func (c *event) review(r *session.Record, steers *index.Steers, latest *steer.Message, follow func(*limit.Track)) {
	v := limit.Review{Dir: c.Dir, Steers: steers, Now: c.Now()}
	v.Renew(r, latest)
	calls := int64(limit.Unknown)
	if follow != nil {
		calls = limit.Follow(c.Dir, r, v.Now, follow)
	}
	if follow != nil || c.Event.Phase == harness.PreTool {
		v.Judge(r, calls, follow != nil || c.countsTokensFirst(r))
	}
	c.limits.tripped = v.Record() || c.limits.tripped
}

// reviewAnew is review for an event that does not have the steers open.
func (c *event) reviewAnew(r *session.Record, follow func(*limit.Track)) {
	if steers, err := index.OpenSteers(c.Dir, c.Now()); err == nil {
		defer steers.Close()
		c.review(r, steers, steers.Latest(&r.Session, c.Now()), follow)
	}
}

// reviewLocked is reviewAnew for an event that holds no lock yet. then may change the record further.
func (c *event) reviewLocked(ctx context.Context, follow func(*limit.Track), then func(*session.Record)) {
	// The next event counts on without this one.
	_ = c.update(ctx, func(r *session.Record) error {
		if c.reviewAnew(r, follow); then != nil {
			then(r)
		}
		return nil
	})
}

// preview is review in memory, for a call that is about to run, so that it takes no lock unless something has changed.
func (c *event) preview(r *session.Record, steers *index.Steers, latest *steer.Message) *steer.Message {
	c.limits.apply, c.limits.unsaved = len(steers.Limits()) > 0, false
	if !c.limits.apply || c.Event.Phase != harness.PreTool {
		return latest
	}
	trip, allowance := r.Trip, r.Allowance
	v := limit.Review{Dir: c.Dir, Steers: steers, Now: c.Now()}
	v.Renew(r, latest)
	renewed := r.Allowance.Since != allowance.Since
	v.Judge(r, limit.Unknown, c.countsTokensFirst(r))
	// A new warning is left to the call's end, where it costs no call.
	c.limits.warning = ""
	if r.Allowance.Warning != "" {
		c.limits.warning = allowance.Warning
	}
	c.limits.unsaved = renewed || r.Trip != trip || len(v.Events) > 0
	if r.Trip == trip {
		return latest
	}
	return steers.Latest(&r.Session, c.Now())
}

// countsTokensFirst reports whether the tokens are counted before a call as well as after.
// That is left out where it means reading a transcript, until a limit is near.
func (c *event) countsTokensFirst(r *session.Record) bool {
	return r.Transcript == "" || r.Allowance.Noted != ""
}

// countEnd returns what counts the call that has just ended, or at the end of a turn those that have had no event.
func (c *event) countEnd(r *session.Record) func(*limit.Track) {
	if c.Event.Phase == harness.Stop || c.Event.Phase == harness.End {
		return limit.Unreported(c.Dir, r, new(int64), c.Now())
	}
	if c.Event.Phase != harness.PostTool {
		return nil
	}
	return func(t *limit.Track) {
		if !c.Event.MayBeRefused || !t.Has(c.Event.Call) {
			t.End(c.agent(), &c.Event, c.Now())
		}
	}
}

// obstacleAfterReview is obstacle for a call that is about to run. It saves what that finds of the limits, and
// counts the call before this one if that has failed without an event.
func (c *event) obstacleAfterReview(ctx context.Context) (m *steer.Message, unrecorded bool, err error) {
	m, unrecorded, err = c.obstacle()
	var follow func(*limit.Track)
	if c.limits.apply && c.Event.FailsUnreported && !c.limits.begun && m == nil {
		follow = func(t *limit.Track) { t.Begin(c.agent(), &c.Event, c.Now()) }
		c.limits.begun = true
	}
	if follow == nil && !c.limits.unsaved {
		return m, unrecorded, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait/4)
	defer cancel()
	c.reviewLocked(ctx, follow, nil)
	c.announceTrip()
	return c.obstacle()
}

// refusedBy returns what counts a call that a line refuses, or with no line one that is refused for a warning.
func (c *event) refusedBy(by *steer.Message) func(*limit.Track) {
	return func(t *limit.Track) {
		e := c.Event
		if c.limits.counted = true; by != nil {
			t.Refuse(by.ID, c.callName())
		}
		if by == nil || by.IsHold() {
			t.Skip(c.agent(), &e, c.Now())
			return
		}
		e.Result = harness.Result{Text: by.ID, Failed: true}
		t.End(c.agent(), &e, c.Now())
	}
}

// countRefusal counts a refusal ahead of its answer, and returns the warning that is due, if the answer can still carry it.
func (c *event) countRefusal(ctx context.Context, by *steer.Message) (warning string) {
	ctx, cancel := context.WithTimeout(ctx, noticeWait)
	defer cancel()
	c.reviewLocked(ctx, c.refusedBy(by), func(r *session.Record) { warning, r.Allowance.Warning = r.Allowance.Warning, "" })
	return warning
}

// warn shows the warning that is due, as an answer of its own.
func (c *event) warn(r *session.Record) {
	if a := &r.Allowance; a.Warning != "" && c.Caller.Answer(harness.Answer{Context: a.Warning}) == nil {
		a.Warning = ""
	}
}

// endBatch counts the calls of a batch that have had no event of their own. A loop
// of those never comes to a call that could be held, so a limit holds it here.
func (c *event) endBatch(ctx context.Context) error {
	c.identify()
	track := limit.ReadTrack(c.Dir, c.id)
	unseen := slices.DeleteFunc(c.Event.Batch, func(e harness.Event) bool { return track.Has(e.Call) })
	if len(unseen) == 0 {
		return nil
	}
	c.reviewLocked(ctx, func(t *limit.Track) {
		for i := range unseen {
			t.End(c.agent(), &unseen[i], c.Now())
		}
	}, c.warn)
	if c.announceTrip(); c.parks(c.holdInForce()) {
		c.holdWhile(ctx, c.holdInForce)
	}
	return nil
}

// holdInForce returns the pause by which a limit holds the session, or nil.
func (c *event) holdInForce() *steer.Message {
	steers, err := index.OpenSteers(c.Dir, c.Now())
	if err != nil {
		return nil
	}
	defer steers.Close()
	r, _, err := c.find()
	if err != nil || r.Trip.Rule == "" {
		return nil
	}
	hold := steer.HoldOf(&r.Session, steers.Limits(), c.Now())
	if hold == nil || len(steer.Force(hold, steers.All(), []*steer.Session{&r.Session}, c.Now()).For) == 0 {
		return nil
	}
	return hold
}

// announceTrip tells the caller of a trip, once that is saved.
func (c *event) announceTrip() {
	if c.limits.tripped {
		c.limits.tripped = false
		c.Caller.Tripped()
	}
}

// followPrompts starts the time and the repeats anew at a prompt that a person has given.
func (c *event) followPrompts(r *session.Record) {
	a, e, now := &r.Allowance, c.Event, c.Now()
	quiet := now.Sub(time.UnixMilli(r.Seen))
	c.discountDialog(r)
	if e.Phase == harness.End && !e.Subagent && r.Ended == 0 {
		a.Rested = !r.Working && quiet >= limit.Gap
	}
	if e.Subagent || e.Phase != harness.Start && e.Phase != harness.Prompt {
		a.Scripted = a.Scripted && (e.Subagent || e.Phase != harness.Stop)
		return
	}
	if a.Rested {
		quiet, a.Rested = max(quiet, limit.Gap), false
	}
	// A loop may also start one session again and again.
	reopens := r.Ended != 0 || e.Source == "resume"
	a.Scripted = a.Scripted || reopens && quiet < limit.Gap && len(r.Loops(c.Getenv(session.ExecVariable))) > 0
	// What another hook answers to the end of a turn comes back as a prompt, sooner than anyone types.
	echo := e.MayEcho && a.Prompted != 0 && (r.StopBlocked || quiet < time.Second && c.Host().Dedicated)
	woken := now.Sub(time.UnixMilli(r.Woken)) < session.Handover
	// Some agents report no prompts, so a start after a long silence stands for one.
	asked := e.Phase == harness.Prompt || e.Source != "compact" && (reopens || quiet >= limit.Gap)
	if asked && !a.Scripted && !e.Automatic && !echo && !woken {
		a.Prompted, a.Repeats, a.Warning = now.UnixMilli(), 0, ""
		limit.ForgetCycles(c.Dir, r, now)
	}
	a.Scripted = a.Scripted && e.Phase != harness.Prompt
}

// discountDialog takes the wait at a dialog that the event ends off the time for which the session has worked.
func (c *event) discountDialog(r *session.Record) {
	answered := c.Event.Phase == harness.PostTool || c.Event.Phase == harness.Dialog || c.Event.DialogsEndAtAnyEvent()
	if !r.InDialog() || c.Event.Needs != "" || !answered {
		return
	}
	after := *r
	c.followDialogs(&after)
	if i := slices.IndexFunc(r.Dialogs, func(d session.Dialog) bool { return !slices.Contains(after.Dialogs, d) }); i >= 0 {
		worked := max(0, r.Dialogs[i].Since-r.Allowance.Unprompted())
		r.Allowance.Prompted = c.Now().UnixMilli() - worked
	}
}

// inherit starts the allowance of a new session, which in a loop is what the one before it has left.
func (c *event) inherit(r *session.Record) {
	r.Allowance.Since = r.Started
	earlier := c.earlier
	// A person who clears a session starts anew, but does not get past a hold or out of a loop by that.
	if earlier == nil || earlier.Trip.Rule == "" && c.Event.Source != "compact" {
		earlier = limit.Predecessor(c.Dir, r, r.Loops(c.Getenv(session.ExecVariable)))
	}
	if earlier == nil {
		return
	}
	steers, err := index.OpenSteers(c.Dir, c.Now())
	if err != nil {
		return
	}
	defer steers.Close()
	v := limit.Review{Dir: c.Dir, Steers: steers, Now: c.Now()}
	c.limits.heirOf = ""
	if v.Inherit(r, new(*earlier)) {
		c.limits.heirOf = earlier.ID
	}
}

// enterLoops lets the next session of a loop find this new one.
func (c *event) enterLoops(r *session.Record) {
	// Without these, the count starts again.
	if c.limits.heirOf != "" {
		_ = limit.CopyTrack(c.Dir, c.limits.heirOf, r.ID)
	}
	for _, place := range r.Loops(c.Getenv(session.ExecVariable)) {
		_ = r.Visit(c.Dir, place)
	}
}
