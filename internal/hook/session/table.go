package session

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"meshd/internal/hook/index"
	"meshd/internal/process"
	"meshd/internal/store"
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
	gone, hidden := map[process.ID]bool{}, map[string]bool{}
	wake := sync.OnceValue(func() Wake { return WakeSetting(t.dir) })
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
		if _, known := hidden[r.Cwd]; !known {
			hidden[r.Cwd] = private.Holds(r.Cwd)
		}
		r.Private = hidden[r.Cwd]
		r.noteDeath(gone)
		r.Subagents = slices.DeleteFunc(slices.Clone(r.Subagents), Subagent.done)
		if r.Parked && !Waiting(t.dir, r.ID) {
			// The hook was killed, which a harness does when its user ends the turn.
			r.Parked, r.Blocked, r.Working, r.Interrupted = false, "", false, false
		}
		if r.Asleep != 0 && r.Ended == 0 && HasWaiter(t.dir, r.ID) {
			r.Waiter = wake()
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
