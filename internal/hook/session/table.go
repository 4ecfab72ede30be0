package session

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"meshd/internal/hook/index"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// remembered is how long a session's start is kept after its last sight.
	remembered = 7 * 24 * time.Hour
	// Silence is how long a session may go unseen and still be listed. One that
	// is not listed is steered all the same.
	Silence = 24 * time.Hour
)

// Table reads all of a store's sessions, and again only those that changed. It
// is safe for concurrent use, but for Damaged.
type Table struct {
	mu    sync.Mutex
	dir   store.Dir
	files map[string]file
	// Damaged has the paths of the records that the last Read could not parse.
	Damaged []string
}

type file struct {
	stamp  store.Stamp
	record *Record
}

// NewTable returns a table of the sessions in a store.
func NewTable(dir store.Dir) *Table { return &Table{dir: dir} }

// Read returns every session known, in the order of their start.
func (t *Table) Read(private index.Private) ([]*Record, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names, err := os.ReadDir(t.dir.Path(store.Sessions))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := make(map[string]file, len(names))
	var records []*Record
	t.Damaged = nil
	for _, entry := range names {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		path := t.dir.Path(store.Sessions, name)
		f := t.files[name]
		if stamp := store.StampOf(path); stamp != f.stamp || f.record == nil {
			f.stamp = stamp
			if f.record, err = readFile(t.dir, name); err != nil {
				if !errors.Is(err, fs.ErrNotExist) { // It may have just expired.
					t.Damaged = append(t.Damaged, path)
				}
				continue
			}
		}
		files[name] = f
		r := *f.record
		r.Private = private.Holds(r.Cwd)
		if r.Parked && !Waiting(t.dir, r.ID) {
			// The hook was killed, which a harness does when its user ends the turn.
			r.Parked, r.Blocked, r.Working = false, "", false
		}
		records = append(records, &r)
	}
	t.files = files
	slices.SortFunc(records, func(a, b *Record) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), strings.Compare(a.ID, b.ID))
	})
	return records, nil
}

// Listed reports whether the session may well be alive.
func (r *Record) Listed(now time.Time) bool {
	return r.Ended == 0 && (r.Parked || r.Seen > now.Add(-Silence).UnixMilli())
}

// Expire removes the sessions not seen for a week, and the showings of lines
// that are gone. It passes over a session whose hook is running.
func (t *Table) Expire(now time.Time) error {
	records, err := t.Read(nil)
	for _, r := range records {
		err = errors.Join(err, t.expire(r, now))
	}
	subagents, _ := filepath.Glob(t.dir.Path(store.Subagents, "*"))
	for _, path := range append(subagents, t.Damaged...) {
		if store.StampOf(path).Modified < now.Add(-remembered).UnixNano() {
			err = errors.Join(err, store.Remove(path))
		}
	}
	return err
}

func (t *Table) expire(r *Record, now time.Time) error {
	name := fileName(r.ID)
	unlock, ok, err := store.TryLock(t.dir.Path(store.HookLocks, name))
	if !ok {
		return err
	}
	defer unlock()
	if r, err = readFile(t.dir, name); err != nil {
		return err
	}
	if r.Seen > now.Add(-remembered).UnixMilli() {
		return r.forget(t.dir, now.Add(-steer.TTL-steer.Slack).UnixMilli())
	}
	lane := laneFolder(t.dir, r.Lane)
	for _, path := range []string{r.shownFile(t.dir), lane + "/" + name, parkFile(t.dir, r.ID), t.dir.Path(store.Sessions, name), t.dir.Path(store.HookLocks, name)} {
		err = errors.Join(err, store.Remove(path))
	}
	_ = os.Remove(lane) // fails unless it was the run's last session
	return err
}
