package steer_test

import (
	"slices"
	"testing"
	"time"

	"meshd/steer"
)

const noon = int64(1_800_000_000_000)

func at(offset time.Duration) time.Time { return time.UnixMilli(noon).Add(offset) }

// sent returns an admitted line that was sent, and came, so long after noon.
func sent(id string, offset time.Duration, o steer.Order) *steer.Message {
	ms := at(offset).UnixMilli()
	return &steer.Message{ID: id, Order: o, MS: ms, Arrived: ms, Role: steer.Admin}
}

func TestWhichPauseHolds(t *testing.T) {
	pause, resume := steer.Order{Kind: steer.Pause}, steer.Order{Kind: steer.Resume}
	with := func(o steer.Order, change func(*steer.Order)) steer.Order { change(&o); return o }
	lane := func(o steer.Order, lane string) steer.Order { o.To.Lane = lane; return o }
	late := sent("p", 0, pause)
	late.Arrived = at(time.Hour).UnixMilli()
	own := sent("p", 0, pause)
	own.Role = steer.Local
	ahead, answer := sent("p", time.Hour, pause), sent("r", 0, resume)
	answer.Ends, answer.Outlast = []string{"p"}, ahead.MS+1

	old, fresh := steer.Session{ID: "s", Started: noon - 1}, steer.Session{ID: "s", Started: noon + 1}
	for _, c := range []struct {
		name    string
		lines   []*steer.Message
		session steer.Session
		now     time.Duration
		want    string
	}{
		{"a pause holds", []*steer.Message{sent("p", 0, pause)}, old, 0, "p"},
		{"a later resume ends it", []*steer.Message{sent("p", 0, pause), sent("a", time.Second, resume)}, old, time.Minute, ""},
		{"an earlier resume does not", []*steer.Message{sent("p", time.Second, pause), sent("z", 0, resume)}, old, time.Minute, "p"},
		{"the id breaks a tie", []*steer.Message{sent("b", 0, pause), sent("a", 0, resume)}, old, 0, "b"},
		{"a veto is no pause", []*steer.Message{sent("p", 0, pause), sent("v", time.Second, steer.Order{Kind: steer.Veto})}, old, time.Minute, "p"},
		{"a new session is not covered", []*steer.Message{sent("p", 0, pause)}, fresh, time.Minute, ""},
		{"unless that was asked", []*steer.Message{sent("p", 0, with(pause, func(o *steer.Order) { o.AlsoNew = true }))}, fresh, time.Minute, "p"},
		{"a resume covers a new session", []*steer.Message{sent("p", 0, with(pause, func(o *steer.Order) { o.AlsoNew = true })), sent("r", 0, resume)}, fresh, time.Minute, ""},
		{"a late pause covers up to the skew", []*steer.Message{late}, steer.Session{Started: at(steer.Skew).UnixMilli()}, time.Hour, "p"},
		{"and no further", []*steer.Message{late}, steer.Session{Started: at(steer.Skew).UnixMilli() + 1}, time.Hour, ""},
		{"it holds to its last millisecond", []*steer.Message{sent("p", 0, pause)}, old, steer.TTL - time.Millisecond, "p"},
		{"and expires", []*steer.Message{sent("p", 0, pause)}, old, steer.TTL, ""},
		{"a short pause uncovers a long one", []*steer.Message{sent("p", 0, pause), sent("q", time.Second, with(pause, func(o *steer.Order) { o.ForMS = 1000 }))}, old, time.Minute, "p"},
		{"a lane's pause covers later sessions under it", []*steer.Message{sent("p", 0, lane(pause, "OPS-1"))}, steer.Session{Lane: "ops-1/review", Started: noon + 1}, time.Minute, "p"},
		{"by whole segments", []*steer.Message{sent("p", 0, lane(pause, "OPS-1"))}, steer.Session{Lane: "OPS-15"}, 0, ""},
		{"and not above it", []*steer.Message{sent("p", 0, lane(pause, "OPS-1/review"))}, steer.Session{Lane: "OPS-1"}, 0, ""},
		{"a resume elsewhere ends nothing", []*steer.Message{sent("p", 0, pause), sent("r", time.Second, lane(resume, "x"))}, old, time.Minute, "p"},
		{"a private session ignores others", []*steer.Message{sent("p", 0, pause)}, steer.Session{Private: true}, 0, ""},
		{"and their resumes", []*steer.Message{own, sent("r", time.Second, resume)}, steer.Session{Private: true}, time.Minute, "p"},
		{"a resume ends a pause from the future by id", []*steer.Message{ahead, answer}, old, 2 * time.Hour, ""},
		{"for as long as that pause lasts", []*steer.Message{ahead, answer}, old, steer.TTL + time.Minute, ""},
	} {
		for range 2 {
			got := ""
			if m := steer.Holding(c.lines, &c.session, at(c.now)); m != nil {
				got = m.ID
			}
			if got != c.want {
				t.Errorf("%s: held by %q, want %q", c.name, got, c.want)
			}
			slices.Reverse(c.lines)
		}
	}
}

func TestResumeFromASlowClockBeatsThePause(t *testing.T) {
	near := sent("near", 50*time.Second, steer.Order{Kind: steer.Pause})
	deferred := sent("far", time.Hour, steer.Order{Kind: steer.Pause})
	deferred.Role = ""
	resume := steer.Message{Order: steer.Order{Kind: steer.Resume}}
	resume.Date([]*steer.Message{near, deferred}, at(0))
	if resume.MS != near.MS+1 || !slices.Equal(resume.Ends, []string{"far"}) || resume.Kept() <= deferred.MS {
		t.Errorf("resume = %+v", resume)
	}
}

func TestAroundAStop(t *testing.T) {
	for _, c := range []struct {
		paused, due, blocked bool
		want                 steer.AtStop
	}{
		{true, true, false, steer.LetStop},
		{true, false, false, steer.LetStop},
		{false, true, false, steer.Deliver},
		{false, true, true, steer.RunInner},
		{false, false, false, steer.RunInner},
	} {
		if got := steer.Around(c.paused, c.due, c.blocked); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
