package peers

import (
	"slices"
	"testing"
	"time"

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
