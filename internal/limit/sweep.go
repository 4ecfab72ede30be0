package limit

import (
	"context"
	"errors"
	"time"

	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
)

// Sweep holds the sessions that have reached a limit since their last event, as in a long command. The
// daemon runs it each round. A turn can end with no event, so atWork has the last word on whether one goes on.
func Sweep(ctx context.Context, dir store.Dir, now time.Time, sessions func() []*session.Record, atWork func(*session.Record) bool) error {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return err
	}
	defer steers.Close()
	if len(steers.Limits()) == 0 {
		return nil
	}
	review := func(r *session.Record) *Review {
		v := &Review{Dir: dir, Steers: steers, Now: now}
		v.Renew(r, steers.Latest(&r.Session, now))
		v.Judge(r, Unknown, true)
		return v
	}
	for _, seen := range sessions() {
		works := seen.Listed(now) && (seen.Working || len(seen.Subagents) > 0) && seen.Harness != session.Exec
		if !works || len(review(new(*seen)).Events) == 0 || !atWork(seen) {
			continue
		}
		err = errors.Join(err, change(ctx, dir, seen, review))
	}
	return err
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
