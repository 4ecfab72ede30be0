package recorder

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/internal/store"
)

// Read returns this machine's history, with what has yet to be recorded, and writes nothing.
func Read(dir store.Dir, snapshot *status.Snapshot, w history.Window) ([]history.Event, error) {
	events, err := load(dir).read(dir, snapshot, w)
	return history.Merge(events), err
}

// PartSets returns the sets that a machine's part of the team's history comes from.
func PartSets() []history.Set {
	return slices.DeleteFunc(history.Sets(), func(set history.Set) bool { return set == history.Received })
}

// Part returns what the machine tells its team of that: nothing private, nothing of its own rules, and nothing from before it joined.
func Part(dir store.Dir, snapshot *status.Snapshot, w history.Window) ([]history.Event, error) {
	s := load(dir)
	events, err := s.read(dir, snapshot, w, PartSets()...)
	return s.shared(events, snapshot), err
}

// Edition is the entry of a part's bookmark that changes with the private folders. What was read of another edition is void.
const Edition = "edition"

func edition(dir store.Dir) int64 { return store.StampOf(dir.Path(store.Private)).Modified }

// PartStamp returns a number that changes when the part does.
func PartStamp(dir store.Dir, now time.Time) int64 {
	return edition(dir) + history.Size(dir, now, PartSets()...)
}

// PartAfter returns the next of the recorded events of the part, as [history.Tail] does.
func PartAfter(dir store.Dir, snapshot *status.Snapshot, after history.Bookmark) ([]history.Event, history.Bookmark, error) {
	s := load(dir)
	s.members(snapshot) // It may have joined since the last record.
	current := edition(dir)
	if after[Edition] != current {
		after = nil
	}
	events, next, err := history.Tail(dir, after, PartSets()...)
	next[Edition] = current
	return s.shared(events, snapshot), next, err
}

func (s *state) shared(events []history.Event, snapshot *status.Snapshot) []history.Event {
	return history.Merge(slices.DeleteFunc(Redact(events, snapshot), func(e history.Event) bool {
		switch {
		case e.Own:
			return true
		case e.Event == history.Lost:
			return e.Last.Before(s.Joined)
		case e.Count > 0: // The hook does not know the team.
			ownRule := e.Rule != "" && e.Line == snapshot.Rules.Own.ID(e.Rule)
			return e.Time.Before(s.Joined) || ownRule
		}
		return e.Private || e.Team != s.Team || setOf(e, snapshot.Team) == history.Received
	}))
}

// Redact takes out of this machine's events what never leaves it: commands
// and paths, and all that concerns a session of which the team is not told.
func Redact(events []history.Event, snapshot *status.Snapshot) []history.Event {
	hides := func(folder string, e history.Event) bool {
		return folder != "" && snapshot.HidesFolder != nil && snapshot.HidesFolder(folder, e.Time.UnixMilli())
	}
	hidden := map[string]bool{}
	for _, r := range snapshot.Sessions {
		hidden[r.ID] = r.Private || r.Hidden
	}
	for _, e := range events {
		// The history outlasts a session's record.
		_, onRecord := hidden[e.Session]
		if e.Session != "" && (e.Private || !onRecord && hides(e.Folder, e)) {
			hidden[e.Session] = true
		}
	}
	events = slices.DeleteFunc(events, func(e history.Event) bool {
		addressed, machine, _ := strings.Cut(e.To, "@")
		return hidden[e.Session] || e.Private && machine != "" && hidden[addressed]
	})
	for i, e := range events {
		if events[i] = e.Shared(); hides(e.RepoFolder, e) {
			events[i].Repo = ""
		}
	}
	return events
}

func (s *state) read(dir store.Dir, snapshot *status.Snapshot, w history.Window, sets ...history.Set) ([]history.Event, error) {
	pending, _ := s.advance(snapshot, len(snapshot.Steers))
	events, err := history.Read(dir, w, sets...)
	events = append(events, slices.DeleteFunc(pending, func(e history.Event) bool { return !w.Holds(e.Time) })...)
	for i := range events {
		events[i].Machine = cmp.Or(events[i].Machine, snapshot.Name)
	}
	return events, err
}
