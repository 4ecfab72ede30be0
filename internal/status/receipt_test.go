package status_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/steer"
)

// story builds a machine's plain values, on a clock that moves only when told to.
type story struct {
	t        *testing.T
	now      time.Time
	sessions []*session.Record
	enforced []*steer.Message
}

func newStory(t *testing.T) *story { return &story{t: t, now: time.Now()} }

func (m *story) tick() int64 { m.now = m.now.Add(time.Second); return m.now.UnixMilli() }

func (m *story) start(id, lane string) *session.Record {
	r := &session.Record{Session: steer.Session{ID: id, Lane: lane, Started: m.tick()}, Progress: session.Progress{Harness: "claude", Seen: m.tick()}}
	m.sessions = append(m.sessions, r)
	return r
}

func (m *story) send(o steer.Order) *line.Held {
	ms := m.tick()
	message := steer.Message{ID: fmt.Sprint(ms), Order: o, MS: ms, Arrived: ms, Role: steer.Local}
	h := &line.Held{Line: line.Line{Message: message}, Verdict: admission.Verdict{State: admission.Confirmed, Role: steer.Local}, ForThisMachine: true}
	if o.Kind.Steers() {
		message.To.Node = ""
		m.enforced = append(m.enforced, &message)
	}
	return h
}

// want checks each session's id and state, and returns the receipt.
func (m *story) want(h *line.Held, sessions ...string) status.Receipt {
	m.t.Helper()
	local := &status.Local{Now: m.now, Sessions: m.sessions, Enforced: m.enforced}
	if len(m.sessions) > 0 {
		local.Harnesses = []string{"claude"}
	}
	r := local.Receipt(h)
	var got []string
	for _, s := range r.Sessions {
		got = append(got, s.ID+" "+s.State)
	}
	if !slices.Equal(got, sessions) {
		m.t.Fatalf("got %q, want %q", got, sessions)
	}
	return r
}

func TestReceiptWarnsUntilAHookHasRun(t *testing.T) {
	m := newStory(t)
	pause := m.send(steer.Order{Kind: steer.Pause})
	if r := m.want(pause); !r.NoHook || r.State != admission.Confirmed || r.Reached {
		t.Errorf("got %+v", r)
	}
	m.start("later", "")
	if m.want(pause).NoHook {
		t.Error("it still warns")
	}
}

func TestALaterSessionThatAnotherPauseHoldsIsInDoubtWithoutItsHook(t *testing.T) {
	m := newStory(t)
	first := m.send(steer.Order{Kind: steer.Pause})
	m.start("later", "")
	m.send(steer.Order{Kind: steer.Pause})
	local := &status.Local{Now: m.now, Sessions: m.sessions, Enforced: m.enforced}
	local.HookGone = []string{"later"}
	if r := local.Receipt(first); r.HookGone != 1 || r.Free != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestLineThatDoesNotCountHasAReasonAndNoSessions(t *testing.T) {
	m := newStory(t)
	m.start("s", "")
	pause := *m.send(steer.Order{Kind: steer.Pause})
	for _, state := range []admission.State{admission.Refused, admission.Deferred} {
		h := pause
		h.Verdict.State, h.Verdict.Reason = state, "why"
		if r := m.want(&h); r.State != state || r.Reason != "why" || r.Settled != (state == admission.Refused) {
			t.Errorf("got %+v", r)
		}
	}
	pause.Evicted = true
	if r := m.want(&pause); r.State != admission.Refused || !strings.Contains(r.Reason, "newer steers") {
		t.Errorf("got %+v", r)
	}
}

func TestPauseHasAStateForEachSession(t *testing.T) {
	m := newStory(t)
	m.start("gone", "").Ended = m.tick()
	m.start("a", "")
	b, c := m.start("b", ""), m.start("c", "")
	b.Working, c.Working = true, true
	pause := m.send(steer.Order{Kind: steer.Pause, ForMS: time.Hour.Milliseconds()})
	m.start("later", "")
	c.Blocked = pause.ID
	m.want(pause, "a idle", "b working", "c blocked")

	m.send(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Session: "c"}})
	m.want(pause, "a idle", "b working", "c overridden")

	// That it was refused before the resume does not show that it has stopped now.
	again := m.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here, Session: "c"}})
	m.want(again, "c working")

	m.now = m.now.Add(time.Hour)
	if !m.want(pause).Settled {
		t.Error("an expired pause is not settled")
	}
}

func TestTellHasAStateForEachSession(t *testing.T) {
	m := newStory(t)
	a, b := m.start("a", ""), m.start("b", "")
	m.start("c", "")
	tell := m.send(steer.Order{Kind: steer.Tell, Text: "hi", ForMS: time.Hour.Milliseconds()})
	if m.want(tell, "a due", "b due", "c due").Reached {
		t.Error("reached before any showing")
	}
	a.Shown, b.Ended = map[string]steer.Showing{tell.ID: {At: m.tick()}}, m.tick()
	if r := m.want(tell, "a shown", "b dropped", "c due"); !r.Reached || r.Settled {
		t.Errorf("got %+v", r)
	}
	m.now = m.now.Add(time.Hour)
	m.want(tell, "a shown", "b dropped", "c dropped")
}

func TestLineToASessionThatEndsIsDroppedOnlyWithoutALane(t *testing.T) {
	for lane, want := range map[string][]string{"": {"a dropped"}, "R": {"b due"}} {
		m := newStory(t)
		a := m.start("a", lane)
		tell := m.send(steer.Order{Kind: steer.Tell, Text: "hi", To: steer.Address{Node: steer.Here, Session: "a"}})
		a.Ended = m.tick()
		m.start("b", lane)
		m.want(tell, want...)
	}
}

func TestResumeSaysWhichSessionsNeedAPrompt(t *testing.T) {
	m := newStory(t)
	stopped, busy := m.start("stopped", ""), m.start("busy", "")
	m.start("idle", "")
	stopped.Interrupted, busy.Interrupted, busy.Working = true, true, true
	resume := m.send(steer.Order{Kind: steer.Resume})
	for _, s := range m.want(resume, "stopped due", "busy due").Sessions {
		if s.NeedsPrompt != (s.ID == "stopped") {
			t.Errorf("got %+v", s)
		}
	}
}

func TestTeammatesReceiptLeavesOutPrivateSessions(t *testing.T) {
	for _, kind := range []steer.Kind{steer.Pause, steer.Resume, steer.Veto, steer.Tell} {
		m := newStory(t)
		m.start("mine", "").Private = true
		h := *m.send(steer.Order{Kind: kind, Text: "hi"})
		h.Role = steer.Admin
		if m.want(&h).Reached {
			t.Errorf("the %s reached a private session", kind)
		}
	}
}

func TestAFullReceiptKeepsTheLiveSessionAndCountsTheRest(t *testing.T) {
	m := newStory(t)
	for i := range status.MaxSessions + 10 {
		m.start(fmt.Sprint(i), "")
	}
	m.start("live", "").Working = true
	pause := m.send(steer.Order{Kind: steer.Pause})
	r := (&status.Local{Now: m.now, Sessions: m.sessions, Enforced: m.enforced}).Receipt(pause)
	if len(r.Sessions) != status.MaxSessions || r.Sessions[0].ID != "live" || r.Omitted != 11 {
		t.Errorf("%d sessions, the first %v, and %d left out", len(r.Sessions), r.Sessions[0], r.Omitted)
	}
}
