package session

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir store.Dir, id, lane string, seen time.Time) *Record {
	r := &Record{Session: steer.Session{ID: id, Lane: lane}, Progress: Progress{Harness: "claude", Seen: seen.UnixMilli()}}
	must(t, dir.Make())
	unlock, err := Lock(t.Context(), dir, id)
	must(t, err)
	defer unlock()
	must(t, errors.Join(r.Register(dir), r.Show(dir, []string{"line"}, r.Seen), r.Save(dir)))
	return r
}

func files(t *testing.T, root string) (paths []string) {
	must(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, strings.TrimPrefix(path, root))
		}
		return err
	}))
	return paths
}

func TestNoIDOrLaneNamesAFile(t *testing.T) {
	root := t.TempDir()
	dir := store.Dir(root + "/a/b/store")
	odd := []string{"../../../x", "/x", "..", ".", ".hidden", "a\x00b\n", "s", "S", strings.Repeat("x", 5000)}
	for _, text := range odd {
		start(t, dir, text, text, time.Now())
		release, err := Park(dir, text)
		must(t, errors.Join(err, Adopt(dir, text, "root")))
		release()
	}
	tame := regexp.MustCompile(`^/a/b/store/(hook/fired/by-claude|(sessions|hook/[a-z]+)(/[0-9a-f]{32})+(\.park)?)$`)
	for _, path := range files(t, root) {
		if !tame.MatchString(path) {
			t.Errorf("wrote %q", path)
		}
	}
	if records, err := NewTable(dir).Read(nil); len(records) != len(odd) {
		t.Errorf("%d records of %d: %v", len(records), len(odd), err)
	}
}

func TestShowingKeepsTheFirstEndThatFollowedIt(t *testing.T) {
	dir := store.Dir(t.TempDir())
	r := start(t, dir, "s", "", time.UnixMilli(1))
	must(t, errors.Join(r.End(dir, 2), r.End(dir, 3)))
	r.Ended = 0
	must(t, errors.Join(r.Show(dir, []string{"second"}, 4), r.End(dir, 5), r.ReadShown(dir)))
	if want := (map[string]steer.Showing{"line": {At: 1, Ended: 2}, "second": {At: 4, Ended: 5}}); !maps.Equal(r.Shown, want) {
		t.Errorf("got %v, want %v", r.Shown, want)
	}
}

func TestSessionIsKeptForAWeekAndItsShowingsForADay(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	start(t, dir, "s", "R/review", now)
	for _, c := range []struct {
		days, records, showings int
	}{{1, 1, 1}, {6, 1, 0}, {8, 0, 0}} {
		must(t, Expire(t.Context(), dir, now.Add(time.Duration(c.days)*24*time.Hour)))
		records, err := NewTable(dir).Read(nil)
		if err != nil || len(records) != c.records || c.records > 0 && len(records[0].Shown) != c.showings {
			t.Errorf("after %d days: %v, %v", c.days, records, err)
		}
	}
	if left := files(t, string(dir)); len(left) != 1 {
		t.Errorf("left %q, want only the mark that a hook has run", left)
	}
}

func TestDamagedRecordIsNamedHidesNoOtherAndExpires(t *testing.T) {
	for _, damage := range []string{`{"id":"bad`, "null", `{"id":"good"}`} {
		dir := store.Dir(t.TempDir())
		start(t, dir, "good", "", time.Now())
		must(t, os.WriteFile(dir.Path(store.Sessions, fileName("bad")), []byte(damage), 0o600))
		table := NewTable(dir)
		if records, err := table.Read(nil); len(records) != 1 || len(table.Damaged) != 1 {
			t.Errorf("%s: %d records, damaged %q, %v", damage, len(records), table.Damaged, err)
		}
		must(t, Expire(t.Context(), dir, time.Now().Add(remembered+time.Hour)))
		if left := files(t, dir.Path(store.Sessions)); len(left) != 0 {
			t.Errorf("%s: left %q", damage, left)
		}
	}
}

func TestCallCountsAsParkedOnlyWhileItsHookLives(t *testing.T) {
	dir := store.Dir(t.TempDir())
	r := start(t, dir, "s", "", time.Now())
	r.Parked, r.Blocked = true, "pause"
	release, err := Park(dir, r.ID)
	must(t, errors.Join(err, r.Save(dir)))
	table := NewTable(dir)
	for _, want := range []bool{true, false} {
		records, err := table.Read(nil)
		must(t, err)
		if got := records[0]; got.Parked != want || (got.Blocked != "") != want {
			t.Errorf("got %+v, want parked %v", got.Progress, want)
		}
		release()
	}
}
