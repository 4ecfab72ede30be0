package hook_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/steer"
)

// The model counts time in steps, of which zero is never.
type modelSession struct {
	id, lane          string
	started, ended    int
	dead, stopBlocked bool
}

type modelLine struct {
	steer.Order
	held    *line.Held
	sent    int
	expired bool
	shown   []*modelSession
	// closed is when the first session to be shown it reported its end.
	closed int
}

type model struct {
	*desk
	rand     *rand.Rand
	step     int
	sessions []*modelSession
	lines    []*modelLine
	trace    []string
	// seen counts the situations that the runs have met.
	seen map[string]int
}

func (l *modelLine) names(s *modelSession) bool {
	if l.To.Session != "" {
		return l.To.Session == s.id
	}
	return l.To.Lane == "" || strings.HasPrefix(s.lane+"/", l.To.Lane+"/")
}

func (l *modelLine) wasShown(s *modelSession) bool { return slices.Contains(l.shown, s) }

// own reports whether a line is for a session in its own right.
func (l *modelLine) own(s *modelSession) bool {
	switch {
	case !l.names(s):
		return false
	case l.To.Session != "":
		return true
	case s.ended != 0 && s.ended < l.sent:
		return false
	case l.To.Lane != "" && !l.AlsoNew:
		return l.closed == 0 || s.started < l.closed
	}
	return l.AlsoNew || s.started < l.sent
}

// next returns the first session to start in a lane after a step.
func (m *model) next(lane string, after int) *modelSession {
	for _, s := range m.sessions {
		if s.lane == lane && s.started > after {
			return s
		}
	}
	return nil
}

// owed reports whether a veto or tell is for a session that has not been shown it.
func (m *model) owed(l *modelLine, s *modelSession) bool {
	if l.expired || l.wasShown(s) || l.Kind != steer.Tell && l.Kind != steer.Veto {
		return false
	}
	passesOn := s.lane != "" && l.To != steer.Address{}
	return l.own(s) || passesOn && slices.ContainsFunc(m.sessions, func(p *modelSession) bool {
		afterEnd := p.ended != 0 && m.next(p.lane, p.ended) == s
		afterSilence := p.id != l.To.Session && m.next(p.lane, p.started) == s
		return (afterEnd || afterSilence) && m.owed(l, p)
	})
}

func (m *model) paused(s *modelSession) bool {
	for _, l := range slices.Backward(m.lines) {
		reaches := !l.expired && l.names(s)
		if reaches && l.Kind == steer.Resume {
			return false
		}
		if reaches && l.Kind == steer.Pause && (l.To.Lane != "" || l.AlsoNew || s.started < l.sent) {
			return true
		}
	}
	return false
}

func (m *model) fail(format string, args ...any) {
	m.Helper()
	m.Fatalf("%s\nafter:\n%s", fmt.Sprintf(format, args...), strings.Join(m.trace, "\n"))
}

type modelEvent struct {
	Event   string `json:"event"`
	Session string `json:"session"`
	Parent  string `json:"parent,omitempty"`
	Lane    string `json:"lane,omitempty"`
}

type modelAnswer struct{ Deny, Context string }

func modelHook(m *desk, e modelEvent) (a modelAnswer) {
	input, err := json.Marshal(e)
	m.Must(err)
	if out, _ := m.Hook(string(input), "generic"); out != "" {
		m.Must(json.Unmarshal([]byte(out), &a))
	}
	return a
}

// call plays an event to the hook and to the model, and compares the two.
func (m *model) call(s *modelSession, event string) {
	m.trace = append(m.trace, fmt.Sprintf("%s in %q: %s", s.id, s.lane, event))
	e := modelEvent{Event: event, Session: s.id, Lane: s.lane}
	if event == "subagent" {
		e = modelEvent{Event: "post-tool", Session: "child-of-" + s.id, Parent: s.id, Lane: s.lane}
	}
	answer := modelHook(m.desk, e)
	if refused := answer.Deny != ""; refused != (event == "pre-tool" && m.paused(s)) {
		m.fail("refusal %q, and the model says that paused is %v", answer.Deny, m.paused(s))
	}
	var want []string
	for _, l := range m.claimed(s, event) {
		m.note(l, s)
		want, l.shown = append(want, l.Text), append(l.shown, s)
	}
	if got := regexp.MustCompile(`line-\d+`).FindAllString(answer.Context, -1); !slices.Equal(got, want) {
		m.fail("shown %q, want %q", got, want)
	}
}

// claimed applies an event to a session, and returns the lines that it is shown.
func (m *model) claimed(s *modelSession, event string) (lines []*modelLine) {
	switch event {
	case "start":
		s.ended = 0
	case "prompt":
		s.ended, s.stopBlocked = 0, false
	case "end":
		m.end(s)
	}
	if s.ended != 0 || event == "pre-tool" || event == "subagent" || event == "stop" && m.paused(s) {
		return nil
	}
	for _, kind := range []steer.Kind{steer.Veto, steer.Tell} {
		for _, l := range m.lines {
			if l.Kind == kind && m.owed(l, s) {
				lines = append(lines, l)
			}
		}
	}
	if event == "stop" {
		if s.stopBlocked = !s.stopBlocked && len(lines) > 0; !s.stopBlocked {
			return nil
		}
	}
	return lines
}

func (m *model) end(s *modelSession) {
	if s.ended != 0 {
		return
	}
	s.ended = m.step
	for _, l := range m.lines {
		if l.closed == 0 && len(l.shown) > 0 && l.shown[0] == s {
			l.closed = m.step
		}
	}
}

// note counts a showing, and checks that it is within the line's address.
func (m *model) note(l *modelLine, s *modelSession) {
	addressee := slices.IndexFunc(m.sessions, l.names)
	switch {
	case l.own(s) && s.started > l.sent:
		m.seen["a line that waited for its session"]++
	case l.own(s):
	case l.names(s):
		m.seen["a lane's line inherited"]++
	case l.To.Session != "" && m.sessions[addressee].lane == s.lane:
		m.seen["a session's line inherited"]++
	default:
		m.fail("%s would be shown outside its address", l.Text)
	}
}

// checkReceipts wants the receipts to say what the sessions have read and will read.
func (m *model) checkReceipts(table *session.Table) {
	records, err := table.Read(nil)
	m.Must(err)
	local := m.Local(records)
	for _, l := range m.lines {
		if l.Kind != steer.Tell && l.Kind != steer.Veto {
			continue
		}
		var want []status.SessionState
		for _, s := range m.sessions {
			if l.wasShown(s) {
				want = append(want, status.SessionState{ID: s.id, State: status.Shown})
			} else if s.ended == 0 && m.owed(l, s) {
				want = append(want, status.SessionState{ID: s.id, State: status.Due})
			}
		}
		r := local.Receipt(l.held)
		got := slices.DeleteFunc(r.Sessions, func(s status.SessionState) bool { return s.State == status.Dropped })
		sameState := func(a, b status.SessionState) bool { return a.ID == b.ID && a.State == b.State }
		if !slices.EqualFunc(got, want, sameState) || r.Reached != (len(l.shown) > 0) {
			m.fail("the receipt of %s has %v and reached %v, want %v", l.Text, got, r.Reached, want)
		}
	}
}

func modelPick[T any](m *model, from ...T) T { return from[m.rand.IntN(len(from))] }

func (m *model) sendAny() {
	o := steer.Order{Kind: modelPick(m, steer.Tell, steer.Tell, steer.Tell, steer.Veto, steer.Veto, steer.Pause, steer.Resume)}
	switch n := m.rand.IntN(6); {
	case n < 3:
		o.To.Lane = modelPick(m, "run", "run/review", "run/review/1", "run/rev")
	case n < 5 && len(m.sessions) > 0:
		o.To = steer.Address{Node: steer.Here, Session: modelPick(m, m.sessions...).id}
	}
	if o.Kind != steer.Resume {
		o.AlsoNew, o.ForMS = o.To.Session == "" && m.rand.IntN(6) == 0, modelPick(m, 0, 0, 0, time.Minute.Milliseconds())
	}
	if o.Kind == steer.Tell || o.Kind == steer.Veto {
		o.Text = fmt.Sprintf("line-%d", len(m.lines))
	}
	m.trace = append(m.trace, fmt.Sprintf("%s %s %s, also new %v, for %d ms", o.Kind, o.To, o.Text, o.AlsoNew, o.ForMS))
	held, err := m.Send(m.Context(), o)
	m.Must(err)
	m.lines = append(m.lines, &modelLine{Order: o, held: held[0], sent: m.step})
}

func (m *model) act() {
	alive := slices.DeleteFunc(slices.Clone(m.sessions), func(s *modelSession) bool { return s.dead })
	switch n := m.rand.IntN(40); {
	case n < 8:
		m.sendAny()
	case n < 17 || len(alive) == 0:
		lane := modelPick(m, "", "run/rev", "run/review/1", "run/review/1", "run/review/1", "run/review/2", "running")
		s := &modelSession{id: fmt.Sprintf("s%d", len(m.sessions)), lane: lane, started: m.step}
		m.sessions = append(m.sessions, s)
		m.call(s, modelPick(m, "start", "start", "post-tool", "subagent"))
	case n < 20:
		modelPick(m, alive...).dead = true
	case n < 21:
		m.trace = append(m.trace, "two minutes pass")
		m.later(2 * time.Minute)
		for _, l := range m.lines {
			l.expired = l.ForMS > 0
		}
	case n < 28:
		m.call(modelPick(m, alive...), "end")
	default:
		m.call(modelPick(m, alive...), modelPick(m, "start", "prompt", "pre-tool", "post-tool", "post-tool", "stop", "subagent"))
	}
}

func TestHookAndReceiptsFollowTheModel(t *testing.T) {
	const runs, steps = 40, 80
	seen := map[string]int{}
	for seed := range uint64(runs) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{desk: newDesk(t), rand: rand.New(rand.NewPCG(seed, 0)), seen: seen}
			table := session.NewTable(m.Store)
			for m.step = 1; m.step <= steps; m.step++ {
				m.later(10 * time.Millisecond)
				m.act()
				m.checkReceipts(table)
			}
			for _, s := range m.sessions {
				if !s.dead {
					m.call(s, "post-tool")
				}
			}
		})
	}
	if len(seen) != 3 {
		t.Errorf("the runs met only %v", seen)
	}
}

// BenchmarkHookAmongSessions has a pause elsewhere and a lane's tell in the store, so that no shortcut for an empty one applies.
func BenchmarkHookAmongSessions(b *testing.B) {
	for _, sessions := range []int{1, 200} {
		m := newDesk(b)
		m.Steer(steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "other"}}, steer.Order{Kind: steer.Tell, To: steer.Address{Lane: "run"}, Text: "hello"})
		for i := range sessions {
			modelHook(m, modelEvent{Event: "start", Session: fmt.Sprint("s", i), Lane: fmt.Sprint("run/", i)})
		}
		for _, event := range []string{"pre-tool", "post-tool"} {
			b.Run(fmt.Sprintf("%s/%d", event, sessions), func(b *testing.B) {
				for b.Loop() {
					modelHook(m, modelEvent{Event: event, Session: "s0"})
				}
			})
		}
		b.Run(fmt.Sprintf("new-line-to-the-lane/%d", sessions), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				m.Steer(steer.Order{Kind: steer.Tell, To: steer.Address{Lane: "run"}, Text: "news"})
				b.StartTimer()
				if modelHook(m, modelEvent{Event: "post-tool", Session: "s0"}).Context == "" {
					b.Fatal("the line was not shown")
				}
			}
		})
	}
}
