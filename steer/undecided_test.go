package steer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"meshd/steer"
)

func TestUndecidedLinesHoldTheSameSessionsAsAllLines(t *testing.T) {
	addresses := []steer.Address{{}, {Node: "ana"}, {Node: "ben"}, {Lane: "a"}, {Lane: "a/b"}, {Session: "s"}, {Session: "old"}, {Repo: "acme/shop"}}
	sessions := []*steer.Session{
		{ID: "s", Lane: "a/b"}, {ID: "t", Repo: "acme/shop", Node: "ana"}, {ID: "u", Private: true, Lane: "a"},
		{ID: "v", Follows: []string{"old"}}, {ID: "w", MayFollow: []string{"old"}, Private: true}, {ID: "late", Started: at(5 * time.Second).UnixMilli()},
	}
	random, now := rand.New(rand.NewPCG(1, 2)), at(time.Minute)
	someID := func() []string { return []string{fmt.Sprint(random.IntN(12))} }
	for range 5000 {
		var lines []*steer.Message
		for i := range 1 + random.IntN(12) {
			o := steer.Order{Kind: steer.Resume, To: addresses[random.IntN(len(addresses))]}
			if random.IntN(2) == 0 {
				o.Kind, o.Park, o.Stop = steer.Pause, random.IntN(2) == 0, []steer.Stop{"", steer.Suspend, steer.Kill}[random.IntN(3)]
			}
			m := sent(fmt.Sprint(i), time.Duration(i)*time.Second, o)
			m.Role, m.Lifted = []steer.Role{steer.Local, steer.Admin}[random.IntN(2)], random.IntN(10) == 0
			switch random.IntN(12) {
			case 0:
				m.Ends = someID()
			case 1:
				m.Outranks = someID()
			}
			lines = append(lines, m)
		}
		left := steer.Undecided(lines, now)
		for _, s := range sessions {
			if steer.Holding(left, s, now) != steer.Holding(lines, s, now) || steer.Stopping(left, s, steer.Kill, now) != steer.Stopping(lines, s, steer.Kill, now) {
				t.Fatalf("the answers for session %s differ, given %+v", s.ID, lines)
			}
		}
	}
}

func TestOnlyThePauseAfterTheLastResumeIsUndecided(t *testing.T) {
	var lines []*steer.Message
	for i := range 101 {
		lines = append(lines, sent(fmt.Sprint(i), time.Duration(i)*time.Second, steer.Order{Kind: []steer.Kind{steer.Pause, steer.Resume}[i%2]}))
	}
	if left := steer.Undecided(lines, at(2*time.Minute)); !slices.Equal(left, lines[100:]) {
		t.Errorf("%d lines are left, want the last alone", len(left))
	}
}
