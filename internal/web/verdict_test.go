package web

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

var stopAll = steer.Order{Kind: steer.Pause, Stop: steer.Suspend, Park: true, AlsoNew: true}

// A scene is Ana's view of a line that Ben, who is connected, has confirmed.
type scene struct {
	*status.Snapshot
	ben     membership.Key
	peer    status.Peer
	receipt status.Receipt
	trouble error
}

func newScene(t *testing.T, orders ...steer.Order) scene {
	ana, ben := fixture.New(t, "ana", time.Now), fixture.New(t, "ben", time.Now)
	ana.Found()
	ana.Admit(ben, membership.Steer, 1)
	ana.Steer(orders...)
	s := scene{
		Snapshot: ana.Snapshot(nil), ben: ben.Team().Key(), peer: status.Peer{Connected: true},
		receipt: status.Receipt{Level: status.Level, State: admission.Confirmed, Clock: 1, Stops: steer.Suspend},
	}
	s.Network.Running, s.Harnesses = true, []string{"claude"}
	return s
}

// board returns the board, and Ben's label.
func (s scene) board() (board, string) {
	s.Network.Peers, s.Followed = map[membership.Key]status.Peer{s.ben: s.peer}, map[string]map[membership.Key]status.Receipt{}
	f := focusOf(s.Snapshot)
	for _, id := range f.ids() {
		if s.receipt.State != "" {
			s.Followed[id] = map[membership.Key]status.Receipt{s.ben: s.receipt}
		}
	}
	b := boardOf(s.Snapshot, f, past{}, s.trouble)
	return b, b.Machines[slices.IndexFunc(b.Machines, func(r row) bool { return r.Title == "ben" })].Label
}

func TestOnlyAStopThatIsKnownToHoldIsGreen(t *testing.T) {
	session := func(state status.SessionState) func(*scene) {
		return func(s *scene) { s.receipt.Sessions = []status.SessionState{state} }
	}
	for name, c := range map[string]struct {
		change func(*scene)
		label  string
	}{
		"suspended":        {session(status.SessionState{State: status.Blocked, Suspended: 2}), "Stopped"},
		"through another":  {func(s *scene) { s.peer = status.Peer{Indirect: true} }, "Stopped"},
		"a relay":          {func(s *scene) { s.receipt.NoHook = true }, "Stopped"},
		"slow":             {func(s *scene) { s.receipt.State = "" }, "Waiting"},
		"offline":          {func(s *scene) { s.receipt.State, s.peer.Connected = "", false }, "No answer"},
		"gone since":       {func(s *scene) { s.peer.Connected = false }, "Out of reach"},
		"refused":          {func(s *scene) { s.receipt.State = admission.Refused }, "Refused"},
		"deferred":         {func(s *scene) { s.receipt.State = admission.Deferred }, "Deferred"},
		"unguarded":        {func(s *scene) { s.receipt.Unguarded = 1 }, "Unguarded"},
		"back since":       {func(s *scene) { s.receipt.Stale = true }, "Waiting"},
		"resumed":          {func(s *scene) { s.receipt.Overridden = true }, "Resumed"},
		"one resumed":      {session(status.SessionState{State: status.Overridden}), "Resumed"},
		"running":          {session(status.SessionState{State: status.Working, Running: 1}), "Still running"},
		"under sudo":       {session(status.SessionState{State: status.Blocked, Unreached: []agents.Unreached{{Why: "other-user", Count: 1}}}), "Still running"},
		"failed open":      {func(s *scene) { s.receipt.FailedSince = true }, "In doubt"},
		"accepts no stops": {func(s *scene) { s.receipt.Stops, s.receipt.Sessions = steer.Leave, []status.SessionState{{}} }, "In doubt"},
		"release 2":        {func(s *scene) { s.receipt.Level = 0 }, "In doubt"},
		"twins":            {func(s *scene) { s.peer.Twin = true }, "In doubt"},
		"no daemon":        {func(s *scene) { s.Network.Running, s.peer.Connected = false, false }, "Unknown"},
		"unreadable":       {func(s *scene) { s.trouble = errors.New("cannot read") }, "Unknown"},
		"a free session":   {func(s *scene) { s.receipt.Free = 1 }, "In part"},
	} {
		s := newScene(t, stopAll)
		c.change(&s)
		b, label := s.board()
		green := c.label == "Stopped"
		if label != c.label || (b.Verdict.Tone == toneStopped) != green || !green && b.Machines[0].Tone == toneStopped {
			t.Errorf("%s: got %+v under %+v, want %s", name, b.Machines, b.Verdict, c.label)
		}
		if (len(b.Warnings) > 0) != s.receipt.NoHook {
			t.Errorf("%s: the warnings are %+v", name, b.Warnings)
		}
	}
}

func TestTheVerdictIsAboutTheWidestStop(t *testing.T) {
	pause, lane, here := steer.Order{Kind: steer.Pause}, stopAll, stopAll
	lane.To.Lane, here.To.Node = "ci", steer.Here
	for i, c := range []struct {
		orders []steer.Order
		title  string
	}{
		{[]steer.Order{stopAll, pause, lane, here}, "Everything is stopped"},
		{[]steer.Order{pause, lane}, "Paused, not stopped"},
		{[]steer.Order{lane}, "Not everything is stopped"},
		{[]steer.Order{here}, "Not everything is stopped"},
		{[]steer.Order{stopAll, {Kind: steer.Resume, To: here.To}}, "Not everything is stopped"},
		{[]steer.Order{stopAll, {Kind: steer.Resume}}, "Agents are free to run"},
	} {
		if b, _ := newScene(t, c.orders...).board(); b.Verdict.Title != c.title || (b.Verdict.Tone == toneStopped) != (i == 0) {
			t.Errorf("case %d: got %+v, want %s", i, b.Verdict, c.title)
		}
	}
}

func TestAgentsAreFreeOnlyOnceNothingMayHoldThem(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*scene)
		title  string
	}{
		"confirmed":     {func(*scene) {}, "Agents are free to run"},
		"gone since":    {func(s *scene) { s.peer.Connected = false }, "Agents are free to run"},
		"not confirmed": {func(s *scene) { s.receipt.State = "" }, "Not everything has resumed"},
		"deferred":      {func(s *scene) { s.receipt.State = admission.Deferred }, "Not everything has resumed"},
		"by its owner":  {func(s *scene) { s.peer.Owner.Until = s.Now.UnixMilli() + 1 }, "Not everything is stopped"},
		"that expired":  {func(s *scene) { s.peer.Owner.Until = s.Now.UnixMilli() }, "Agents are free to run"},
		"by who knows what": {func(s *scene) {
			s.peer.Sessions = []status.Announced{{ID: "s", State: status.Blocked, Paused: true}}
		}, "Not everything is stopped"},
	} {
		s := newScene(t, stopAll, steer.Order{Kind: steer.Resume})
		c.change(&s)
		if b, _ := s.board(); b.Verdict.Title != c.title {
			t.Errorf("%s: got %+v, want %s", name, b.Verdict, c.title)
		}
	}
}

func TestAMachineThatLeftWhileHeldIsFreeOnlyIfItKnowsOfTheEnd(t *testing.T) {
	const free, held = "Agents are free to run", "Not everything has resumed"
	keyed, brief := stopAll, stopAll
	keyed.Key, brief.ForMS = "k", time.Minute.Milliseconds()
	replaced := []steer.Order{keyed, {Kind: steer.Veto, Text: "just this", Key: "k"}}
	for name, c := range map[string]struct {
		orders  []steer.Order
		wasHeld bool
		title   string
	}{
		"replaced by its key":          {replaced, true, held},
		"it held nothing there":        {replaced, false, free},
		"gone from the log":            {[]steer.Order{{Kind: steer.Tell, Text: "hello"}}, true, held},
		"expired":                      {[]steer.Order{brief}, true, free},
		"confirmed through some other": {[]steer.Order{stopAll, {Kind: steer.Resume}}, true, free},
	} {
		s := newScene(t, c.orders...)
		s.peer.Connected, s.peer.Seen = false, s.Now.Add(-time.Hour).UnixMilli()
		s.peer.Sessions = []status.Announced{{ID: "s", State: status.Blocked, Paused: c.wasHeld, Seen: s.Now.UnixMilli()}}
		s.Now = s.Now.Add(2 * time.Minute)
		if b, _ := s.board(); b.Verdict.Title != c.title || !strings.Contains(b.Verdict.Detail, "ben") {
			t.Errorf("%s: got %+v, want %q and ben's name", name, b.Verdict, c.title)
		}
	}
}

func TestAMachineThatDoesNotShareSpeaksOnlyForItself(t *testing.T) {
	s := newScene(t, stopAll)
	s.Sharing = false
	b, _ := s.board()
	if b.Verdict.Title != "Cannot see the team" || len(b.Meter) > 0 {
		t.Errorf("got %+v over %v", b.Verdict, b.Meter)
	}
	if lift := b.Stops[0].Action; lift.Button != "Lift here" || lift.Effect != "It stays in force on every other machine." {
		t.Errorf("the stop that it sent to all has %+v", lift)
	}
}

func TestNewerPausesDoNotBuryTheWidestStopOrAnOwners(t *testing.T) {
	s := newScene(t, stopAll, steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here, Lane: "ci"}, Text: "disk full"})
	s.peer.Owner.Until = s.Now.UnixMilli() + 1
	b, _ := s.board()
	var titles []string
	for _, r := range b.Stops {
		titles = append(titles, r.Title)
	}
	if want := []string{"stop all", "held on ben", "pause lane:ci@ana"}; !slices.Equal(titles, want) {
		t.Fatalf("got %q, want %q", titles, want)
	}
	if items := b.Stops[2].Action.Items; len(items) != 1 || items[0].Note != "disk full" {
		t.Errorf("the dialog of its Lift lists %+v", items)
	}
	if effect := b.Controls[2].Effect; !strings.Contains(effect, "the 2 below") {
		t.Errorf("Resume all says %q", effect)
	}
}
