package status

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/steer"
)

func localOf(sessions ...*session.Record) *Local {
	return &Local{Now: time.UnixMilli(10_000), Sessions: sessions}
}

func TestMembersSeeThisMuchOfASessionAndNothingOfAPrivateOne(t *testing.T) {
	s := localOf(
		&session.Record{
			Session:  steer.Session{ID: "s", Lane: "R/review", Started: 1},
			Progress: session.Progress{Harness: "claude", Cwd: "/home/ben/clients/shop\x1b", Seen: 2, Working: true, LastShown: "line"},
		},
		&session.Record{Session: steer.Session{ID: "mine", Private: true}, Progress: session.Progress{Seen: 3}},
	).Presence()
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
	if got := localOf(sessions...).Presence().Sessions; len(got) != 1+maxUnlisted || got[0].ID != "live" {
		t.Errorf("%d sessions, of which the first is %+v", len(got), got[0])
	}
}
