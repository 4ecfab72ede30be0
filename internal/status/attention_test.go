package status

import (
	"slices"
	"testing"
	"time"

	"meshd/internal/agents"
	"meshd/internal/session"
	"meshd/steer"
)

func TestAnApprovalEndsWhenItsCommandStartsAndARequestComesFirst(t *testing.T) {
	r := &session.Record{Session: steer.Session{ID: "s"}, Dialogs: []session.Dialog{{Needs: "approval", Since: 5000, Runs: true}}}
	l := localOf(r)
	for began, want := range map[int64]string{4000: "approval", 6000: ""} {
		l.Activity = map[string]agents.Activity{"s": {Running: []agents.Command{{Program: "make", Since: Instant(began)}}}}
		if got := l.Need(r).What; got != want {
			t.Errorf("with a command since %d it needs %q", began, got)
		}
	}
	l.Asking = map[string]int64{"s": 7000}
	if got := l.Presence().Sessions[0]; got.Needs != "request" || got.NeedsSince != 7000 {
		t.Errorf("got %+v", got)
	}
}

func TestANeedIsNewsAndANewCountOfTokensCanWait(t *testing.T) {
	of := func(s Signals) Presence { return Presence{Sessions: []Announced{{Signals: s}}} }
	old := of(Signals{Tokens: new(int64(1))})
	for _, c := range []struct {
		now        Signals
		news, life bool
	}{
		{Signals{Tokens: new(int64(1))}, false, false},
		{Signals{Tokens: new(int64(2))}, false, true},
		{Signals{Tokens: new(int64(1)), Needs: "error", NeedsSince: 1}, true, false},
	} {
		if news, life := of(c.now).Differs(old); news != c.news || life != c.life {
			t.Errorf("%+v: news %v, life %v", c.now, news, life)
		}
	}
}

func TestAnotherMachinesSignalsAreKeptOnlyIfTheyMakeSense(t *testing.T) {
	for _, bad := range []Signals{{Needs: "\x1b[2J", NeedsSince: 1}, {Needs: "approval", NeedsSince: -1}, {Tokens: new(int64(-1))}, {Tokens: new(int64(1 << 62))}} {
		if got := (Presence{Sessions: []Announced{{Signals: bad}}}).Cleaned().Sessions[0].Signals; got != (Signals{}) {
			t.Errorf("%+v became %+v", bad, got)
		}
	}
}

func TestTheLongestWaitComesFirstThenLimitsThenRepeats(t *testing.T) {
	sessions := []Session{
		{ID: "tried again", Repeats: 2}, {ID: "busy", Calls: 50}, {ID: "looping", Repeats: 9}, {ID: "held", Limit: "runaway"},
		{ID: "new", Needs: "error", NeedsSince: new(time.Unix(9, 0))}, {ID: "old", Needs: "question", NeedsSince: new(time.Unix(1, 0))},
	}
	slices.SortFunc(sessions, Busier)
	for i, id := range []string{"old", "new", "held", "looping", "busy", "tried again"} {
		if s := sessions[i]; s.ID != id || s.WantsAttention() != (i < 4) {
			t.Errorf("%d is %+v, want %s", i, s, id)
		}
	}
}
