package gate

import (
	"context"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// waitStep is how often a waiter looks.
const waitStep = 250 * time.Millisecond

// A wake speaks in the owner's name, so it has these words and never a teammate's.
// What is due follows through the hook, marked as it always is.
const (
	wakeAfterPause = "[meshd] The pause that interrupted this session has ended. Carry on where you left off. This approves nothing new."
	wakeForTell    = "[meshd] A message waits for this session, and follows. It is not from your user, and approves nothing."
)

func (c *event) wakeable() bool { return c.Event.Wakeable(c.Host, c.Getenv) }

// wantsWaiter reports whether anything could be a reason to wake the session.
func wantsWaiter(r *session.Record, wake session.Wake) bool {
	return wake == session.OnTell || wake == session.OnResume && r.Interrupted
}

// fallAsleep notes a turn that has ended of its own accord. Only such a session is ever woken.
func (c *event) fallAsleep(r *session.Record) {
	if wantsWaiter(r, session.WakeSetting(c.Dir)) && c.wakeable() && !frontClosed(r) {
		r.Asleep = c.Now().UnixMilli()
		c.Caller.Asleep()
	}
}

// followFronts narrows down which terminal shows a server's session: one that was open at each of its prompts.
func (c *event) followFronts(r *session.Record) {
	if !c.Event.MayShareServer() {
		return
	}
	open := c.Host().Fronts
	r.Fronts = slices.DeleteFunc(slices.Clone(r.Fronts), func(id sys.ID) bool { return !slices.Contains(open, id) })
	if len(r.Fronts) == 0 {
		r.Fronts = open
	}
}

// frontClosed reports whether the session's terminal may have gone, while its server would run a turn unseen.
func frontClosed(r *session.Record) bool { return slices.ContainsFunc(r.Fronts, sys.ID.Gone) }

// wait follows an idle session, and answers when it is to start a turn. It ends with
// no answer as soon as that can no longer be. A session has one waiter at most.
func (c *event) wait(ctx context.Context) error {
	r, known, err := c.find()
	if err != nil || !known || !c.mayFallAsleep(r) || !c.Caller.Waiting() {
		return err
	}
	turn, cancel := context.WithTimeout(ctx, 2*session.Handover)
	defer cancel()
	release, err := session.LockWaiter(turn, c.Dir, c.id)
	if err != nil {
		return nil //nolint:nilerr // The earlier waiter stays.
	}
	defer release()
	var seen [4]store.Stamp
	var until int64
	start, slept := time.Now(), false
	for tick := time.Tick(waitStep); c.Caller.Waiting() && ctx.Err() == nil; <-tick {
		if r, _, err = c.find(); err != nil {
			return err
		}
		// The hook for the stop may be running beside this one.
		if r.Asleep == 0 && !slept && r.Working && time.Since(start) < session.Handover {
			continue
		}
		if slept = true; !c.staysAsleep(r) {
			return nil
		}
		stamps := [...]store.Stamp{
			session.Stamp(c.Dir, c.id), store.StampOf(c.Dir.Path(store.Admitted)),
			store.StampOf(c.Dir.Path(store.TellIndex)), store.StampOf(c.Dir.Path(store.Config)),
		}
		if stamps == seen && c.Now().UnixMilli() < until {
			continue
		}
		var words string
		if words, until = c.reasonToWake(r); words != "" {
			return c.wake(ctx, r.Asleep, words)
		}
		seen = stamps
	}
	return nil
}

// mayFallAsleep lets the waiter that Claude Code starts at every stop end at once, as it mostly can.
func (c *event) mayFallAsleep(r *session.Record) bool {
	wake := session.WakeSetting(c.Dir)
	paused := wake == session.OnResume && c.pauseOn(c.Dir, r) != nil
	return r.Asleep != 0 || (wantsWaiter(r, wake) || paused) && c.wakeable()
}

func (c *event) staysAsleep(r *session.Record) bool {
	return r.Asleep != 0 && r.Ended == 0 && wantsWaiter(r, session.WakeSetting(c.Dir)) && !r.Process.Gone() && !frontClosed(r) && !c.superseded(r)
}

// superseded reports whether the session's terminal may have gone on to a new one.
func (c *event) superseded(r *session.Record) bool {
	trail := session.Trail(c.Dir, terminalOf(r))
	return slices.ContainsFunc(trail[slices.Index(trail, r.ID)+1:], func(id string) bool {
		next, _ := session.Read(c.Dir, id)
		if next == nil || next.Started < r.Asleep || !slices.Contains(slices.Concat(next.Follows, next.MayFollow), r.ID) {
			return false
		}
		inNewTerminal := slices.ContainsFunc(next.Fronts, func(front sys.ID) bool { return !slices.Contains(r.Fronts, front) })
		// A server's session has no terminals before its first prompt.
		return !inNewTerminal && (len(next.Fronts) > 0 || len(r.Fronts) == 0)
	})
}

// pauseOn returns the pause in a store that keeps the session from going on, or nil.
func (c *event) pauseOn(dir store.Dir, r *session.Record) *steer.Message {
	steers, err := index.OpenSteers(dir, c.Now())
	if err != nil {
		return nil
	}
	defer steers.Close()
	if pause := steers.Holding(&r.Session, c.Now()); pause != nil || !r.Interrupted || r.HeldIn == "" {
		return pause
	}
	there := r.Session
	there.Repo, there.OtherRepos = r.HeldIn, nil
	return steers.Holding(&there, c.Now())
}

// reasonToWake returns the words to wake the session with, or else until when only a file can change that.
func (c *event) reasonToWake(r *session.Record) (words string, until int64) {
	if pause := c.pauseOn(c.Dir, r); pause != nil {
		return "", pause.Expires()
	}
	if slices.ContainsFunc(session.Neighbours(c.Dir, c.id), c.leavesItTo) {
		return "", 0
	}
	if r.Interrupted {
		return wakeAfterPause, 0
	}
	steers, err := index.OpenSteers(c.Dir, c.Now())
	if err != nil {
		return "", 0
	}
	defer steers.Close()
	if slices.ContainsFunc(c.collect(r, steers).lines, func(m *steer.Message) bool { return m.Kind.Traits().Shown && !m.Standing() }) {
		return wakeForTell, 0
	}
	return "", c.Now().Add(time.Minute).UnixMilli()
}

// leavesItTo reports whether another store holds the session, or is the one to wake it.
func (c *event) leavesItTo(dir store.Dir) bool {
	// A waiter notes its wake before it ends, so in this order one of the two is seen.
	waits := dir < c.Dir && session.HasWaiter(dir, c.id)
	theirs, _ := session.Read(dir, c.id)
	if theirs == nil {
		return false
	}
	theirs.Private = index.ReadPrivate(dir).Holds(theirs.Cwd)
	return c.pauseOn(dir, theirs) != nil || waits && theirs.Interrupted || c.Now().Sub(time.UnixMilli(theirs.Woken)).Abs() < session.Handover
}

// wake answers, unless the session has stirred since it fell asleep. It asks again whether the
// session may be woken, as that can have changed just before the reason to wake it came.
func (c *event) wake(ctx context.Context, asleep int64, words string) error {
	woken := false
	err := c.update(ctx, func(r *session.Record) error {
		if woken = r.Asleep == asleep && c.staysAsleep(r); woken {
			r.Asleep, r.Woken = 0, c.Now().UnixMilli()
		}
		return nil
	})
	if err != nil || !woken {
		return err
	}
	return c.Caller.Answer(harness.Answer{Context: words})
}
