package gate

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strconv"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/limit"
	"meshd/internal/match"
	"meshd/internal/session"
	"meshd/steer"
)

// obstacle returns the pause, standing veto or deny that is in the tool call's way,
// if any, and whether the session has yet to get a record.
func (c *event) obstacle() (m *steer.Message, unrecorded bool, err error) {
	c.asking.objections = nil
	now := c.Now()
	steers, err := index.OpenSteers(c.Dir, now)
	if err != nil {
		return nil, false, err
	}
	defer steers.Close()
	if steers.Version == "" || c.IsRepeat() {
		return nil, false, nil
	}
	r, known, err := c.find()
	if err != nil {
		return nil, false, err
	}
	r.NoteClock(now)
	if pause := c.preview(r, steers, steers.Latest(&r.Session, now)); pause != nil && pause.Kind.Traits().Holds {
		return steers.Fetch(pause), !known, nil
	}
	e := c.Event
	call := match.NewChecker(match.Call{
		Tool: e.Tool, Command: e.Command, Paths: e.Paths, Project: r.Cwd, Cwd: e.Cwd, Dir: e.Dir, Repo: e.Repo,
		Home: c.Getenv("HOME"), SearchPath: c.Getenv("PATH"), Getenv: c.Getenv,
	})
	if m = steers.HoldingCall(&r.Session, now, call.ActsIn); m == nil {
		c.asking.checker = call
		c.matching = slices.DeleteFunc(steers.MatchingCall(&r.Session, now, call), func(v *steer.Message) bool { return v.Arrived < c.vetoesFrom })
		if m = c.objecting(steers, &r.Session); m != nil && m.Standing() {
			part, _ := call.First(&m.Order)
			c.matched = part.Origin()
		}
	}
	if m != nil {
		m = steers.Fetch(m)
	}
	return m, !known, nil
}

// callName is the same before and after a call.
func (c *event) callName() string {
	h := fnv.New64a()
	_, _ = io.WriteString(h, cmp.Or(c.Event.Call, fmt.Sprint(c.Event.Tool, c.Event.Command, c.Event.Paths)))
	return strconv.FormatUint(h.Sum64(), 36)
}

// callText returns what the call runs or writes.
func (c *event) callText() string { return cmp.Or(c.Event.Command, strings.Join(c.Event.Paths, " ")) }

// ranAnyway reports whether the call that has just ended is one that was lately refused, and would be again.
func (c *event) ranAnyway(r *session.Record) bool {
	if r.Refused == "" || !limit.ReadTrack(c.Dir, c.id).Refused(r.Refused, c.callName()) {
		return false
	}
	m, _, _ := c.obstacle()
	return m != nil && m.ID == r.Refused
}

func (c *event) parks(m *steer.Message) bool {
	return m != nil && (m.Kind.Traits().Holds && m.Park || m.Asks()) && c.Wait > 0
}

// check refuses a tool call, parks it, or lets it pass.
func (c *event) check(ctx context.Context) error {
	defer c.noteMatched()
	began := c.Now().UnixMilli()
	m, unrecorded, err := c.decide(ctx)
	if err != nil {
		return err
	}
	if c.parks(m) {
		if !m.Asks() {
			c.noteBlocked(m)
		}
		c.parked = true
		m, unrecorded = c.park(ctx), true
	}
	if c.abandoned {
		c.releaseRequests(false)
		return c.abandon(ctx)
	}
	c.used = c.noteAnswers(m)
	c.releaseRequests(m != nil)
	if c.parked && m == nil {
		if len(c.asking.held) > 0 {
			c.Caller.Holding(approvedNotice, false)
		}
		if next := c.heldNextDoor(began); next != nil {
			c.noteReleased(ctx)
			return next.check(ctx)
		}
	}
	return c.conclude(ctx, m, unrecorded)
}

// heldNextDoor returns the event as another store has it, if that one is in the call's way.
// Its own hook may have let the call pass long ago, while this one held it.
// That hook has dealt with the standing vetoes that were there when the call began, and may have used their allows.
func (c *event) heldNextDoor(began int64) *event {
	for _, dir := range session.Neighbours(c.Dir, c.id) {
		next := &event{Request: c.Request, since: c.since, parked: true, vetoesFrom: began}
		next.Dir = dir
		if m, _, _ := next.obstacle(); m != nil {
			return next
		}
	}
	return nil
}

// abandon ends a parked call that was cancelled. It is refused, in case the harness is listening after all.
func (c *event) abandon(ctx context.Context) error {
	err := c.Caller.Answer(harness.Answer{Deny: "[meshd] This tool call was cancelled while it was held, and did not run."})
	c.Caller.Decided()
	if !c.Event.Subagent {
		_ = c.update(ctx, func(r *session.Record) error {
			if r.Parked { // Otherwise a later event has been here.
				c.cancel(r)
			}
			return nil
		})
	}
	return err
}

// cancel notes that the turn was cut short, and not by a pause.
func (c *event) cancel(r *session.Record) {
	// A parallel call that ran has cleared Parked.
	if r.Parked || session.Waiting(c.Dir, c.id) {
		r.Blocked, r.Parked, r.Cancelled = "", false, c.Now().UnixMilli()
	}
	r.Working, r.Interrupted, r.Delegating = false, false, 0
}

func (c *event) noteReleased(ctx context.Context) {
	_ = c.update(ctx, func(r *session.Record) error {
		r.Blocked, r.Parked = "", false
		return nil
	})
}

// answerCall refuses the call if something is in its way, or if the agent has to read a warning first.
func (c *event) answerCall(ctx context.Context, obstacle *steer.Message) (refused bool, err error) {
	var answer harness.Answer
	switch {
	case obstacle != nil && c.limits.apply:
		answer = c.refuse(ctx, obstacle)
		answer.Deny = strings.TrimSpace(answer.Deny + "\n" + c.countRefusal(ctx, obstacle))
	case obstacle != nil:
		answer = c.refuse(ctx, obstacle)
	case c.limits.warning != "" && len(c.used) == 0:
		if warning := c.countRefusal(ctx, nil); warning != "" {
			answer.Deny = warning + refusedForWarning
		}
	}
	if answer.Deny != "" {
		if err := c.Caller.Answer(answer); err != nil {
			return true, err
		}
	}
	c.Caller.Decided()
	return answer.Deny != "", nil
}

// conclude gives the answer first and keeps the books after, so that no lock
// stands between a pause and its refusal.
func (c *event) conclude(ctx context.Context, obstacle *steer.Message, record bool) error {
	if refused, err := c.answerCall(ctx, obstacle); err != nil || refused && obstacle == nil {
		return err
	}
	if obstacle != nil && obstacle.Kind != steer.Deny && (!c.parked || obstacle.Asks()) {
		c.noteBlocked(obstacle)
	}
	delegates := obstacle == nil && c.Event.Delegates
	errand, runsErrand := c.errand()
	runsErrand = runsErrand && obstacle == nil
	asksPerson := obstacle == nil && c.Event.Needs != ""
	if obstacle == nil && !delegates && !asksPerson && !runsErrand && !record && !c.Event.Unprompted() || c.IsRepeat() {
		return nil
	}
	// What has read the record has checked the store too.
	if c.found == nil {
		if err := c.Dir.Check(); err != nil {
			return err
		}
		if _, _, err := c.find(); err != nil {
			return err
		}
	}
	return c.update(ctx, func(r *session.Record) error {
		if obstacle != nil && !c.limits.counted {
			c.reviewAnew(r, c.refusedBy(obstacle))
		}
		if r.Ended != 0 {
			return nil
		}
		r.Working = r.Working || !c.Event.Subagent
		r.Blocked, r.Parked = "", false
		if !c.Event.Subagent {
			r.Asleep = 0
		}
		if obstacle != nil {
			r.Refused = obstacle.ID
		}
		if len(c.used) > 0 {
			const most = 32
			r.Refused, r.Allowed = "", slices.Concat(r.Allowed[max(0, len(r.Allowed)-most):], c.used)
		}
		if c.followSubagent(r); obstacle == nil {
			c.followDialogs(r)
		}
		if obstacle != nil && obstacle.Kind.Traits().Holds && obstacle.Covers(&r.Session) {
			r.Blocked, r.KnowsPaused, r.Interrupted, r.HeldIn = obstacle.ID, true, true, ""
			if !r.WasShown(obstacle) {
				r.LastShown, r.LastShownMS = "", obstacle.MS // The older resumes are then not shown later.
			}
		} else if obstacle != nil && obstacle.Kind.Traits().Holds {
			r.Interrupted, r.HeldIn = true, obstacle.To.Repo
		}
		if runsErrand {
			r.BeginErrand(errand)
		}
		if delegates {
			r.Delegating, r.Unhooked = r.Delegating+1, !c.Event.HooksSubagents()
		}
		return nil
	})
}
