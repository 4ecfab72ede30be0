package admission_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

func admitted(id string, age time.Duration) admission.Admission {
	return admission.Admission{Message: steer.Message{ID: id, Order: steer.Order{Kind: steer.Pause}, Role: steer.Admin, MS: noon().Add(-age).UnixMilli()}}
}

// reopened saves a book and reads it again, and checks each place that Save reports.
func reopened(t *testing.T, dir string, b *admission.Book) *admission.Book {
	t.Helper()
	places := map[string][2]int{}
	if err := b.Save(func(a *admission.Admission, offset, size int) { places[a.ID] = [2]int{offset, offset + size} }); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(store.Dir(dir).Path(store.Admitted))
	for id, p := range places {
		var a admission.Admission
		if err := json.Unmarshal(data[p[0]:p[1]], &a); err != nil || a.ID != id {
			t.Fatalf("the place of %q holds %q", id, data[p[0]:p[1]])
		}
	}
	again, err := admission.OpenBook(dir)
	if err != nil || !maps.Equal(again.Roles(), b.Roles()) || bytes.Count(data, []byte("\n")) != len(b.Roles()) {
		t.Fatalf("saved %v, and read %v from %q (%v)", b.Roles(), again.Roles(), data, err)
	}
	return again
}

func TestABookHoldsEachIDOnceAndHasNoFileWhenEmpty(t *testing.T) {
	dir, pause := t.TempDir(), admitted("p", 0)
	b := admission.NewBook(dir)
	if came, went := b.Admit(noon(), pause, pause); came != 1 || went != 0 {
		t.Errorf("%d came and %d went", came, went)
	}
	b = reopened(t, dir, b)
	if came, _ := b.Admit(noon(), pause); came != 0 {
		t.Error("a replay came again")
	}
	if went := b.Retain(func(*admission.Admission) bool { return false }); went != 1 {
		t.Errorf("%d went", went)
	}
	reopened(t, dir, b)
	if _, err := os.Stat(store.Dir(dir).Path(store.Admitted)); err == nil {
		t.Error("an empty book has a file")
	}
}

func TestAnAdmissionIsActiveForADayAndKeptAnHourMore(t *testing.T) {
	idle, short := admitted("idle", 0), admitted("short", time.Hour)
	idle.Idle, short.ForMS = true, time.Hour.Milliseconds()
	b := admission.NewBook(t.TempDir())
	b.Admit(noon(), idle, short, admitted("live", 24*time.Hour-time.Millisecond), admitted("expired", 24*time.Hour),
		admitted("last", 25*time.Hour), admitted("stale", 25*time.Hour+time.Millisecond))
	if active := b.Active(noon()); len(active) != 1 || active[0].ID != "live" {
		t.Errorf("active: %v", active)
	}
	if roles := b.Roles(); len(roles) != 5 || roles["stale"] != "" {
		t.Errorf("kept: %v", roles)
	}
}

func TestABookPushesNothingOut(t *testing.T) {
	b := admission.NewBook(t.TempDir())
	for i := range 2 * admission.Keep {
		if came, went := b.Admit(noon(), admitted(fmt.Sprint(i), 0)); came != 1 || went != 0 {
			t.Fatalf("with %d held, %d came and %d went", i, came, went)
		}
	}
}

func FuzzBook(f *testing.F) {
	f.Add([]byte(`{"id":"a","kind":"resume","to":"lane:x","role":"admin","ms":1,"ends":["b"],"outlast":9}` + "\n"))
	f.Add([]byte(`{"id":"a","role":"member"}` + "\nnull\n{\n" + `{"id":"b","kind":"pause","role":"local","ms":9223372036854775807}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		good, _ := json.Marshal(admitted("good", 0))
		if err := store.ReplaceDerived(store.Dir(dir).Path(store.Admitted), fmt.Appendf(nil, "%s\n%s\n", data, good)); err != nil {
			t.Fatal(err)
		}
		b, err := admission.OpenBook(dir)
		if err != nil || b.Roles()["good"] != steer.Admin {
			t.Fatalf("damage hid a good line (%v)", err)
		}
		for id, role := range b.Roles() {
			if !role.Steers() {
				t.Errorf("%q is admitted as %q", id, role)
			}
		}
		b.Admit(noon())
		reopened(t, dir, b)
	})
}
