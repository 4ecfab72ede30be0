package index

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

func now() time.Time { return time.UnixMilli(1000) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func someSteers() []*steer.Message {
	return []*steer.Message{
		{ID: "p", MS: 1, Arrived: 2, Role: steer.Local, Order: steer.Order{Kind: steer.Pause, Text: "a\tb\n", AlsoNew: true, Park: true, Unseen: true, ForMS: 5000}},
		{ID: "r", MS: 2, Role: steer.Admin, Ends: []string{"x", "y"}, Outlast: 9, Order: steer.Order{Kind: steer.Resume, To: steer.Address{Lane: "a/b"}}},
		{ID: "v", MS: 3, Role: steer.Steerer, Order: steer.Order{Kind: steer.Veto, Tools: []string{"Bash"}}},
	}
}

func storeWithSteers(t testing.TB) store.Dir {
	dir := store.Dir(t.TempDir())
	must(t, dir.Mark())
	book := admission.NewBook(string(dir))
	for _, m := range someSteers() {
		book.Admit(now(), admission.Admission{Message: *m})
	}
	book.Admit(now(), admission.Admission{Idle: true, Message: steer.Message{ID: "elsewhere", MS: 4, Role: steer.Admin, Order: steer.Order{Kind: steer.Pause}}})
	must(t, SaveSteers(dir, book))
	return dir
}

func wantSteers(t *testing.T, dir store.Dir, indexed bool) {
	t.Helper()
	s, err := OpenSteers(dir, now())
	must(t, err)
	defer s.Close()
	var whole []*steer.Message
	for _, m := range s.All() {
		fetched := s.Fetch(m)
		brief := *m
		brief.Text = fetched.Text
		if whole = append(whole, fetched); !cmp.Equal(&brief, fetched) {
			t.Errorf("the index has %+v for %+v", m, fetched)
		}
	}
	standing := s.Standing(func(*steer.Message) bool { return true })
	if diff := cmp.Diff(someSteers(), whole); diff != "" || s.Indexed != indexed || len(standing) != 1 {
		t.Fatalf("indexed is %v, with %d standing\n%s", s.Indexed, len(standing), diff)
	}
}

func TestTheSteersSurviveAnIndexThatIsCutChangedOrDeleted(t *testing.T) {
	dir := storeWithSteers(t)
	wantSteers(t, dir, true)
	path := dir.Path(store.SteerIndex)
	data, _ := store.Read(path)
	for i := range data {
		must(t, os.WriteFile(path, data[:i], 0o600))
		wantSteers(t, dir, false)
		must(t, os.WriteFile(path, fmt.Appendf(nil, "%s%c%s", data[:i], data[i]^1, data[i+1:]), 0o600))
		wantSteers(t, dir, false)
	}
	must(t, os.Remove(path))
	wantSteers(t, dir, false)
}

func TestAnIndexThatIsBehindItsAdmissionsIsNotBelieved(t *testing.T) {
	dir := storeWithSteers(t)
	must(t, store.Append(dir.Path(store.Admitted), []byte("junk\n")))
	wantSteers(t, dir, false)
	must(t, os.Remove(dir.Path(store.Admitted)))
	if s, err := OpenSteers(dir, now()); err != nil || len(s.All()) > 0 {
		t.Errorf("with no admissions: %v (%v)", s, err)
	}
}

func tells(ids ...string) (list []*steer.Message) {
	for _, id := range ids {
		list = append(list, &steer.Message{ID: id, Order: steer.Order{Kind: steer.Tell, Text: "about\n" + id}})
	}
	return list
}

func wantTells(t *testing.T, dir store.Dir, from Cursor, ids ...string) Cursor {
	t.Helper()
	read, next, err := ReadTells(dir, from)
	must(t, err)
	var got []*steer.Message
	for _, tell := range read {
		got = append(got, tell.Fetch())
	}
	if diff := cmp.Diff(tells(ids...), got); diff != "" {
		t.Fatal(diff)
	}
	return next
}

func TestACursorSkipsOnlyWhatWasRead(t *testing.T) {
	dir := store.Dir(t.TempDir())
	must(t, AppendTells(dir, tells("a")))
	cursor := wantTells(t, dir, Cursor{}, "a")
	must(t, AppendTells(dir, tells("b")))
	must(t, SaveTells(dir, tells("a", "b", "c")))
	cursor = wantTells(t, dir, cursor, "b", "c")
	wantTells(t, dir, cursor)
	must(t, SaveTells(dir, tells("b", "c", "d")))
	wantTells(t, dir, cursor, "b", "c", "d")
}

func TestACursorPastARestoredIndexStartsOver(t *testing.T) {
	dir := store.Dir(t.TempDir())
	must(t, SaveTells(dir, tells("a")))
	backup, _ := store.Read(dir.Path(store.TellIndex))
	must(t, AppendTells(dir, tells("b", "c")))
	cursor := wantTells(t, dir, Cursor{}, "a", "b", "c")
	must(t, store.Replace(dir.Path(store.TellIndex), backup))
	must(t, AppendTells(dir, tells("d")))
	wantTells(t, dir, cursor, "a", "d")
}

func TestPrivateFoldersMatchByWholeSegments(t *testing.T) {
	dir := store.Dir(t.TempDir())
	must(t, SavePrivate(dir, Private{"/home/ana/own", "/srv"}))
	for path, want := range map[string]bool{"/home/ana/own": true, "/srv/a/b": true, "/home/ana/owned": false, "/srv/../etc": false, "": false} {
		if ReadPrivate(dir).Holds(path) != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}

// The index reads only as far as it must, and has to agree with reading all.
func TestTheIndexFindsTheLatestPauseOrResume(t *testing.T) {
	dir := store.Dir(t.TempDir())
	must(t, dir.Mark())
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		book := admission.NewBook(string(dir))
		for i := range 1 + random.IntN(8) {
			m := steer.Message{ID: strconv.Itoa(i), MS: 1 + random.Int64N(5), Role: steer.Admin}
			m.Kind, m.To.Lane = []steer.Kind{steer.Pause, steer.Resume}[random.IntN(2)], []string{"", "a", "b"}[random.IntN(3)]
			if m.ForMS = random.Int64N(3) * 600; m.Kind == steer.Resume && random.IntN(2) == 0 {
				m.Ends, m.Outlast = []string{strconv.Itoa(random.IntN(8))}, 6
			}
			book.Admit(now(), admission.Admission{Message: m})
		}
		must(t, SaveSteers(dir, book))
		s, err := OpenSteers(dir, now())
		must(t, err)
		session := &steer.Session{Lane: "a"}
		if diff := cmp.Diff(steer.Latest(book.Active(now()), session, now()), s.Latest(session, now())); diff != "" || !s.Indexed {
			t.Fatal(diff)
		}
		s.Close()
	}
}

// FuzzSteers seals each record rightly, so that it gets past the checksums.
func FuzzSteers(f *testing.F) {
	dir := storeWithSteers(f)
	for _, m := range someSteers() {
		f.Add(string(appendPlaced(nil, m, 0, 100)))
	}
	f.Add("pause\tp\tlocal\t\t\t\t1\t2\t0\t0\t\t0\t9000000000000000000\t")
	f.Fuzz(func(t *testing.T, record string) {
		body := seal([]byte(record), 0)
		header := fmt.Appendf(nil, "%s\t%d\t%s", version(store.StampOf(dir.Path(store.Admitted))), len(body), strings.Repeat("0\t", int(sections)))
		must(t, os.WriteFile(dir.Path(store.SteerIndex), append(seal(header, 0), body...), 0o600))
		s, err := OpenSteers(dir, now())
		must(t, err)
		defer s.Close()
		if !s.Indexed {
			t.Fatal("the header is refused, so the record is never read")
		}
		for _, m := range s.All() {
			if s.Fetch(m).ID != m.ID {
				t.Errorf("fetched another line for %q", m.ID)
			}
		}
		if !s.Indexed {
			wantSteers(t, dir, false)
		}
	})
}

func FuzzTells(f *testing.F) {
	var body []byte
	for _, m := range tells("a", "b") {
		body = append(body, appendTell(nil, m)...)
	}
	f.Add(string(body), int64(generationSize))
	f.Add(string(body[:40]), int64(-1))
	dir := store.Dir(f.TempDir())
	f.Fuzz(func(t *testing.T, body string, offset int64) {
		const generation = "0123456789abcdef"
		must(t, store.ReplaceDerived(dir.Path(store.TellIndex), []byte(generation+"\n"+body)))
		read, cursor, err := ReadTells(dir, Cursor{generation, offset})
		must(t, err)
		for _, tell := range read {
			if m := tell.Fetch(); m != nil && m.ID != tell.ID {
				t.Errorf("fetched another line for %q", tell.ID)
			}
		}
		must(t, AppendTells(dir, tells("new")))
		if read, _, _ = ReadTells(dir, cursor); len(read) == 0 || read[len(read)-1].ID != "new" {
			t.Error("damage hid a later tell")
		}
	})
}

func TestOnlyPathsMakeEverythingElsePrivate(t *testing.T) {
	work, link := t.TempDir(), t.TempDir()+"/link"
	if err := os.Symlink(work, link); err != nil {
		t.Fatal(err)
	}
	private := Private{work + "/secret", Outside + work, Outside + "/srv/acme"}
	for path, want := range map[string]bool{
		work: false, work + "/shop": false, link: false, "/srv/acme/api": false,
		work + "/secret/notes": true, work + "-other": true, "/srv": true, "": true,
	} {
		if got := private.Holds(path); got != want {
			t.Errorf("%q is private: %v, want %v", path, got, want)
		}
	}
}
