package history

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"meshd/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileCutAtEveryByteKeepsItsWholeEventsAndTakesMore(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	blocked := Event{Event: Blocked, Time: now, Session: "s"}
	must(t, errors.Join(Record(dir, blocked, "one"), Record(dir, blocked, "two")))
	path := pathOf(dir, Calls, now)
	whole, err := os.ReadFile(path)
	must(t, err)
	for i := range whole {
		must(t, errors.Join(os.WriteFile(path, whole[:i], 0o600), Record(dir, blocked, "three")))
		events, err := Read(dir, Window{})
		must(t, err)
		if want := 1 + bytes.Count(whole[:i], []byte("]}")); len(Merge(events)) != 1 || Merge(events)[0].Count != want {
			t.Fatalf("cut at byte %d: %+v, want a count of %d", i, events, want)
		}
	}
}

func TestHistoryIsBoundedInTimeAndSize(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	for days := range 100 {
		then := now.AddDate(0, 0, -days)
		must(t, errors.Join(Append(dir, Own, then, []Event{{Time: then, Event: Sent}}), Record(dir, Event{Time: then, Event: Blocked}, "")))
		must(t, os.Truncate(pathOf(dir, Calls, then), dayBytes+1))
	}
	must(t, Trim(dir, now.AddDate(0, 0, -90)))
	kept := map[Set]int{}
	for _, f := range files(dir) {
		if store.StampOf(f.path).Size > 0 {
			kept[f.set]++
		}
	}
	removed := slices.DeleteFunc(Losses(dir, time.Time{}), func(e Event) bool { return e.How != Removed })
	if kept[Own] != 91 || kept[Calls] != 3 || len(removed) != 88 {
		t.Errorf("kept %v days, and said of %d that they were removed", kept, len(removed))
	}
}

func TestAFloodOfCallsIsCountedAndPushesOutNothingElse(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	blocked := Event{Event: Blocked, Time: now, Session: "s"}
	must(t, errors.Join(Record(dir, blocked, ""), os.Truncate(pathOf(dir, Calls, now), dayBytes+1)))
	for range 3 {
		if err := Record(dir, blocked, ""); !errors.Is(err, ErrFull) {
			t.Errorf("a full day took more: %v", err)
		}
	}
	must(t, errors.Join(Append(dir, Own, now, []Event{{Time: now, Event: Sent}}), Note(dir, now, Event{Time: now, Event: Killed}), Record(dir, Event{Time: now, Event: Allowed}, "")))
	events, err := Read(dir, Window{})
	got := map[string]int{}
	for _, e := range events {
		got[e.Event] = e.Count
	}
	if want := map[string]int{Blocked: 1, Lost: 3, Sent: 0, Killed: 0, Allowed: 1}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	// A window that begins after the file filled has lost events too.
	if later, _ := Read(dir, Window{Since: now.UTC().Truncate(day).Add(day - time.Millisecond)}, Calls); len(later) != 1 || later[0].Event != Lost {
		t.Errorf("got %+v", later)
	}
}

func TestTailGivesEachEventOnce(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	var bookmark Bookmark
	written, read := 0, 0
	for _, n := range []int{1, 0, 8000, 3} {
		must(t, Note(dir, now, slices.Repeat([]Event{{Time: now, Event: Killed}}, n)...))
		for written += n; ; {
			events, next, err := Tail(dir, bookmark, Acts)
			if must(t, err); maps.Equal(next, bookmark) {
				break
			}
			read, bookmark = read+len(events), next
		}
		if read != written {
			t.Fatalf("read %d of %d", read, written)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"time":"2030-01-01T00:00:00Z","event":"blocked","count":-1,"commands":[null]}` + "\n{")
	dir, now := store.Dir(f.TempDir()), time.Now()
	f.Fuzz(func(t *testing.T, damage string) {
		must(t, store.ReplaceDerived(pathOf(dir, Own, now), []byte(damage)))
		must(t, Append(dir, Own, now, []Event{{Time: now, Event: Sent, Line: "good"}}))
		events, err := Read(dir, Window{})
		if err != nil || !slices.ContainsFunc(Merge(events), func(e Event) bool { return e.Line == "good" }) {
			t.Errorf("damage hid an event: %v", err)
		}
	})
}
