package history

import (
	"cmp"
	"errors"
	"time"

	"meshd/internal/store"
)

// lostSuffix ends the name of the file that lies beside a full day's, and has a byte for each event that was dropped.
// A hook can add to it with no lock. If the day's own file is gone, all of that day was removed.
const lostSuffix = ".lost"

// The ways in which events are lost: their day's file was full, or was removed to make room.
const (
	Full    = "full"
	Removed = "removed"
)

// drop counts events that a full file does not take.
func drop(path string, events int) error {
	if store.StampOf(path+lostSuffix).Size >= dayBytes {
		return ErrFull
	}
	return errors.Join(ErrFull, store.AppendRaw(path+lostSuffix, make([]byte, events)))
}

// loss returns the event of what the file lacks, if it lacks anything. Its Kind is the set.
func (f file) loss() (e Event, lost bool) {
	kept, dropped := store.StampOf(f.path), store.StampOf(f.path+lostSuffix)
	e = Event{Event: Lost, Kind: string(f.set), How: Removed, Time: f.day, Last: f.day.Add(day - time.Millisecond)}
	if kept.Size <= dayBytes {
		return e, kept == store.Stamp{} && dropped != store.Stamp{}
	}
	// A copy of the store may have other dates on its files.
	wholeDay := Window{e.Time, e.Last}
	if filled := time.UnixMilli(kept.Modified / 1e6).UTC(); wholeDay.Holds(filled) {
		e.Time = filled
	}
	e.How, e.Count = Full, int(dropped.Size)
	return e, true
}

// Meets reports whether any of the time from an event's first instant to its last is in the window.
func (w Window) Meets(e Event) bool {
	return !cmp.Or(e.Last, e.Time).Before(w.Since) && (w.Until.IsZero() || !e.Time.After(w.Until))
}

// Losses returns the events of what this machine has lost since an instant, oldest first. It reads no file.
func Losses(dir store.Dir, since time.Time) (events []Event) {
	for _, f := range files(dir) {
		if e, lost := f.loss(); lost && (Window{Since: since}).Meets(e) {
			events = append(events, e)
		}
	}
	return Merge(events)
}
