package hook

import (
	"context"
	"os"
	"time"

	"meshd/internal/hook/harness"
	"meshd/internal/hook/index"
	"meshd/internal/hook/match/sieve"
	"meshd/internal/hook/session"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// parkStep is how often a parked call looks at the admissions' stamp. A
	// watch would spend one of the user's 128 inotify instances on each call.
	parkStep = 50 * time.Millisecond
	// parkMargin is the most that a parked call is refused ahead of the harness's timeout.
	parkMargin = 10 * time.Second
)

// obstacle returns the pause or standing veto that is in the tool call's way,
// if any, and whether the session's record has yet to say so.
func (c *call) obstacle() (m *steer.Message, unrecorded bool, err error) {
	now := c.Now()
	steers, err := index.OpenSteers(c.dir, now)
	if err != nil {
		return nil, false, err
	}
	defer steers.Close()
	if steers.Version == "" {
		return nil, false, nil
	}
	r, known, err := c.find()
	if err != nil {
		return nil, false, err
	}
	if pause := steers.Holding(&r.Session, now); pause != nil {
		recorded := r.Blocked == pause.ID && !r.Parked && r.Working && r.KnowsPaused && now.UnixMilli()-r.Seen <= seenStep.Milliseconds()
		return steers.Fetch(pause), !recorded, nil
	}
	tool := sieve.Call{Tool: c.event.Tool, Command: c.event.Command, Paths: c.event.Paths, Project: r.Cwd, Cwd: c.event.Cwd}
	likely := sieve.New(tool)
	for _, veto := range steers.Standing(func(v *steer.Message) bool {
		return now.UnixMilli() < v.Expires() && v.Covers(&r.Session) && likely.Passes(v)
	}) {
		if c.Blocks(veto, tool) {
			return steers.Fetch(veto), !known, nil
		}
	}
	return nil, !known, nil
}

func (c *call) parks(m *steer.Message) bool {
	return m != nil && m.Kind == steer.Pause && m.Park && c.timeout > 0
}

// preTool refuses a tool call, lets it pass, or reports that it is to be parked.
func (c *call) preTool(ctx context.Context) (park bool, err error) {
	m, unrecorded, err := c.obstacle()
	if err != nil || c.parks(m) {
		return err == nil, err
	}
	return false, c.conclude(ctx, m, unrecorded)
}

// conclude gives the answer first and keeps the books after, so that no lock
// stands between a pause and its refusal.
func (c *call) conclude(ctx context.Context, obstacle *steer.Message, record bool) error {
	if obstacle != nil {
		if err := c.answer(harness.Answer{Deny: obstacle.Refusal()}); err != nil {
			return err
		}
	}
	paused := obstacle != nil && obstacle.Kind == steer.Pause
	delegates := obstacle == nil && c.event.Delegates
	if !delegates && !record {
		return nil
	}
	if err := c.dir.Check(); err != nil {
		return err
	}
	if _, _, err := c.find(); err != nil {
		return err
	}
	return c.update(ctx, func(r *session.Record) error {
		if r.Ended != 0 {
			return nil
		}
		r.Working = r.Working || !c.event.Subagent
		r.Blocked, r.Parked = "", false
		if paused {
			r.Blocked, r.KnowsPaused, r.Interrupted = obstacle.ID, true, true
			if !r.Heard(obstacle) {
				r.LastShown, r.LastShownMS = "", obstacle.MS // It claims the resumes before it.
			}
		}
		if delegates {
			r.Delegating++
		}
		return nil
	})
}

// park holds a tool call until no pause holds. It refuses before the harness's
// timeout, at which the harness would run the tool.
func (c *call) park(ctx context.Context) {
	deadline := time.Now().Add(c.timeout - min(c.timeout/4, parkMargin))
	parent := os.Getppid()
	if release, err := session.Park(c.dir, c.id); err == nil {
		defer release()
	}
	var pause *steer.Message
	var stamp store.Stamp
	for tick := time.Tick(parkStep); ; <-tick {
		if now := store.StampOf(c.dir.Path(store.Admitted)); now != stamp || pause == nil || c.Now().UnixMilli() >= pause.Expires() {
			stamp = now
			pause, _, _ = c.obstacle()
			if c.parks(pause) {
				c.noteParked(ctx, pause)
			}
		}
		orphaned := os.Getppid() != parent || ctx.Err() != nil
		if !c.parks(pause) || orphaned || time.Until(deadline) < parkStep {
			c.deadline = time.Now().Add(patience)
			_ = c.conclude(ctx, pause, true)
			return
		}
	}
}

func (c *call) noteParked(ctx context.Context, pause *steer.Message) {
	c.deadline = time.Now().Add(2 * parkStep)
	_ = c.update(ctx, func(r *session.Record) error {
		r.Blocked, r.Parked, r.Working = pause.ID, true, true
		return nil
	})
}
