package session

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"meshd/internal/store"
	"meshd/steer"
)

// A session's showings are lines of "<id> <ms>", in a file of their own so that
// an event with nothing new does not read them. "end <ms>" marks a reported end.
const endMark = "end"

func (r *Record) shownFile(dir store.Dir) string { return dir.Path(store.Shown, fileName(r.ID)) }

// ReadShown fills in Shown.
func (r *Record) ReadShown(dir store.Dir) error {
	data, err := store.Read(r.shownFile(dir))
	r.Shown = map[string]steer.Showing{}
	var open []string
	for line := range store.Lines(data) {
		id, text, _ := strings.Cut(string(line), " ")
		ms, _ := strconv.ParseInt(text, 10, 64)
		if id != endMark {
			r.Shown[id] = steer.Showing{At: ms}
			open = append(open, id)
			continue
		}
		for _, id := range open {
			r.Shown[id] = steer.Showing{At: r.Shown[id].At, Ended: ms}
		}
		open = nil
	}
	return err
}

// Show records that the session was shown these lines.
func (r *Record) Show(dir store.Dir, ids []string, ms int64) error {
	if len(ids) == 0 {
		return nil
	}
	var data []byte
	for _, id := range ids {
		data = fmt.Appendf(data, "%s %d\n", id, ms)
	}
	r.Showings += len(ids)
	return store.AppendDerived(r.shownFile(dir), data)
}

// Inherit counts as shown what an earlier session was, so that it is not shown again.
func (r *Record) Inherit(dir store.Dir, earlier *Record, ms int64) error {
	if err := earlier.ReadShown(dir); err != nil {
		return err
	}
	r.LastShown, r.LastShownMS = earlier.LastShown, earlier.LastShownMS
	return r.Show(dir, slices.Sorted(maps.Keys(earlier.Shown)), ms)
}

// End records the session's reported end.
func (r *Record) End(dir store.Dir, ms int64) error {
	if r.Ended != 0 {
		return nil
	}
	r.Ended, r.Working, r.Subagents = ms, false, nil
	if store.StampOf(r.shownFile(dir)).Size == 0 {
		return nil
	}
	return store.AppendDerived(r.shownFile(dir), fmt.Appendf(nil, "%s %d\n", endMark, ms))
}

// forget drops the showings from before an instant, but for those of some lines.
func (r *Record) forget(dir store.Dir, before int64, but map[string]bool) error {
	data, err := store.Read(r.shownFile(dir))
	if err != nil {
		return err
	}
	var kept []byte
	for line := range store.Lines(data) {
		id, text, _ := strings.Cut(string(line), " ")
		if ms, _ := strconv.ParseInt(text, 10, 64); ms >= before || but[id] {
			kept = append(append(kept, line...), '\n')
		}
	}
	if len(kept) == len(data) {
		return nil
	}
	return store.ReplaceDerived(r.shownFile(dir), kept)
}

// WasShown reports whether the session was shown this pause or resume, or a later
// one, which claims it.
func (r *Record) WasShown(m *steer.Message) bool {
	return steer.Compare(m, &steer.Message{ID: r.LastShown, MS: r.LastShownMS}) <= 0
}
