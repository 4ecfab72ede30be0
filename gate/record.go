package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/repo"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// seenStep is how stale a record's last sight may get, so that a busy session
// does not write at every tool call.
const seenStep = 10 * time.Second

// identify finds the session that the event counts for.
func (c *event) identify() {
	switch {
	case c.id != "":
	case c.Event.Parent != "":
		c.id = session.Root(c.Dir, steer.CleanSessionID(c.Event.Parent))
	case c.Event.Phase == harness.Dialog: // Its event may have a subagent's id, and no sign of that.
		c.id = session.Root(c.Dir, steer.CleanSessionID(c.Event.Session))
	default:
		c.id = steer.CleanSessionID(c.Event.Session)
	}
}

// find returns the session's record, or the one it would have if it started now.
func (c *event) find() (r *session.Record, known bool, err error) {
	c.identify()
	if r, err = session.Read(c.Dir, c.id); err != nil {
		return nil, false, err
	}
	if known = r != nil; !known {
		r = &session.Record{Session: steer.Session{ID: c.id, Started: c.Now().UnixMilli(), MidRun: !c.Event.Opens()}}
		r.Working = c.Event.WorksFromItsStart()
		r.Lane, _ = steer.CleanLane(c.Event.Lane) // a wrong lane is worse than none
	}
	if r.Harness == "" {
		r.Harness = steer.CleanSessionID(c.Event.Harness)
	}
	cwd, guessed := c.Event.Cwd, c.Event.CwdIsGuessed()
	c.saved.guessed = r.Guessed
	if r.Cwd == "" || r.Guessed && !guessed {
		r.Cwd, r.Guessed = cwd, guessed
	}
	// A session stays in its last repository until it is in another.
	c.saved.repo, c.saved.otherRepos, c.saved.cwd = r.Repo, r.OtherRepos, r.LastCwd
	if !c.Event.Subagent && !guessed && cwd != "" && (cwd != r.LastCwd || c.Event.Phase == harness.Prompt) || !known {
		finder := repo.Finder{Getenv: c.Getenv}
		name, others := finder.Name(cwd)
		if name != "" && (name != r.Repo || !slices.Equal(others, r.OtherRepos) || r.RepoCwd == "") {
			r.Repo, r.OtherRepos, r.RepoCwd = name, others, cwd
		}
		r.LastCwd = cwd
	}
	if !known {
		c.tie(r, false)
	}
	r.Private = index.ReadPrivate(c.Dir).Holds(r.Cwd)
	c.private, c.project, c.found = r.Private, r.Cwd, r
	if !known {
		c.inherit(r)
	}
	return r, known, nil
}

// update changes the session's record under its lock, and saves it if it differs.
func (c *event) update(ctx context.Context, change func(*session.Record) error) error {
	err := c.updateLocked(ctx, change)
	// A session with no record would be in no report.
	if sys.SystemError(err) != nil && !c.private && session.Stamp(c.Dir, c.id) == (store.Stamp{}) {
		session.NoteUnrecorded(c.Dir, c.id, c.Host().Process, c.Event.Phase == harness.End)
	}
	return err
}

func (c *event) updateLocked(ctx context.Context, change func(*session.Record) error) error {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	unlock, err := session.Lock(ctx, c.Dir, c.id)
	if err != nil {
		return err
	}
	defer unlock()
	r, known, err := c.find()
	if err != nil {
		return err
	}
	before := *r
	before.Repo, before.LastCwd, before.Guessed = c.saved.repo, c.saved.cwd, c.saved.guessed
	before.OtherRepos = c.saved.otherRepos
	if known {
		c.tie(r, true)
	} else if err := c.register(r); err != nil {
		return err
	}
	c.tag(r, before.Process)
	r.NoteClock(c.Now())
	if phase := c.Event.Phase; known && !c.Event.Subagent && (phase == harness.Start || phase == harness.Prompt || phase == harness.End) {
		_ = c.leaveTrail(r) // Without it a successor is still covered, by its launch.
	}
	if c.Event.Parent != "" {
		if err := session.Adopt(c.Dir, steer.CleanSessionID(c.Event.Session), c.id); err != nil {
			return err
		}
	}
	c.followTranscript(ctx, r)
	err = change(r)
	now := c.Now().UnixMilli()
	if repeats := &before.Allowance.Repeats; *repeats > 0 {
		*repeats = max(*repeats, r.Allowance.Repeats)
	}
	if !known || differs(&before, r) || time.Duration(now-r.Seen).Abs()*time.Millisecond > seenStep {
		r.Seen = now
		err = errors.Join(err, r.Save(c.Dir))
	}
	if r.Cancelled != before.Cancelled && !c.abandoned {
		c.Dir.Ring() // The call that was parked ends before the next turn's can begin.
	}
	return err
}

// register enters a new session, before anything that could use up the hook's time.
func (c *event) register(r *session.Record) error {
	r.Seen = c.Now().UnixMilli()
	if err := r.Register(c.Dir); err != nil {
		return err
	}
	if c.earlier != nil {
		_ = r.Inherit(c.Dir, c.earlier, r.Seen) // Showing a line twice beats losing it.
	}
	_ = c.leaveTrail(r)
	c.enterLoops(r)
	if r.Lane == "" { // Only a lane's history can take long.
		return nil
	}
	return r.Save(c.Dir)
}

func differs(a, b *session.Record) bool {
	return a.Progress != b.Progress || a.Trip != b.Trip || a.Ended != b.Ended || a.Repo != b.Repo || !slices.Equal(a.OtherRepos, b.OtherRepos) || a.MidRun != b.MidRun || a.Launched != b.Launched ||
		!slices.Equal(a.Follows, b.Follows) || !slices.Equal(a.MayFollow, b.MayFollow) ||
		!slices.Equal(a.Subagents, b.Subagents) || !slices.Equal(a.Fronts, b.Fronts) || !slices.Equal(a.Errands, b.Errands) ||
		!slices.Equal(a.Allowed, b.Allowed) || !slices.Equal(a.Dialogs, b.Dialogs)
}
