package history

import (
	"bytes"
	"errors"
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
		must(t, errors.Join(Append(dir, Own, then, []Event{{Time: then, Event: Sent}}), Record(dir, Event{Time: then}, "")))
		must(t, os.Truncate(pathOf(dir, Calls, then), dayBytes+1))
	}
	if err := Record(dir, Event{Time: now}, ""); !errors.Is(err, ErrFull) {
		t.Errorf("a full day took more: %v", err)
	}
	must(t, Trim(dir, now.AddDate(0, 0, -90)))
	kept := map[Set]int{}
	for _, f := range files(dir) {
		kept[f.set]++
	}
	if kept[Own] != 91 || kept[Calls] != 3 {
		t.Errorf("kept %v days", kept)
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
