package steer_test

import (
	"slices"
	"testing"
	"time"

	"meshd/steer"
)

func TestForceSaysWhatAResumeLeavesOfAPause(t *testing.T) {
	build := &steer.Session{ID: "b", Lane: "build"}
	docs := &steer.Session{ID: "d", Lane: "docs"}
	session, lane := steer.Address{Node: steer.Here, Session: "b"}, steer.Address{Lane: "build"}
	for name, c := range map[string]struct {
		paused, resumed steer.Address
		want            []*steer.Session
		over, except    bool
	}{
		"a session by its lane":          {paused: session, resumed: lane, over: true},
		"not a session by another lane":  {paused: session, resumed: steer.Address{Lane: "docs"}, want: []*steer.Session{build}},
		"a lane by all":                  {paused: lane, over: true},
		"all in part by a lane":          {resumed: lane, want: []*steer.Session{docs}, except: true},
		"a lane in part by its only one": {paused: lane, resumed: session, except: true},
	} {
		pause := &steer.Message{ID: "p", Order: steer.Order{Kind: steer.Pause, To: c.paused}, MS: 1, Arrived: 1}
		resume := &steer.Message{ID: "r", Order: steer.Order{Kind: steer.Resume, To: c.resumed}, MS: 2, Arrived: 2}
		lines, sessions, now := []*steer.Message{pause, resume}, []*steer.Session{build, docs}, time.UnixMilli(3)
		e := steer.Force(pause, lines, sessions, now)
		if !slices.Equal(e.For, c.want) || e.Resumed != c.over || (len(e.Except) > 0) != c.except {
			t.Errorf("%s: got %+v", name, e)
		}
		for _, s := range sessions {
			if held := steer.Holding(lines, s, now) != nil; held != slices.Contains(e.For, s) {
				t.Errorf("%s: Holding disagrees about %s", name, s.ID)
			}
		}
	}
}
