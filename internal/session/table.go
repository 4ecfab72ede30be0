package session

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"meshd/internal/index"
	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// remembered is how long a session's start is kept after its last sight.
	remembered = 7 * 24 * time.Hour
	// Limit is the most sessions that are remembered. Past it go the oldest of those that are not listed.
	Limit = 100_000
	// Silence is how long a session may go unseen and still be listed. One that
	// is not listed is steered all the same.
	Silence = 24 * time.Hour
)

// Table reads all of a store's sessions, and parses again only the files that changed. It
// is safe for concurrent use, but for Damaged.
type Table struct {
	mu    sync.Mutex
	dir   store.Dir
	files map[string]*file
	// order has the files that could be read, in the order of their sessions' start.
	order []*file
	// Damaged has the paths of the records that the last Read could not parse.
	Damaged []string
	// Since, if it is set before the first Read, leaves out the records that were last written earlier.
	Since time.Time
}

type file struct {
	stamp  store.Stamp
	record *Record
	// final is set once nothing but a change of the file can change the record.
	final bool
	tails tails
}

// NewTable returns a table of the sessions in a store.
func NewTable(dir store.Dir) *Table { return &Table{dir: dir} }

// Read returns every session known, in the order of their start. Callers share the records, and must not change them.
func (t *Table) Read(private index.Private) ([]*Record, error) { return t.ReadAmong(nil, private) }

// ReadAmong is Read for a caller that has just listed the processes, which then need not be looked up one by one.
func (t *Table) ReadAmong(running []sys.Process, private index.Private) ([]*Record, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.scan(); err != nil {
		return nil, err
	}
	privateFolders, gone := map[string]bool{}, make(map[sys.ID]bool, len(running))
	for _, p := range running {
		gone[p.ID] = false
	}
	records := slices.Grow([]*Record(nil), len(t.order))
	for _, f := range t.order {
		r := f.record
		isPrivate, known := privateFolders[r.Cwd]
		if !known {
			isPrivate = private.Holds(r.Cwd)
			privateFolders[r.Cwd] = isPrivate
		}
		mayChange := r.Parked || len(r.Subagents) > 0 || r.Asleep != 0 && r.Ended == 0 || r.mayWait()
		if isPrivate != r.Private || !f.final && (mayChange || r.Ended == 0 && isGone(r.Process, gone)) {
			r = new(*r)
			r.Private = isPrivate
			t.observe(r, f.stamp, gone)
			r.checkDialogs(f.tails)
			// Of a process that cannot be seen nothing will ever be learnt.
			f.final = r.Died && !r.Parked || !mayChange && (r.Ended != 0 || !r.Process.Visible())
			if f.final {
				f.record = r
			}
		}
		records = append(records, r)
	}
	return records, nil
}

// HasID reports whether a test holds for any session's id. It looks at no process.
func (t *Table) HasID(matches func(id string) bool) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.scan()
	return slices.ContainsFunc(t.order, func(f *file) bool { return matches(f.record.ID) }), err
}

// observe adds to a record, which was read from a file with the given stamp, what no file says.
func (t *Table) observe(r *Record, read store.Stamp, gone map[sys.ID]bool) {
	r.noteDeath(gone)
	r.Subagents = slices.DeleteFunc(slices.Clone(r.Subagents), Subagent.done)
	if r.Parked && !Waiting(t.dir, r.ID) {
		// The hook was killed, which a harness does when its user ends the turn.
		r.Parked, r.Blocked, r.Working, r.Interrupted = false, "", false, false
	}
	// A waiter notes its wake before it ends, so in this order one of the two is seen.
	if r.Asleep != 0 && r.Ended == 0 && (HasWaiter(t.dir, r.ID) || Stamp(t.dir, r.ID) != read) {
		r.Waiter = WakeSetting(t.dir)
	}
}

// scan takes up the files that have changed.
func (t *Table) scan() error {
	infos, err := readFolder(t.dir.Path(store.Sessions), (*os.File).Readdir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, changed := make(map[string]*file, len(infos)), false
	t.Damaged = nil
	for _, info := range infos {
		name := info.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		if f, err := t.load(name, store.StampFrom(info)); err == nil {
			files[name], changed = f, changed || f != t.files[name]
		} else if !errors.Is(err, fs.ErrNotExist) { // It may have just expired.
			t.Damaged = append(t.Damaged, t.dir.Path(store.Sessions, name))
		}
	}
	slices.Sort(t.Damaged)
	if changed || len(files) != len(t.files) {
		t.files, t.order = files, slices.SortedFunc(maps.Values(files), func(a, b *file) int {
			return cmp.Or(cmp.Compare(a.record.Started, b.record.Started), strings.Compare(a.record.ID, b.record.ID))
		})
	}
	return nil
}

// list returns the names in a folder, in no order.
func list(folder string) ([]string, error) { return readFolder(folder, (*os.File).Readdirnames) }

func readFolder[T any](folder string, read func(*os.File, int) ([]T, error)) ([]T, error) {
	f, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return read(f, 0)
}

// load returns a file as it is now.
func (t *Table) load(name string, stamp store.Stamp) (*file, error) {
	if f := t.files[name]; f != nil && f.stamp == stamp {
		return f, nil
	}
	if time.Unix(0, stamp.Modified).Before(t.Since) {
		return nil, fs.ErrNotExist
	}
	r, err := readFile(t.dir, name)
	return &file{stamp: stamp, record: r, tails: tails{}}, err
}

// Listed reports whether the session may well be alive.
func (r *Record) Listed(now time.Time) bool {
	return r.Ended == 0 && (r.Parked || r.Seen > now.Add(-Silence).UnixMilli())
}
