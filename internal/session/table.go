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
	"unique"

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

const (
	// watchFrom is the number of records from which a table follows its folder, and no longer looks at each.
	watchFrom = 256
	// privacyStep is how often it then looks at where the links in the old sessions' folders lead.
	privacyStep = time.Minute
)

// Table reads all of a store's sessions, and again only those that changed. It
// is safe for concurrent use, but for Damaged.
type Table struct {
	mu    sync.Mutex
	dir   store.Dir
	files map[string]*file
	// order has those that could be read, in the order of their start.
	order []*file
	// lately is a part of order.
	lately  lately
	damaged map[string]bool
	watch   *watch
	// private is what the records were last held against, at the given time.
	private index.Private
	held    time.Time
	// Damaged has the paths of the records that the last Read could not parse.
	Damaged []string
}

type file struct {
	stamp  store.Stamp
	record *Record
	// final is set once the record is what Read returns, until its file changes.
	final bool
	// over is when such a session ceased to bear on anything new, or zero. With
	// seen and harness it is here so that a pass need not look at the record.
	over, seen int64
	harness    unique.Handle[string]
}

func byStart(a, b *file) int {
	return cmp.Or(cmp.Compare(a.record.Started, b.record.Started), strings.Compare(a.record.ID, b.record.ID))
}

// NewTable returns a table of the sessions in a store.
func NewTable(dir store.Dir) *Table {
	return &Table{dir: dir, files: map[string]*file{}, damaged: map[string]bool{}}
}

// Read returns every session known, in the order of their start. Callers share the records, and must not change them.
func (t *Table) Read(private index.Private) ([]*Record, error) {
	return t.ReadRecent(private, Recent{})
}

// ReadRecent is Read for a part of the sessions.
func (t *Table) ReadRecent(private index.Private, recent Recent) ([]*Record, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.update(); err != nil {
		return nil, err
	}
	t.Damaged = nil
	for _, name := range slices.Sorted(maps.Keys(t.damaged)) {
		t.Damaged = append(t.Damaged, t.dir.Path(store.Sessions, name))
	}
	anew := t.watch == nil || time.Since(t.held) > privacyStep || !slices.Equal(private, t.private)
	if anew {
		t.private, t.held = private, time.Now()
	}
	folders, gone := map[string]bool{}, map[sys.ID]bool{}
	var records []*Record
	files := t.narrow(recent, anew)
	records = slices.Grow(records, len(files))
	for _, f := range files {
		if f.final && !anew {
			records = append(records, f.record)
			continue
		}
		p, known := folders[f.record.Cwd]
		if !known {
			p = private.Holds(f.record.Cwd)
			folders[f.record.Cwd] = p
		}
		r := f.record
		if !f.final || p != r.Private {
			r = new(*r)
			r.Private = p
			// Of a process that cannot be seen nothing will ever be learnt.
			moves := r.Parked || len(r.Subagents) > 0 || r.Asleep != 0 && r.Ended == 0
			t.observe(r, gone)
			if f.final = r.Died && !r.Parked || !moves && (r.Ended != 0 || !r.Process.Visible()); f.final {
				f.record, f.seen, f.harness = r, r.Seen, unique.Make(r.Harness)
			}
		}
		if f.final && f.over == 0 {
			f.over = r.over(gone)
		}
		records = append(records, r)
	}
	return records, nil
}

// Find returns a session's record as of the last reading if it is final, and else nil.
func (t *Table) Find(id string) *Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.files[fileName(id)]; f != nil && f.final {
		return f.record
	}
	return nil
}

// observe adds to a record what no file says.
func (t *Table) observe(r *Record, gone map[sys.ID]bool) {
	r.noteDeath(gone)
	r.Subagents = slices.DeleteFunc(slices.Clone(r.Subagents), Subagent.done)
	if r.Parked && !Waiting(t.dir, r.ID) {
		// The hook was killed, which a harness does when its user ends the turn.
		r.Parked, r.Blocked, r.Working, r.Interrupted = false, "", false, false
	}
	if r.Asleep != 0 && r.Ended == 0 && HasWaiter(t.dir, r.ID) {
		r.Waiter = WakeSetting(t.dir)
	}
}

// update takes up the files that have changed.
func (t *Table) update() error {
	names, known := t.watch.changed()
	if !known {
		return t.scan()
	}
	for name := range names {
		if old := t.files[name]; old != nil {
			i, _ := slices.BinarySearchFunc(t.order, old, byStart)
			t.order = slices.Delete(t.order, i, i+1)
			delete(t.files, name)
			t.lately.remove(old)
		}
		if f := t.load(name); f != nil {
			i, _ := slices.BinarySearchFunc(t.order, f, byStart)
			t.files[name], t.order = f, slices.Insert(t.order, i, f)
			t.lately.add(f)
		}
	}
	return nil
}

func (t *Table) scan() error {
	folder := t.dir.Path(store.Sessions)
	t.watch.close()
	if t.watch = nil; len(t.files) >= watchFrom {
		t.watch = watchFolder(folder)
	}
	names, err := list(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.watch.close()
		t.watch = nil
		return err
	}
	files := make(map[string]*file, len(names))
	t.order, t.lately = t.order[:0], lately{}
	clear(t.damaged)
	for _, name := range names {
		if f := t.load(name); f != nil {
			files[name], t.order = f, append(t.order, f)
		}
	}
	t.files = files
	slices.SortFunc(t.order, byStart)
	return nil
}

// list returns the names in a folder, in no order.
func list(folder string) ([]string, error) {
	f, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// load returns a file as it is now, or nil.
func (t *Table) load(name string) *file {
	if delete(t.damaged, name); strings.HasPrefix(name, ".") {
		return nil
	}
	stamp := store.StampOf(t.dir.Path(store.Sessions, name))
	if f := t.files[name]; f != nil && f.stamp == stamp {
		return f
	}
	r, err := readFile(t.dir, name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) { // It may have just expired.
			t.damaged[name] = true
		}
		return nil
	}
	return &file{stamp: stamp, record: r}
}

// Listed reports whether the session may well be alive.
func (r *Record) Listed(now time.Time) bool {
	return r.Ended == 0 && (r.Parked || r.Seen > now.Add(-Silence).UnixMilli())
}
