package presence

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"meshd/internal/hook/session"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

func sceneOf(sessions ...*session.Record) *Scene {
	return &Scene{Now: time.UnixMilli(10_000), Sessions: sessions, standings: map[*session.Record]Standing{}}
}

func TestMembersSeeThisMuchOfASessionAndNothingOfAPrivateOne(t *testing.T) {
	s := sceneOf(
		&session.Record{
			Session:  steer.Session{ID: "s", Lane: "R/review", Started: 1},
			Progress: session.Progress{Harness: "claude", Cwd: "/home/ben/clients/shop\x1b", Seen: 2, Working: true, LastShown: "line"},
		},
		&session.Record{Session: steer.Session{ID: "mine", Private: true}, Progress: session.Progress{Seen: 3}},
	).Snapshot()
	s.Version = "v"
	const want = `{"version":"v","clock":0,"last_hook":2,"sessions":[{"id":"s","harness":"claude","lane":"R/review","project":"shop\\x1b","state":"working","started":1,"seen":2}]}`
	if got, err := json.Marshal(s); string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestEndedSessionsDoNotCrowdOutALiveOne(t *testing.T) {
	sessions := []*session.Record{{Session: steer.Session{ID: "live"}}}
	for i := range 2 * MaxSessions {
		sessions = append(sessions, &session.Record{Session: steer.Session{ID: fmt.Sprint(i), Started: 1, Ended: 2}, Progress: session.Progress{Seen: 2}})
	}
	if got := sceneOf(sessions...).Snapshot().Sessions; len(got) != 1+maxUnlisted || got[0].ID != "live" {
		t.Errorf("%d sessions, of which the first is %+v", len(got), got[0])
	}
}

func TestSavedViewFollowsTheAddressesAndHasNobodyConnected(t *testing.T) {
	dir, now, ben := store.Dir(t.TempDir()), time.Now(), membership.Key{1}
	board := NewBoard(dir)
	board.Connect(ben, true, now)
	board.Post(ben, Snapshot{Sessions: []Session{{ID: "s"}}}, now)
	for _, addrs := range [][]string{{"/ip4/127.0.0.1/tcp/1"}, {"/ip4/127.0.0.1/tcp/2"}} {
		if err := board.Save(dir, View{Addrs: addrs, Peers: board.Peers(now, false)}, now); err != nil {
			t.Fatal(err)
		}
		if v := Load(dir); !slices.Equal(v.Addrs, addrs) || v.Peers[ben].Connected || len(v.Peers[ben].Sessions) != 1 {
			t.Errorf("after saving %v, loaded %+v", addrs, v)
		}
	}
	board.Retain(membership.NewRoster(membership.Key{2}, nil))
	if peers := board.Peers(now, false); len(peers) != 0 {
		t.Errorf("kept those who are no members: %v", peers)
	}
}
