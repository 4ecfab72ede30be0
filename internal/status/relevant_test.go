package status_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"meshd/internal/agents"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

func TestLeavingOutTheEndedSessionsChangesNoReceipt(t *testing.T) {
	random, withSessions := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 300 {
		m := newStory(t)
		var lines []*line.Held
		for range 20 {
			lane := []string{"", "a", "A", "b"}[random.IntN(4)]
			if len(m.sessions) == 0 || random.IntN(4) == 0 {
				m.start(fmt.Sprint("s", len(m.sessions)), lane)
			}
			r := m.sessions[random.IntN(len(m.sessions))]
			switch step := random.IntN(5); {
			case step < 2:
				kind := []steer.Kind{steer.Pause, steer.Resume, steer.Veto, steer.Tell}[random.IntN(4)]
				to := []steer.Address{{}, {Lane: lane}, {Session: r.ID}}[random.IntN(3)]
				lines = append(lines, m.send(steer.Order{Kind: kind, To: to, AlsoNew: random.IntN(4) == 0}))
			case r.Ended != 0:
			case step == 2 && len(lines) > 0:
				r.Shown = map[string]steer.Showing{lines[random.IntN(len(lines))].ShownAs(): {At: m.tick()}}
			default:
				r.Ended = m.tick()
			}
		}
		narrow := status.Local{Now: m.now, Sessions: m.sessions, Enforced: m.enforced}
		// No session is left out that has an entry for its activity, even an empty one.
		whole := narrow
		whole.Activity = map[string]agents.Activity{}
		for _, r := range m.sessions {
			whole.Activity[r.ID] = agents.Activity{}
		}
		for _, h := range lines {
			got, want := narrow.Receipt(h), whole.Receipt(h)
			if !got.Equal(want) {
				t.Fatalf("round %d, %+v:\ngot  %+v\nwant %+v", round, h.Order, got, want)
			}
			withSessions += min(len(want.Sessions), 1)
		}
	}
	if withSessions < 300 {
		t.Errorf("only %d receipts name a session", withSessions)
	}
}
