package session

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"meshd/internal/history"
	"meshd/internal/store"
	"meshd/steer"
)

// sweepStep is how often the sessions of long ago are looked for.
const sweepStep = time.Hour

// Sweep runs [Expire] if it has not run for a while. The daemon, the sending
// commands and the hook all call it, so that it happens whichever of them is there.
func Sweep(ctx context.Context, dir store.Dir, now time.Time) error {
	marker := dir.Path(store.Swept)
	if now.Sub(time.Unix(0, store.StampOf(marker).Modified)).Abs() < sweepStep {
		return nil
	}
	if err := errors.Join(store.Touch(marker), os.Chtimes(marker, now, now)); err != nil {
		return err
	}
	return errors.Join(history.Trim(dir, time.Time{}), Expire(ctx, dir, now))
}

// Expire removes the sessions not seen for a week, and the showings of lines
// that are gone, until ctx ends. It passes over a session whose hook is running.
func Expire(ctx context.Context, dir store.Dir, now time.Time) (err error) {
	old := func(path string) bool { return store.StampOf(path).Modified < now.Add(-remembered).UnixNano() }
	for _, folder := range []string{store.Sessions, store.Subagents, store.Trails} {
		files, _ := os.ReadDir(dir.Path(folder))
		// Whatever one run has no time for, another gets to.
		rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		for _, f := range files {
			if ctx.Err() != nil {
				return err
			}
			path, damaged := dir.Path(folder, f.Name()), true
			if folder == store.Sessions {
				var failure error
				damaged, failure = expire(dir, f.Name(), now)
				err = errors.Join(err, failure)
			}
			if damaged && old(path) {
				err = errors.Join(err, store.Remove(path))
			}
		}
	}
	return err
}

func expire(dir store.Dir, name string, now time.Time) (damaged bool, err error) {
	if _, err := readFile(dir, name); err != nil {
		return true, nil
	}
	unlock, ok, err := store.TryLock(dir.Path(store.HookLocks, name))
	if !ok {
		return false, err
	}
	defer unlock()
	r, err := readFile(dir, name)
	if err != nil {
		return false, err
	}
	if r.Seen > now.Add(-remembered).UnixMilli() {
		return false, r.forget(dir, now.Add(-steer.TTL-steer.Slack).UnixMilli())
	}
	lane := laneFolder(dir, r.Lane)
	for _, path := range []string{r.shownFile(dir), r.callsFile(dir), lane + "/" + name, parkFile(dir, r.ID), waiterFile(dir, r.ID), dir.Path(store.Sessions, name), dir.Path(store.HookLocks, name)} {
		err = errors.Join(err, store.Remove(path))
	}
	_ = os.Remove(lane) // fails unless it was the run's last session
	return false, err
}

// SaveClock makes lasting what [Record.NoteClock] finds, before the clock has
// caught up and hidden it. It notes it in the records too.
func SaveClock(ctx context.Context, dir store.Dir, records []*Record, now time.Time) (err error) {
	for _, r := range records {
		if !r.NoteClock(now) {
			continue
		}
		unlock, failure := Lock(ctx, dir, r.ID)
		if failure == nil {
			if saved, _ := Read(dir, r.ID); saved != nil && saved.NoteClock(now) {
				failure = saved.Save(dir)
			}
			unlock()
		}
		err = errors.Join(err, failure)
	}
	return err
}
