package admission_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"meshd/admission"
	"meshd/internal/store"
)

func TestARefusalIsLoggedOnceBetweenWriters(t *testing.T) {
	dir := t.TempDir()
	one, other := admission.OpenRefusals(dir), admission.OpenRefusals(dir)
	a, b := admission.Refusal{ID: "a", Reason: "forged"}, admission.Refusal{ID: strings.Repeat("é\xff", 9000), Reason: strings.Repeat("x", 9000)}
	one.Log(a, a)
	other.Log(a, b)
	one.Log(b)
	list, err := one.List()
	if err != nil || len(list) != 2 || list[0] != a || len(list[1].ID) > 64 || len(list[1].Reason) > 300 {
		t.Errorf("logged %.200v (%v)", list, err)
	}
}

func TestTheRefusalLogLosesItsOlderHalfAtTwiceItsSize(t *testing.T) {
	dir := t.TempDir()
	r, largest := admission.OpenRefusals(dir), int64(0)
	for i := range 1500 {
		r.Log(admission.Refusal{ID: fmt.Sprint(i), Reason: strings.Repeat("x", 300)})
		largest = max(largest, store.StampOf(store.Dir(dir).Path(store.Dropped)).Size)
	}
	list, _ := r.List()
	if largest >= 256<<10 || largest < 255<<10 || len(list) < 300 || list[0].ID == "0" || list[len(list)-1].ID != "1499" {
		t.Errorf("it grew to %d bytes, and has %d refusals from %s on", largest, len(list), list[0].ID)
	}
}

func TestARefusalThatCouldNotBeLoggedIsLoggedLater(t *testing.T) {
	dir := t.TempDir()
	r, path := admission.OpenRefusals(dir), store.Dir(dir).Path(store.Dropped)
	if err := os.MkdirAll(path, 0o700); err != nil {
		t.Fatal(err)
	}
	r.Log(admission.Refusal{ID: "a"})
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	r.Log(admission.Refusal{ID: "a"})
	if list, err := r.List(); len(list) != 1 {
		t.Errorf("logged %v (%v)", list, err)
	}
}
