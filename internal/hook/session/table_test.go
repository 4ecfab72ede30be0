package session

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// crowd saves sessions that ended one after another, a minute apart, up to a day ago.
func crowd(t *testing.T, dir store.Dir, n int, now time.Time) {
	for i := range n {
		at := now.Add(-Silence - time.Duration(n-i)*time.Minute)
		r := &Record{Session: steer.Session{ID: fmt.Sprint("old", i), Started: at.UnixMilli(), Ended: at.UnixMilli()}, Progress: Progress{Harness: "claude", Seen: at.UnixMilli()}}
		must(t, r.Save(dir))
		must(t, os.Chtimes(dir.Path(store.Sessions, fileName(r.ID)), at, at))
	}
}

func TestATableThatFollowsItsFolderIsNeverBehindANewOne(t *testing.T) {
	dir, now, random := store.Dir(t.TempDir()), time.Now(), rand.New(rand.NewPCG(1, 2))
	crowd(t, dir, watchFrom+40, now)
	table, folder := NewTable(dir), dir.Path(store.Sessions)
	for step := range 60 {
		id := fmt.Sprint("old", random.IntN(30))
		path := dir.Path(store.Sessions, fileName(id))
		switch random.IntN(6) {
		case 0:
			must(t, store.Remove(path))
		case 1:
			must(t, os.WriteFile(path, []byte("{"), 0o600))
		case 2: // A backup is put back.
			must(t, os.Rename(folder, fmt.Sprint(folder, step)))
			must(t, os.CopyFS(folder, os.DirFS(fmt.Sprint(folder, step))))
		default:
			r := &Record{Session: steer.Session{ID: id, Started: random.Int64N(5)}, Progress: Progress{Harness: "codex", Seen: int64(step)}}
			must(t, r.Save(dir))
		}
		fresh := NewTable(dir)
		want, err := fresh.Read(nil)
		must(t, err)
		got, err := table.Read(nil)
		if must(t, err); !reflect.DeepEqual(got, want) || !slices.Equal(table.Damaged, fresh.Damaged) {
			t.Fatalf("at step %d it has %d records and %d damaged, want %d and %d", step, len(got), len(table.Damaged), len(want), len(fresh.Damaged))
		}
	}
}

func TestPastTheLimitTheOldestEndedSessionsGoAndNoLiveOne(t *testing.T) {
	dir, now := store.Dir(t.TempDir()), time.Now()
	crowd(t, dir, 30, now)
	start(t, dir, "live", "", now)
	long := now.Add(-3 * Silence)
	must(t, os.Chtimes(dir.Path(store.Sessions, fileName("live")), long, long))
	must(t, expireOver(t.Context(), dir, now, 20))
	for id, stays := range map[string]bool{"live": true, "old0": false, "old9": false, "old10": true, "old29": true} {
		if r, _ := Read(dir, id); (r != nil) != stays {
			t.Errorf("%s stays: %v, want %v", id, r != nil, stays)
		}
	}
}
