package status_test

import (
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/steer"
	"meshd/test/fixture"
)

func TestTheTeamLearnsNothingOfWhatAnOwnerDoesToAPrivateSession(t *testing.T) {
	for name, c := range map[string]struct {
		order          steer.Order
		holds, resumed bool
		sessions       int
	}{
		"a pause of the machine":      {order: steer.Order{Kind: steer.Pause}, holds: true, sessions: 1},
		"of an announced session":     {order: steer.Order{Kind: steer.Pause, To: steer.Address{Session: "open"}}, holds: true, sessions: 1},
		"of a private one":            {order: steer.Order{Kind: steer.Pause, To: steer.Address{Session: "private"}}},
		"of another team's":           {order: steer.Order{Kind: steer.Pause, To: steer.Address{Session: "hidden"}}},
		"of a private one's lane":     {order: steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "hush"}, AlsoNew: true}},
		"a resume of the machine":     {order: steer.Order{Kind: steer.Resume}, resumed: true},
		"a resume of the private one": {order: steer.Order{Kind: steer.Resume, To: steer.Address{Session: "private"}}},
	} {
		m := fixture.New(t, "ana", time.Now)
		now := time.Now().UnixMilli()
		c.order.To.Node = steer.Here
		m.Steer(c.order)
		got := m.Snapshot([]*session.Record{
			{Session: steer.Session{ID: "open", Started: now}, Progress: session.Progress{Seen: now}},
			{Session: steer.Session{ID: "private", Lane: "hush", Started: now, Private: true}, Progress: session.Progress{Seen: now}},
			{Session: steer.Session{ID: "hidden", Started: now}, Progress: session.Progress{Seen: now}, Hidden: true},
		}).Owner()
		if got.Holds(time.Now()) != c.holds || (got.Since > 0) != c.holds || got.Sessions != c.sessions || (got.Resumed > 0) != c.resumed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
