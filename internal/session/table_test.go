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

func TestATableThatIsReadAgainAgreesWithANewOne(t *testing.T) {
	dir, now, random := store.Dir(t.TempDir()), time.Now(), rand.New(rand.NewPCG(1, 2))
	crowd(t, dir, 40, now)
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

func TestAResumeEndedAPauseIfOneHeldWithoutIt(t *testing.T) {
	random, ended := rand.New(rand.NewPCG(5, 6)), 0
	r := &Record{Session: steer.Session{ID: "s", Lane: "a", Started: 3}}
	for range 2000 {
		var lines []*steer.Message
		for i := range 6 {
			m := &steer.Message{ID: fmt.Sprint(i), MS: int64(i + 1), Arrived: int64(i + 1), Role: steer.Local}
			m.To = []steer.Address{{}, {Lane: "a"}, {Lane: "b"}, {Session: "s"}}[random.IntN(4)]
			if other := []string{fmt.Sprint(random.IntN(12))}; random.IntN(2) == 0 {
				m.Kind, m.Outranks, m.ForMS = steer.Pause, other, random.Int64N(4)
			} else {
				m.Kind, m.Ends = steer.Resume, other
			}
			lines = append(lines, m)
		}
		for _, resume := range slices.DeleteFunc(slices.Clone(lines), func(m *steer.Message) bool { return m.Kind != steer.Resume }) {
			earlier := slices.DeleteFunc(slices.Clone(lines), func(m *steer.Message) bool {
				return m.Kind == steer.Resume && m.MS >= resume.MS || m.Kind == steer.Pause && !resume.Answers(m)
			})
			want := steer.Holding(earlier, &r.Session, time.UnixMilli(resume.Arrived)) != nil
			if r.WasPausedUntil(resume, lines) != want {
				t.Fatalf("for resume %s it is not %v", resume.ID, want)
			} else if want {
				ended++
			}
		}
	}
	if ended < 500 {
		t.Errorf("only %d resumes ended a pause", ended)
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
