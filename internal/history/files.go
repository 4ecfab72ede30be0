package history

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/store"
)

// A Set is one series of files.
type Set string

// The sets. This machine's part of the team's history is the first and the last.
const (
	// Own has the steers that this machine sent or ended, and the changes to the team.
	Own Set = "own"
	// Received has the other steers.
	Received Set = "heard"
	// Calls has what happened to this machine's sessions.
	Calls Set = "calls"
)

const (
	// dayBytes is the most that one day's file takes, and setBytes a whole set.
	dayBytes = 16 << 20
	setBytes = 64 << 20
	// maxCommand is the most of a command's text that is kept, while its day's file is under a quarter full.
	maxCommand = 1000
	day        = 24 * time.Hour
)

func pathOf(dir store.Dir, set Set, now time.Time) string {
	return dir.Path(store.History, string(set)+"-"+now.UTC().Format(time.DateOnly)+".jsonl")
}

func encode(events []Event) (data []byte) {
	for _, e := range events {
		e.Time = e.Time.UTC().Truncate(time.Millisecond)
		line, _ := json.Marshal(e) // It fails only for a date past the year 9999, which is then left out.
		data = append(append(data, line...), '\n')
	}
	return data
}

// ErrFull means that no more is kept of this day.
var ErrFull = errors.New("today's history is full")

// Append adds events of steers and members, and waits for the disk. The caller holds the history's lock.
func Append(dir store.Dir, set Set, now time.Time, events []Event) error {
	if len(events) == 0 {
		return nil
	}
	path := pathOf(dir, set, now)
	if store.StampOf(path).Size > dayBytes {
		return ErrFull
	}
	return store.Append(path, encode(events))
}

// Note adds events of sessions. It needs no lock.
func Note(dir store.Dir, now time.Time, events ...Event) error {
	path := pathOf(dir, Calls, now)
	if store.StampOf(path).Size > dayBytes {
		return ErrFull
	}
	// The first line end keeps a torn line from swallowing this one.
	return store.AppendRaw(path, append([]byte{'\n'}, encode(events)...))
}

// Block adds a tool call that was refused or parked, with what it would have run or written.
func Block(dir store.Dir, e Event, command string) error {
	clip := func(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }
	e.Event, e.Count, e.Tool = Blocked, 1, clip(e.Tool, 200)
	if command != "" && store.StampOf(pathOf(dir, Calls, e.Time)).Size < dayBytes/4 {
		e.Commands = []string{clip(command, maxCommand)}
	}
	return Note(dir, e.Time, e)
}

type file struct {
	path string
	set  Set
	day  time.Time
}

// files returns those of all sets, and of each the oldest first.
func files(dir store.Dir) (found []file) {
	entries, _ := os.ReadDir(dir.Path(store.History))
	for _, entry := range entries {
		set, date, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".jsonl"), "-")
		if day, err := time.Parse(time.DateOnly, date); err == nil {
			found = append(found, file{dir.Path(store.History, entry.Name()), Set(set), day})
		}
	}
	return found
}

// Read returns this machine's events in a window, as they were appended: those of some sets, or else of all.
func Read(dir store.Dir, w Window, sets ...Set) (events []Event, err error) {
	for _, f := range files(dir) {
		// An event is written after it happens, give or take the difference between two clocks.
		if f.day.Add(day+time.Hour).Before(w.Since) || len(sets) > 0 && !slices.Contains(sets, f.set) {
			continue
		}
		data, failure := store.Read(f.path)
		err = errors.Join(err, failure)
		for line := range store.Lines(data) {
			var e Event
			if json.Unmarshal(line, &e) == nil && e.Event != "" && w.Holds(e.Time) {
				events = append(events, e)
			}
		}
	}
	return events, err
}

// Trim removes the days that ended before an instant, and the oldest of a set that is too large.
func Trim(dir store.Dir, before time.Time) (err error) {
	sizes := map[Set]int64{}
	for _, f := range slices.Backward(files(dir)) {
		if sizes[f.set] += store.StampOf(f.path).Size; sizes[f.set] > setBytes || f.day.Add(day).Before(before) {
			err = errors.Join(err, store.Remove(f.path))
		}
	}
	return err
}
