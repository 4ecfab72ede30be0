package session

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"meshd/internal/history"
	"meshd/internal/index"
	"meshd/internal/store"
	"meshd/steer"
)

// sweepStep is how often the sessions of long ago are looked for. The daemon
// looks a little sooner, so that where there is one no session has to.
const (
	sweepStep = time.Hour
	headStart = 5 * time.Minute
)

// Sweep runs [Expire] if it has not run for a while. The daemon, the sending
// commands and the hook all call it, so that it happens whichever of them is there.
func Sweep(ctx context.Context, dir store.Dir, now time.Time) error {
	return sweep(ctx, dir, now, sweepStep)
}

// SweepFirst is Sweep for the daemon.
func SweepFirst(ctx context.Context, dir store.Dir, now time.Time) error {
	return sweep(ctx, dir, now, sweepStep-headStart)
}

func sweep(ctx context.Context, dir store.Dir, now time.Time, step time.Duration) error {
	marker := dir.Path(store.Swept)
	if now.Sub(time.Unix(0, store.StampOf(marker).Modified)).Abs() < step {
		return nil
	}
	if err := errors.Join(store.Touch(marker), os.Chtimes(marker, now, now)); err != nil {
		return err
	}
	return errors.Join(history.Trim(dir, time.Time{}), Expire(ctx, dir, now))
}

// Expire removes the sessions not seen for a week, those over the [Limit], and the
// showings of lines that are gone, until ctx ends. It passes over a session whose hook is running.
func Expire(ctx context.Context, dir store.Dir, now time.Time) error {
	return expireOver(ctx, dir, now, Limit)
}

func expireOver(ctx context.Context, dir store.Dir, now time.Time, limit int) (err error) {
	_, spent := unrecorded(dir, now)
	for _, path := range spent {
		err = errors.Join(err, store.Remove(path))
	}
	old := func(path string) bool { return store.StampOf(path).Modified < now.Add(-remembered).UnixNano() }
	vetoes := liveVetoes(dir, now)
	for _, folder := range []string{store.Sessions, store.Subagents, store.Trails, store.Requests, store.Used} {
		files, _ := list(dir.Path(folder))
		// Whatever one run has no time for, another gets to.
		rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		crowded := oldestOverLimit(dir.Path(folder), files, limit)
		for _, name := range files {
			if ctx.Err() != nil {
				return err
			}
			path, damaged := dir.Path(folder, name), true
			if folder == store.Sessions {
				var failure error
				damaged, failure = expire(dir, name, now, crowded(path), vetoes)
				err = errors.Join(err, failure)
			}
			if damaged && (old(path) || crowded(path)) {
				err = errors.Join(err, store.Remove(path))
			}
		}
	}
	return err
}

// liveVetoes returns the ids under which the vetoes in force were shown. Each may
// be sent again, and must then be no news.
func liveVetoes(dir store.Dir, now time.Time) map[string]bool {
	ids := map[string]bool{}
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return ids
	}
	defer steers.Close()
	for _, v := range steers.Vetoes(func(v *steer.Message) bool { return !v.Expired(now) }) {
		ids[v.ShownAs()] = true
	}
	return ids
}

// oldestOverLimit returns a test for the files that are the oldest of too many. It judges
// by a sample of the names, which are shuffled, since a hook has no time to look at all.
func oldestOverLimit(folder string, names []string, limit int) func(path string) bool {
	if len(names) <= limit {
		return func(string) bool { return false }
	}
	ages := make([]int64, min(len(names), 2000))
	for i := range ages {
		ages[i] = store.StampOf(folder + "/" + names[i]).Modified
	}
	slices.Sort(ages)
	newest := ages[(len(ages)*(len(names)-limit)-1)/len(names)]
	return func(path string) bool { return store.StampOf(path).Modified <= newest }
}

func expire(dir store.Dir, name string, now time.Time, crowded bool, vetoes map[string]bool) (damaged bool, err error) {
	stays := func(r *Record) bool {
		return r.Seen > now.Add(-remembered).UnixMilli() && (!crowded || r.Listed(now) && !r.Process.Gone())
	}
	if r, err := readFile(dir, name); err != nil {
		return true, nil
	} else if stays(r) && store.StampOf(r.shownFile(dir)).Size == 0 {
		return false, nil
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
	if stays(r) {
		return false, r.forget(dir, now.Add(-steer.TTL-steer.Slack).UnixMilli(), vetoes)
	}
	lane := laneFolder(dir, r.Lane)
	for _, path := range []string{r.shownFile(dir), r.callsFile(dir), TrackFile(dir, r.ID), DialogFile(dir, r.ID), meterFile(dir, r.ID), meterLock(dir, r.ID), lane + "/" + name, parkFile(dir, r.ID), waiterFile(dir, r.ID), dir.Path(store.Sessions, name), dir.Path(store.HookLocks, name)} {
		err = errors.Join(err, store.Remove(path))
	}
	_ = os.Remove(lane) // fails unless it was the run's last session
	return false, err
}

// SaveClock makes lasting what [Record.NoteClock] finds, before the clock has
// caught up and hidden it. It notes it in the records too.
func SaveClock(ctx context.Context, dir store.Dir, records []*Record, now time.Time) (err error) {
	for _, r := range NoteClocks(records, now) {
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

// NoteClocks does [Record.NoteClock] for what a table has returned, on copies that take their records' places. It returns those.
func NoteClocks(records []*Record, now time.Time) (noted []*Record) {
	for i, r := range slices.Backward(records) {
		if r.Started <= now.UnixMilli() {
			break
		}
		if r = new(*r); r.NoteClock(now) {
			records[i], noted = r, append(noted, r)
		}
	}
	return noted
}
