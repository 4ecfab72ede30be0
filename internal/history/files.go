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

// The sets.
const (
	// Own has the steers that this machine sent or ended, and the changes to the team.
	Own Set = "own"
	// Received has the other steers.
	Received Set = "heard"
	// Answers has what the machines answered to this one's steers.
	Answers Set = "answers"
	// Calls has the calls of this machine's sessions that met a steer or a rule. An agent can flood it.
	Calls Set = "calls"
	// Acts has all else that was done to those sessions.
	Acts Set = "acts"
	// Guests has what was done to the guests that were connected here.
	Guests Set = "guests"
)

// Sets returns them all, but for the copies.
func Sets() []Set { return []Set{Own, Received, Answers, Calls, Acts, Guests} }

const copyPrefix = "copy"

// CopyOf returns the set in which an admin keeps the part of the member with a key.
func CopyOf(node string) Set { return Set(copyPrefix + node) }

// Copied returns the keys of the members of whose part there is a copy.
func Copied(dir store.Dir) (nodes []string) {
	for _, f := range files(dir) {
		if node, isCopy := strings.CutPrefix(string(f.set), copyPrefix); isCopy {
			nodes = append(nodes, node)
		}
	}
	return slices.Compact(nodes)
}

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
		e.Time, e.Last = e.Time.UTC().Truncate(time.Millisecond), e.Last.UTC().Truncate(time.Millisecond)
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
		return drop(path, len(events))
	}
	return store.Append(path, encode(events))
}

// Note adds events of what was done to sessions. It needs no lock.
func Note(dir store.Dir, now time.Time, events ...Event) error {
	return note(pathOf(dir, Acts, now), events...)
}

// NoteGuests is Note for the sessions of guests.
func NoteGuests(dir store.Dir, now time.Time, events []Event) error {
	if len(events) == 0 {
		return nil
	}
	return note(pathOf(dir, Guests, now), events...)
}

func note(path string, events ...Event) error {
	if store.StampOf(path).Size > dayBytes {
		return drop(path, len(events))
	}
	// The first line end keeps a torn line from swallowing this one.
	return store.AppendRaw(path, append([]byte{'\n'}, encode(events)...))
}

// Clip cuts a command to the length that is kept, and marks the cut.
func Clip(command string) string {
	if len(command) <= maxCommand {
		return strings.ToValidUTF8(command, "")
	}
	return strings.ToValidUTF8(command[:maxCommand], "") + "…"
}

// Record adds an event of one tool call, with what that runs or writes.
func Record(dir store.Dir, e Event, command string) error {
	path := pathOf(dir, Acts, e.Time)
	if e.Event == Blocked || e.Event == Matched || e.Event == Asked {
		path = pathOf(dir, Calls, e.Time)
	}
	e.Count, e.Tool = 1, strings.ToValidUTF8(e.Tool[:min(len(e.Tool), 200)], "")
	if command != "" && store.StampOf(path).Size < dayBytes/4 {
		e.Commands = []string{Clip(command)}
	}
	return note(path, e)
}

// A file is one day of one set. It may be gone, and have left only the count of what was lost.
type file struct {
	path string
	set  Set
	day  time.Time
}

// files returns those of all sets, and of each the oldest first.
func files(dir store.Dir) (found []file) {
	entries, _ := os.ReadDir(dir.Path(store.History))
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), lostSuffix)
		set, date, _ := strings.Cut(strings.TrimSuffix(name, ".jsonl"), "-")
		if day, err := time.Parse(time.DateOnly, date); err == nil {
			found = append(found, file{dir.Path(store.History, name), Set(set), day})
		}
	}
	return slices.Compact(found)
}

// Read returns the events of some sets in a window, as they were appended, and one for each loss. With no sets it reads [Sets].
func Read(dir store.Dir, w Window, sets ...Set) (events []Event, err error) {
	if len(sets) == 0 {
		sets = Sets()
	}
	for _, f := range files(dir) {
		// An event is written after it happens, give or take the difference between two clocks.
		if f.day.Add(day+time.Hour).Before(w.Since) || !slices.Contains(sets, f.set) {
			continue
		}
		data, failure := store.Read(f.path)
		err = errors.Join(err, failure)
		events = append(events, decode(data, w)...)
		if e, lost := f.loss(); lost && w.Meets(e) {
			events = append(events, e)
		}
	}
	return events, err
}

func decode(data []byte, w Window) (events []Event) {
	for line := range store.Lines(data) {
		var e Event
		if json.Unmarshal(line, &e) == nil && e.Event != "" && (w.Holds(e.Time) || e.Event == Lost && w.Meets(e)) {
			events = append(events, e)
		}
	}
	return events
}

// Forget removes all of a set.
func Forget(dir store.Dir, set Set) (err error) {
	for _, f := range files(dir) {
		if f.set == set {
			err = errors.Join(err, store.Remove(f.path), store.Remove(f.path+lostSuffix))
		}
	}
	return err
}

// Trim removes the days that ended before an instant, and the oldest of a set that is too large. The latter are a loss.
func Trim(dir store.Dir, before time.Time) (err error) {
	sizes := map[Set]int64{}
	for _, f := range slices.Backward(files(dir)) {
		size := store.StampOf(f.path).Size
		sizes[f.set] += size
		switch {
		case f.day.Add(day).Before(before):
			err = errors.Join(err, store.Remove(f.path), store.Remove(f.path+lostSuffix))
		case size > 0 && sizes[f.set] > setBytes:
			err = errors.Join(err, store.Remove(f.path), store.Remove(f.path+lostSuffix), store.Touch(f.path+lostSuffix))
		}
	}
	return err
}
