package session

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"meshd/internal/sys"
)

// A Recent narrows a reading to the sessions that can bear on what has happened since an instant. Of the
// rest, it keeps those that it names, the last of each harness, and the last seen. The zero Recent keeps all.
type Recent struct {
	Since int64
	Named []string
}

// lately is the last narrowing of a table, from which a later one can start. The zero lately is none.
type lately struct {
	Recent
	files []*file
}

// leeway is how far before the instant that is asked for a table is narrowed, as the next may be earlier.
const leeway = time.Minute

func (l *lately) add(f *file) {
	if i, _ := slices.BinarySearchFunc(l.files, f, byStart); l.Since != 0 {
		l.files = slices.Insert(l.files, i, f)
	}
}

func (l *lately) remove(f *file) {
	i, found := slices.BinarySearchFunc(l.files, f, byStart)
	switch {
	case found && f.over != 0 && f.over < l.Since: // It may stand for others.
		*l = lately{}
	case found:
		l.files = slices.Delete(l.files, i, i+1)
	}
}

func (t *Table) narrow(recent Recent, all bool) []*file {
	if all {
		t.lately = lately{}
	}
	if all || recent.Since == 0 {
		return t.order
	}
	kept := map[*file]bool{}
	for _, id := range recent.Named {
		kept[t.files[fileName(id)]] = true
	}
	named := slices.Sorted(slices.Values(recent.Named))
	if last := t.lately; last.Since == 0 || last.Since > recent.Since || !slices.Equal(last.Named, named) {
		since := recent.Since - leeway.Milliseconds()
		t.lately = lately{Recent{since, named}, bearing(t.order, since, kept)}
	}
	return bearing(t.lately.files, recent.Since, kept)
}

func bearing(order []*file, since int64, kept map[*file]bool) (files []*file) {
	var harnesses []unique.Handle[string]
	var seen int64
	for _, f := range slices.Backward(order) {
		switch {
		case f.over == 0 || f.over >= since:
		case !slices.Contains(harnesses, f.harness):
			harnesses, seen = append(harnesses, f.harness), max(seen, f.seen)
		case f.seen > seen:
			seen = f.seen
		case !kept[f]:
			continue
		}
		files = append(files, f)
	}
	slices.Reverse(files)
	return files
}

// over returns when a session whose record is final ceased to bear on anything new, or zero if it has not.
func (r *Record) over(gone map[sys.ID]bool) int64 {
	runs := func(id sys.ID) bool { return id.Visible() && !isGone(id, gone) }
	if len(r.Shown)+len(r.Follows)+len(r.MayFollow) > 0 || r.Ended == 0 && r.Lane != "" || runs(r.Process) || runs(r.Terminal) {
		return 0
	}
	return cmp.Or(r.Ended, r.Seen+Silence.Milliseconds())
}
