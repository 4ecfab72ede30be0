package steer_test

import (
	"strings"
	"testing"

	"meshd/steer"
)

// Instants here are milliseconds, and the line arrives at 100.
type run struct {
	id, lane              string
	started, shown, ended int64
	private               bool
}

func TestAudience(t *testing.T) {
	toLane := func(lane string) steer.Order { return steer.Order{Kind: steer.Tell, To: steer.Address{Lane: lane}} }
	toA := steer.Order{Kind: steer.Veto, To: steer.Address{Node: steer.Here, Session: "a"}}
	for name, c := range map[string]struct {
		order steer.Order
		runs  []run
		want  string
	}{
		"a lane takes in those under it, by whole segments": {toLane("R/review"), []run{
			{id: "a", lane: "R/review"}, {id: "b", lane: "r/REVIEW/2"},
			{id: "c", lane: "R/reviewer"}, {id: "d", lane: "R"}, {id: "e", lane: "R2/review"}, {id: "f"},
		}, "a b"},
		"a lane's line waits for a session": {toLane("R"), []run{
			{id: "a", lane: "R/x", started: 1, ended: 2}, {id: "b", lane: "R/y", started: 1e7},
		}, "b"},
		"arms get it until the first that was shown it ends": {toLane("R"), []run{
			{id: "a", lane: "R/1", started: 110, shown: 110, ended: 150},
			{id: "b", lane: "R/2", started: 120, shown: 120, ended: 130},
			{id: "c", lane: "R/3", started: 140},
			{id: "retry", lane: "R/1", started: 150},
		}, "a b c"},
		"an arm that ends unshown is replaced in exactly its lane": {toLane("R"), []run{
			{id: "a", lane: "R/1", started: 1, shown: 110, ended: 120}, {id: "b", lane: "R/2", started: 2, ended: 130},
			{id: "under", lane: "R/2/x", started: 140}, {id: "c", lane: "R/2", started: 150},
		}, "a b c"},
		"an arm that dies silently is replaced": {toLane("R"), []run{
			{id: "a", lane: "R/1", started: 1, shown: 110, ended: 120}, {id: "b", lane: "R/2", started: 2}, {id: "c", lane: "R/2", started: 150},
		}, "a b c"},
		"an arm that dies silently is replaced only once": {toLane("R"), []run{
			{id: "a", lane: "R/1", started: 1, shown: 110, ended: 120}, {id: "b", lane: "R/2", started: 2},
			{id: "c", lane: "R/2", started: 150, shown: 150, ended: 160}, {id: "retry", lane: "R/2", started: 170},
		}, "a b c"},
		"an arm that turns out to be alive needs no replacement": {toLane("R"), []run{
			{id: "a", lane: "R/1", started: 1, shown: 110, ended: 120}, {id: "b", lane: "R/2", started: 2, shown: 160},
			{id: "c", lane: "R/2", started: 150},
		}, "a b"},
		"with also-new a retry gets it too": {steer.Order{Kind: steer.Tell, To: steer.Address{Lane: "R"}, AlsoNew: true}, []run{
			{id: "a", lane: "R", started: 1, shown: 110, ended: 120}, {id: "retry", lane: "R", started: 130},
		}, "a retry"},
		"a session's line stays with it while it has reported no end": {toA, []run{
			{id: "a", lane: "R", started: 1}, {id: "b", lane: "R", started: 110},
		}, "a"},
		"a session's line goes to the next to start after its end": {toA, []run{
			{id: "a", lane: "R/1", started: 1, ended: 120}, {id: "early", lane: "R/1", started: 110}, {id: "beside", lane: "R/2", started: 130},
			{id: "b", lane: "R/1", started: 140, shown: 140}, {id: "c", lane: "R/1", started: 150},
		}, "a b"},
		"a session's line that was shown goes no further": {toA, []run{
			{id: "a", lane: "R", started: 1, shown: 110, ended: 120}, {id: "b", lane: "R", started: 130},
		}, "a"},
		"with no lane there is no heir": {toA, []run{{id: "a", started: 1, ended: 120}, {id: "b", started: 130}}, "a"},
		"a line to all is for those that were there": {steer.Order{Kind: steer.Tell}, []run{
			{id: "gone", started: 1, ended: 2}, {id: "a", lane: "R", started: 3, ended: 110}, {id: "later", lane: "R", started: 120},
		}, "a"},
		"a resume is no news to a lane's later sessions": {steer.Order{Kind: steer.Resume, To: steer.Address{Lane: "R"}}, []run{
			{id: "a", lane: "R", started: 1, ended: 110}, {id: "later", lane: "R", started: 120},
		}, "a"},
		"a private session neither gets nor inherits a teammate's line": {toA, []run{
			{id: "a", lane: "R", started: 1, ended: 110}, {id: "mine", lane: "R", started: 120, private: true}, {id: "b", lane: "R", started: 130},
		}, "a b"},
	} {
		t.Run(name, func(t *testing.T) {
			m := &steer.Message{ID: "line", Order: c.order, MS: 100, Arrived: 100, Role: steer.Admin}
			var sessions []*steer.Session
			for _, r := range c.runs {
				s := &steer.Session{ID: r.id, Lane: r.lane, Started: r.started, Ended: r.ended, Private: r.private}
				if r.shown != 0 {
					s.Shown = map[string]steer.Showing{m.ID: {At: r.shown, Ended: r.ended}}
				}
				sessions = append([]*steer.Session{s}, sessions...) // Their order must not matter.
			}
			var got []string
			for _, s := range steer.Audience(m, sessions) {
				got = append(got, s.ID)
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestPauseToALaneCoversItsLaterSessions(t *testing.T) {
	pause := sent("p", 0, steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "R"}})
	for lane, want := range map[string]bool{"R/review": true, "R2": false, "": false} {
		if got := pause.Covers(&steer.Session{Lane: lane, Started: noon + 1e7}); got != want {
			t.Errorf("lane %q: covered is %v", lane, got)
		}
	}
}
