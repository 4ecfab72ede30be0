package limit

import (
	"context"
	"errors"
	"time"

	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
)

// A Sweeper finds what happens between two events of a session: a limit that is reached in a long command, and the
// failures that have no event. The daemon runs it each round. It is for one goroutine at a time.
type Sweeper struct {
	Dir store.Dir
	// AtWork has the last word on whether a turn goes on, since one can end with no event.
	AtWork func(*session.Record) bool
	// read says how far each session's transcript has been read.
	read map[string]int64
}

// Sweep looks at the sessions that are working.
func (s *Sweeper) Sweep(ctx context.Context, sessions []*session.Record, now time.Time) error {
	steers, err := index.OpenSteers(s.Dir, now)
	if err != nil {
		return err
	}
	defer steers.Close()
	review := func(r *session.Record, follow func(*Track)) *Review {
		v, calls := &Review{Dir: s.Dir, Steers: steers, Now: now}, int64(Unknown)
		if v.Renew(r, steers.Latest(&r.Session, now)); follow != nil {
			calls = Follow(s.Dir, r, now, follow)
		}
		v.Judge(r, calls, true)
		return v
	}
	read := map[string]int64{}
	for _, seen := range sessions {
		if !seen.Listed(now) || !seen.Working && len(seen.Subagents) == 0 || seen.Harness == session.Exec {
			continue
		}
		offset := s.read[seen.ID]
		follow := Unreported(s.Dir, seen, &offset, now)
		read[seen.ID] = offset
		if follow != nil || len(steers.Limits()) > 0 && len(review(new(*seen), nil).Events) > 0 && s.AtWork(seen) && !s.afterDialog(seen.ID) {
			err = errors.Join(err, change(ctx, s.Dir, seen, func(r *session.Record) *Review { return review(r, follow) }))
		}
	}
	s.read = read
	return err
}

// afterDialog reports whether a session has had no event since a dialog. Only that event shows how long it has waited, and not worked.
func (s *Sweeper) afterDialog(id string) bool {
	r, _ := session.Read(s.Dir, id)
	return r != nil && r.InDialog()
}

func change(ctx context.Context, dir store.Dir, seen *session.Record, review func(*session.Record) *Review) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err := session.Lock(ctx, dir, seen.ID)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := session.Read(dir, seen.ID)
	if r == nil {
		return err
	}
	r.Private = seen.Private
	v := review(r)
	if err := r.Save(dir); err != nil {
		return err
	}
	v.Record()
	return nil
}
