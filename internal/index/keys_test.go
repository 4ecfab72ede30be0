package index

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/internal/store"
	"meshd/steer"
)

// manyTells returns enough of them for the keys to be used, to every sort of address.
func manyTells(random *rand.Rand) (list []*steer.Message) {
	places := []steer.Address{{}, {}, {}, {Repo: "acme/shop"}, {Lane: "Run/a"}, {Lane: "other"}, {Node: steer.Here, Session: "s1"}, {Node: steer.Here, Session: "s2"}}
	for i := range 120 {
		order := steer.Order{Kind: steer.Tell, Text: strings.Repeat("x", 600), To: places[random.IntN(len(places))], AlsoNew: random.IntN(20) == 0}
		list = append(list, &steer.Message{ID: fmt.Sprint(i), Order: order, Role: steer.Member, MS: int64(i + 1), Arrived: int64(i + 1)})
	}
	return list
}

// wantAllThatIsDue returns the number of tells that the session has to read.
func wantAllThatIsDue(t *testing.T, dir store.Dir, s *steer.Session) int {
	t.Helper()
	all, end, err := ReadTells(dir, Cursor{})
	must(t, err)
	some, cursor, err := TellsFor(dir, Cursor{}, s)
	must(t, err)
	if cursor != end {
		t.Fatalf("the cursor is %v, want %v", cursor, end)
	}
	ended := &steer.Session{ID: "s2", Lane: s.Lane, Ended: 1}
	for _, m := range all {
		due := slices.Contains(steer.Audience(&m.Message, []*steer.Session{ended, s}), s)
		if due && !slices.ContainsFunc(some, func(got *Tell) bool { return got.ID == m.ID }) {
			t.Fatalf("%+v is not given %s, to %s", s, m.ID, m.To)
		}
	}
	return len(some)
}

func TestTheKeysLeaveOutNothingThatIsDue(t *testing.T) {
	dir, random := store.Dir(t.TempDir()), rand.New(rand.NewPCG(1, 2))
	for range 30 {
		list := manyTells(random)
		must(t, SaveTells(dir, list[:60]))
		must(t, AppendTells(dir, list[60:]))
		s := &steer.Session{ID: "s1", Repo: "acme/shop", Started: 1 + random.Int64N(130), Launched: random.Int64N(60), Lane: []string{"", "rUN/a/b"}[random.IntN(2)]}
		if random.IntN(2) == 0 {
			s.ID, s.Follows = "s3", []string{"s1"}
		}
		wantAllThatIsDue(t, dir, s)
		if n := wantAllThatIsDue(t, dir, &steer.Session{ID: "new", Started: 200}); n > 20 {
			t.Fatalf("a new session reads %d of %d tells", n, len(list))
		}
	}
}

func TestAWriterKilledBeforeOrAmidTheKeysHidesNoTell(t *testing.T) {
	dir, list := store.Dir(t.TempDir()), manyTells(rand.New(rand.NewPCG(3, 4)))
	path, s := dir.Path(store.TellKeys), &steer.Session{ID: "s1", Lane: "run", Started: 100}
	must(t, SaveTells(dir, list[1:]))
	stale, _ := store.Read(path)
	must(t, SaveTells(dir, list[:110]))
	whole, _ := store.Read(path)
	left := [][]byte{stale, make([]byte, len(whole))}
	for cut := 0; cut < len(whole); cut += 61 {
		left = append(left, whole[:cut])
	}
	for _, keys := range left {
		must(t, SaveTells(dir, list[:110]))
		must(t, os.WriteFile(path, keys, 0o600))
		wantAllThatIsDue(t, dir, s)
		must(t, AppendTells(dir, list[110:]))
		wantAllThatIsDue(t, dir, s)
		must(t, SaveTells(dir, list))
		if size := store.StampOf(path).Size; size != int64(len(list)*keySize) {
			t.Fatalf("the next writer leaves %d bytes of keys", size)
		}
	}
}

func FuzzKeys(f *testing.F) {
	dir := store.Dir(f.TempDir())
	must(f, SaveTells(dir, manyTells(rand.New(rand.NewPCG(5, 6)))))
	whole, _ := store.Read(dir.Path(store.TellKeys))
	f.Add(uint16(0), []byte{1})
	f.Add(uint16(40), whole[:keySize])
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		keys := slices.Clone(whole)
		copy(keys[int(at)%len(keys):], damage)
		must(t, os.WriteFile(dir.Path(store.TellKeys), keys, 0o600))
		wantAllThatIsDue(t, dir, &steer.Session{ID: "s1", Lane: "run", Started: 60})
	})
}
