package heard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSavedViewFollowsTheAddressesAndHasNobodyConnected(t *testing.T) {
	dir, now, ben := store.Dir(t.TempDir()), time.Now(), membership.Key{1}
	table := OpenPeers(dir)
	table.Connect(ben, true, now)
	table.Post(ben, status.Presence{Sessions: []status.Announced{{ID: "s"}}}, now)
	for _, addrs := range [][]string{{"/ip4/127.0.0.1/tcp/1"}, {"/ip4/127.0.0.1/tcp/2"}} {
		if err := table.Save(dir, status.Network{Addrs: addrs, Peers: table.All(now, false)}, now); err != nil {
			t.Fatal(err)
		}
		if v := LoadNetwork(dir); !slices.Equal(v.Addrs, addrs) || v.Peers[ben].Connected || len(v.Peers[ben].Sessions) != 1 {
			t.Errorf("after saving %v, loaded %+v", addrs, v)
		}
	}
	table.Retain(membership.NewRoster(membership.Key{2}, nil))
	if peers := table.All(now, false); len(peers) != 0 {
		t.Errorf("kept those who are no members: %v", peers)
	}
}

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
	if saved := SavedReceipts(dir, "0"); len(saved) != 1 || saved[ben].Reason != "998" {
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
