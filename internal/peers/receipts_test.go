package peers

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"meshd/admission"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

func TestReceiptsKeepTheLatestAcrossARestartInBoundedSpace(t *testing.T) {
	dir, ben := store.Dir(t.TempDir()), membership.Key{1}
	receipts := OpenReceipts(dir)
	for i := range 1000 {
		must(t, receipts.Put(Signed{Node: ben, Receipt: status.Receipt{ID: fmt.Sprint(i % 2), State: admission.Refused, Reason: fmt.Sprint(i)}}))
	}
	if size := store.StampOf(dir.Path(store.Receipts)).Size; size > 20_000 {
		t.Errorf("two receipts take %d bytes", size)
	}
	if r, _ := OpenReceipts(dir).Get("0", ben); r.Reason != "998" {
		t.Errorf("got %+v", r)
	}
	if saved := SavedReceipts(dir, "0").Of("0"); len(saved) != 1 || saved[ben].Reason != "998" {
		t.Errorf("read %+v", saved)
	}
	must(t, receipts.Retain(func(id string) bool { return id == "1" }, func(membership.Key) bool { return true }))
	if receipts = OpenReceipts(dir); len(receipts.Of("0")) != 0 || receipts.Of("1")[ben].Reason != "999" {
		t.Errorf("kept %v and %v", receipts.Of("0"), receipts.Of("1"))
	}
}

func TestOneMachineCannotFillTheReceipts(t *testing.T) {
	receipts, ben, cy := OpenReceipts(store.Dir(t.TempDir())), membership.Key{1}, membership.Key{2}
	full := status.Receipt{State: admission.Confirmed, Sessions: make([]status.SessionState, status.MaxSessions)}
	rows := 0
	for i := range 110 {
		full.ID = fmt.Sprint(i)
		must(t, receipts.Put(Signed{Node: ben, Receipt: full}))
		rows += len(receipts.Of(full.ID)[ben].Sessions)
	}
	must(t, receipts.Put(Signed{Node: cy, Receipt: full}))
	if others := len(receipts.Of(full.ID)[cy].Sessions); rows != 50_000 || others != status.MaxSessions {
		t.Errorf("kept %d rows of the flood and %d of another machine", rows, others)
	}
}

func retainAll(b *Receipts) error {
	return b.Retain(func(string) bool { return true }, func(membership.Key) bool { return true })
}

func TestReceiptsAreReadBackAsTheyWereSigned(t *testing.T) {
	dir, team, random := store.Dir(t.TempDir()), membership.Key{9}, rand.New(rand.NewPCG(1, 2))
	var keys []ed25519.PrivateKey
	for i := range 3 {
		keys = append(keys, ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32d", i)))
	}
	type place struct {
		id   string
		node membership.Key
	}
	receipts, want := OpenReceipts(dir), map[place]Signed{}
	for step := range 400 {
		var batch []Signed
		for range 1 + random.IntN(3) {
			r := Sign(keys[random.IntN(3)], team, status.Receipt{
				ID: fmt.Sprint(random.IntN(4)), State: admission.Confirmed, Reason: fmt.Sprint(random.IntN(3)), Clock: int64(step + 1), Settled: step%2 == 0,
			})
			batch, want[place{r.ID, r.Node}] = append(batch, r), r
		}
		must(t, receipts.Put(batch...))
		switch random.IntN(100) {
		case 0: // A daemon is killed as it writes.
			must(t, store.AppendRaw(dir.Path(store.Receipts), []byte(`{"sig":"`)))
			receipts = OpenReceipts(dir)
		case 1, 2, 3:
			must(t, retainAll(receipts))
		}
		at := place{fmt.Sprint(random.IntN(4)), membership.KeyOf(keys[random.IntN(3)])}
		last, held := want[at]
		got, ok := receipts.Get(at.id, at.node)
		brief, _ := receipts.Brief(at.id, at.node)
		if ok != held || got.Verify(team) != held || got.Clock != last.Clock || receipts.Of(at.id)[at.node].Clock != last.Clock ||
			brief != (Brief{Clock: last.Clock, Settled: last.Settled, Stale: brief.Stale}) {
			t.Fatalf("step %d: got %+v, in brief %+v, want %+v", step, got.Receipt, brief, last.Receipt)
		}
	}
}

func TestReceiptsThatTheDiskRefusesAreHeldUntilItTakesThem(t *testing.T) {
	dir, ben := store.Dir(t.TempDir()), membership.Key{1}
	receipts := OpenReceipts(dir)
	must(t, os.MkdirAll(dir.Path(store.Receipts), 0o700))
	for _, id := range []string{"a", "b"} {
		if receipts.Put(Signed{Node: ben, Receipt: status.Receipt{ID: id, State: admission.Confirmed}}) == nil || retainAll(receipts) == nil {
			t.Fatal("a folder took the receipts")
		}
	}
	if len(receipts.Of("a")) != 1 || len(receipts.Of("b")) != 1 {
		t.Errorf("holds %v and %v", receipts.Of("a"), receipts.Of("b"))
	}
	must(t, os.Remove(dir.Path(store.Receipts)))
	must(t, retainAll(receipts))
	if len(SavedReceipts(dir, "a").Of("a")) != 1 || len(SavedReceipts(dir, "b").Of("b")) != 1 {
		t.Error("the next round did not write them")
	}
}

func TestReceiptsThatTheFileHasLostAreOwedAgain(t *testing.T) {
	dir, ben := store.Dir(t.TempDir()), membership.Key{1}
	receipts := OpenReceipts(dir)
	must(t, receipts.Put(Signed{Node: ben, Receipt: status.Receipt{ID: "a", State: admission.Confirmed}}))
	must(t, os.Remove(dir.Path(store.Receipts)))
	must(t, receipts.Put(Signed{Node: ben, Receipt: status.Receipt{ID: "b", State: admission.Refused}}))
	if _, answered := receipts.Brief("a", ben); answered || len(receipts.Of("a")) != 0 || receipts.Of("b")[ben].State != admission.Refused {
		t.Errorf("holds %v and %v", receipts.Of("a"), receipts.Of("b"))
	}
}
