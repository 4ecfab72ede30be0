package receipt_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/receipt"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a store whose clock moves only when told to, and its sessions.
type machine struct {
	*ledger.Ledger
	t        *testing.T
	now      time.Time
	sessions []*session.Record
}

func newMachine(t *testing.T) *machine {
	m, dir := &machine{t: t, now: time.Now()}, store.Dir(filepath.Join(t.TempDir(), "store"))
	_, err := ledger.Create(t.Context(), dir, "ana")
	must(t, err)
	m.Ledger, err = ledger.Open(t.Context(), dir, ledger.Options{Now: func() time.Time { return m.now }})
	must(t, err)
	return m
}

func (m *machine) tick() int64 { m.now = m.now.Add(time.Second); return m.now.UnixMilli() }

func (m *machine) start(id, lane string) *session.Record {
	r := &session.Record{Session: steer.Session{ID: id, Lane: lane, Started: m.tick()}, Progress: session.Progress{Harness: "claude", Seen: m.tick()}}
	must(m.t, r.Register(m.Dir()))
	m.sessions = append(m.sessions, r)
	return r
}

func (m *machine) send(o steer.Order) *ledger.Held {
	m.tick()
	sent, err := m.Send(m.t.Context(), o)
	must(m.t, err)
	return sent[0]
}

// want checks each session's id and state, and returns the receipt.
func (m *machine) want(h *ledger.Held, sessions ...string) receipt.Receipt {
	m.t.Helper()
	r := receipt.For(h, presence.NewScene(m.Ledger, m.sessions))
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
	m := newMachine(t)
	pause := m.send(steer.Order{Kind: steer.Pause})
	if r := m.want(pause); !r.NoHook || r.State != admission.Confirmed || r.Reached {
		t.Errorf("got %+v", r)
	}
	m.start("later", "")
	if m.want(pause).NoHook {
		t.Error("it still warns")
	}
}

func TestLineThatDoesNotCountHasAReasonAndNoSessions(t *testing.T) {
	m := newMachine(t)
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
	m := newMachine(t)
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
	m := newMachine(t)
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
		m := newMachine(t)
		a := m.start("a", lane)
		tell := m.send(steer.Order{Kind: steer.Tell, Text: "hi", To: steer.Address{Node: steer.Here, Session: "a"}})
		a.Ended = m.tick()
		m.start("b", lane)
		m.want(tell, want...)
	}
}

func TestResumeSaysWhichSessionsNeedAPrompt(t *testing.T) {
	m := newMachine(t)
	stopped, busy := m.start("stopped", ""), m.start("busy", "")
	m.start("idle", "")
	stopped.Interrupted, busy.Interrupted, busy.Working = true, true, true
	resume := m.send(steer.Order{Kind: steer.Resume})
	for _, s := range m.want(resume, "stopped due", "busy due", "idle due").Sessions {
		if s.NeedsPrompt != (s.ID == "stopped") {
			t.Errorf("got %+v", s)
		}
	}
}

func TestTeammatesReceiptLeavesOutPrivateSessions(t *testing.T) {
	for _, kind := range []steer.Kind{steer.Pause, steer.Resume, steer.Veto, steer.Tell} {
		m := newMachine(t)
		m.start("mine", "").Private = true
		h := *m.send(steer.Order{Kind: kind, Text: "hi"})
		h.Role = steer.Admin
		if m.want(&h).Reached {
			t.Errorf("the %s reached a private session", kind)
		}
	}
}

func TestBoxKeepsTheLatestAcrossARestartInBoundedSpace(t *testing.T) {
	dir, ben := store.Dir(t.TempDir()), membership.Key{1}
	box := receipt.OpenBox(dir)
	for i := range 1000 {
		must(t, box.Put(ben, []receipt.Receipt{{ID: fmt.Sprint(i % 2), State: admission.Refused, Reason: fmt.Sprint(i)}}))
	}
	if size := store.StampOf(dir.Path(store.Receipts)).Size; size > 20_000 {
		t.Errorf("two receipts take %d bytes", size)
	}
	if r, _ := receipt.OpenBox(dir).Get("0", ben); r.Reason != "998" {
		t.Errorf("got %+v", r)
	}
	must(t, box.Retain(func(id string) bool { return id == "1" }))
	if box = receipt.OpenBox(dir); len(box.Of("0")) != 0 || box.Of("1")[ben].Reason != "999" {
		t.Errorf("kept %v and %v", box.Of("0"), box.Of("1"))
	}
}

func TestOneMachineCannotFillTheBox(t *testing.T) {
	box, ben, cy := receipt.OpenBox(store.Dir(t.TempDir())), membership.Key{1}, membership.Key{2}
	full := receipt.Receipt{State: admission.Confirmed, Sessions: make([]receipt.Session, presence.MaxSessions)}
	rows := 0
	for i := range 110 {
		full.ID = fmt.Sprint(i)
		must(t, box.Put(ben, []receipt.Receipt{full}))
		rows += len(box.Of(full.ID)[ben].Sessions)
	}
	must(t, box.Put(cy, []receipt.Receipt{full}))
	if others := len(box.Of(full.ID)[cy].Sessions); rows != 50_000 || others != presence.MaxSessions {
		t.Errorf("kept %d rows of the flood and %d of another machine", rows, others)
	}
}
