package hook_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"meshd/gate"
	"meshd/internal/approval"
	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

const hotfix = "git push origin hotfix"

// shell runs the generic hook for a command of the session "s", and returns the refusal.
func (m *desk) shell(event, command string, args ...string) string {
	input, _ := json.Marshal(map[string]string{"event": event, "session": "s", "tool": "sh", "command": command, "cwd": "/"})
	out, _ := m.Hook(string(input), append([]string{"generic"}, args...)...)
	var answer struct{ Deny string }
	_ = json.Unmarshal([]byte(out), &answer)
	return answer.Deny
}

func (m *desk) runs(command string) bool { return m.shell("pre-tool", command) == "" }

func (m *desk) waits(command, timeout string) chan string {
	answer := make(chan string, 1)
	go func() { answer <- m.shell("pre-tool", command, "--timeout", timeout) }()
	time.Sleep(time.Second)
	return answer
}

func (m *desk) freeze(action steer.Action, pattern string) *line.Held {
	return m.Steer(steer.Order{Kind: steer.Veto, Text: "freeze", Commands: []string{pattern}, Action: action})[0]
}

func (m *desk) requests() []approval.Open { return approval.Unanswered(m.Store, nil, m.now()) }

// address is the machine's own, as its key.
func (m *desk) address() steer.Address { return steer.Address{Node: m.Team().Key().String()} }

func (m *desk) answer(kind steer.Kind, r approval.Open, text string) {
	m.Steer(steer.Order{Kind: kind, To: m.address(), Request: r.ID, Text: text})
}

func allowHotfix(m *desk, veto *line.Held) steer.Order {
	return steer.Order{Kind: steer.Allow, To: m.address(), Waives: veto.RuleID(), Commands: []string{hotfix}, ForMS: steer.AnswerWait.Milliseconds()}
}

func (m *desk) story() (told []string) {
	events, err := history.Read(m.Store, history.Window{}, history.Calls, history.Acts)
	m.Must(err)
	for _, e := range history.Merge(events) {
		if e.Ran != nil {
			e.Event += fmt.Sprintf(" by %s, ran: %v", e.By, *e.Ran)
		}
		told = append(told, e.Event)
	}
	return told
}

func TestAWaitingCallEndsWithItsAnswerOrItsVeto(t *testing.T) {
	for name, c := range map[string]struct {
		end           func(*desk, approval.Open)
		refusal, last string
	}{
		"allow": {func(m *desk, r approval.Open) { m.answer(steer.Allow, r, "") }, "", "allowed by ana, ran: true"},
		"deny":  {func(m *desk, r approval.Open) { m.answer(steer.Deny, r, "not today") }, "not today", "denied by ana, ran: false"},
		"lift":  {func(m *desk, r approval.Open) { m.Steer(steer.Order{Kind: steer.Lift, Lifts: r.Veto.ID}) }, "", "asked"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := started(t).deafen()
				m.freeze(steer.Ask, "git push")
				call := "cd /srv && " + hotfix + " | tail"
				answer := m.waits(call, "1h")
				open := m.requests()
				if len(answer) > 0 || len(open) != 1 || open[0].Command != hotfix || !open[0].Waiting {
					t.Fatalf("the requests are %+v", open)
				}
				c.end(m, open[0])
				if got := <-answer; !strings.Contains(got, c.refusal) || (got == "") != (c.refusal == "") {
					t.Errorf("got %q, want %q", got, c.refusal)
				} else if got == "" {
					m.shell("post-tool", call)
				}
				if story := m.story(); story[0] != "asked" || story[len(story)-1] != c.last || len(approval.Read(m.Store, m.now())) > 0 {
					t.Errorf("the history is %q, and the requests are %+v", story, approval.Read(m.Store, m.now()))
				}
			})
		})
	}
}

func TestAnUnansweredCallIsRefusedInTimeAndALaterAllowLetsItThroughOnce(t *testing.T) {
	for timeout, limit := range map[string]time.Duration{"24h": 30 * time.Minute, "1m": 50 * time.Second, "0s": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			m := started(t).deafen()
			veto, start := m.freeze(steer.Ask, "git push"), time.Now()
			refusal := <-m.waits(hotfix, timeout)
			open := m.requests()
			if took := time.Since(start); took > limit || took < limit-time.Second || len(open) != 1 || open[0].Waiting {
				t.Fatalf("after %v of %s: %q, with the requests %+v", took, timeout, refusal, open)
			}
			for _, means := range []string{open[0].ID[:8], veto.ID[:8], "meshd allow"} {
				if refusal == "" || strings.Contains(refusal, means) {
					t.Errorf("the agent reads %q", refusal)
				}
			}
			if m.runs(hotfix) || len(m.requests()) != 1 {
				t.Errorf("a retry makes the requests %+v", m.requests())
			}
			m.answer(steer.Allow, open[0], "")
			if m.runs(hotfix+" --force") || !m.runs(hotfix) || m.runs(hotfix) {
				t.Error("the allow is not for that call, once")
			}
		})
	}
}

func TestAnAllowInAdvanceIsForThatVeryCommand(t *testing.T) {
	m := started(t)
	veto := m.freeze(steer.Block, "git push")
	m.Steer(allowHotfix(m, veto))
	for _, command := range []string{
		hotfix + " --force", "git push -f origin hotfix", "git push origin +hotfix", "git push origin main", hotfix + " && git push origin main",
		hotfix + "; " + hotfix, "for i in 1 2; do " + hotfix + "; done", "git -C ../other push origin hotfix", "sh -c 'git push origin main'; " + hotfix,
		"GIT_DIR=../other/.git " + hotfix, "echo --force | xargs " + hotfix, "ssh prod " + hotfix, "f() { " + hotfix + "; }; f; f",
	} {
		if m.runs(command) {
			t.Fatalf("%q ran", command)
		}
	}
	for _, command := range []string{hotfix, "cd /srv && " + hotfix + " 2>&1 | tail -3", "git  push 'origin' \"hotfix\"\n", "git add . && " + hotfix, "bash -lc '" + hotfix + "'", "timeout 60 " + hotfix} {
		if !m.runs(command) || m.runs(command) {
			t.Errorf("%q did not run exactly once", command)
		}
		m.shell("post-tool", command)
		m.Steer(allowHotfix(m, veto))
	}
	if r, _ := session.Read(m.Store, "s"); r.RanAnyway != 0 {
		t.Error("an allowed call counts as a refused one that ran")
	}
	if m.later(steer.AnswerWait); m.runs(hotfix) {
		t.Error("an allow outlasts its time")
	}
}

func TestOnceMeansOnceWithParallelCallsAndAfterARestart(t *testing.T) {
	m := started(t)
	veto := m.freeze(steer.Block, "git push")
	m.Steer(allowHotfix(m, veto), allowHotfix(m, veto))
	var ran atomic.Int32
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			if m.runs(hotfix) {
				ran.Add(1)
			}
		})
	}
	calls.Wait()
	m.WriteFile("messages/admitted.jsonl", "")
	if m.Restart(); ran.Load() != 2 || m.runs(hotfix) {
		t.Errorf("two allows let %d calls through, or one more", ran.Load())
	}
}

func TestAnAllowThatCannotBeMarkedAsUsedLetsNothingThrough(t *testing.T) {
	m := started(t)
	m.Steer(allowHotfix(m, m.freeze(steer.Block, "git push")))
	if m.WriteFile("hook/used", "not a folder"); m.runs(hotfix) {
		t.Error("it ran")
	}
}

func TestAnAllowIsKeptWhileSomethingElseRefusesTheCall(t *testing.T) {
	m := started(t)
	m.Steer(allowHotfix(m, m.freeze(steer.Block, "git push")))
	for _, other := range []steer.Order{
		{Kind: steer.Pause, Text: "other"},
		{Kind: steer.Veto, Text: "other", Commands: []string{"git *"}},
		{Kind: steer.Veto, Text: "other", Commands: []string{"git *"}, Action: steer.Ask},
	} {
		sent := m.Steer(other)[0]
		if got := m.shell("pre-tool", hotfix); !strings.Contains(got, "other") {
			t.Fatalf("under %+v: %q", other, got)
		}
		m.Steer(steer.Order{Kind: steer.Lift, Lifts: sent.ID})
	}
	if !m.runs(hotfix) {
		t.Error("the allow was used up")
	}
}

func TestEachWaitingCallAndEachVetoNeedsItsOwnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := started(t).deafen()
		m.freeze(steer.Ask, "git push")
		m.freeze(steer.Ask, "git *")
		first := m.waits(hotfix, "1h")
		firsts := m.requests()
		second := m.waits(hotfix, "1h")
		m.answer(steer.Allow, firsts[0], "")
		if time.Sleep(time.Second); len(first)+len(second) > 0 || len(m.requests()) != 3 {
			t.Fatalf("one answer leaves %+v", m.requests())
		}
		m.answer(steer.Allow, firsts[1], "")
		if got := <-first; got != "" || <-second == "" {
			t.Errorf("the first call got %q, or the second ran", got)
		}
	})
}

func TestTheSameCallOfAToolHasTheSameArguments(t *testing.T) {
	m := started(t)
	m.Steer(steer.Order{Kind: steer.Veto, Text: "freeze", Tools: []string{"mcp__*"}, Action: steer.Ask})
	merges := func(pull int) bool {
		out, _ := m.Hook(fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"mcp__forge__merge","tool_input":{"pull":%d}}`, pull), "claude")
		return out == ""
	}
	merges(1)
	if m.answer(steer.Allow, m.requests()[0], ""); merges(2) || !merges(1) {
		t.Error("the allow is not for the first pull request alone")
	}
}

func TestWhoseAllowCounts(t *testing.T) {
	for _, c := range []struct {
		role         membership.Role
		secondPerson bool
		// veto and allow name their senders. The session is on Cy's machine, and Ana is the admin.
		veto, allow string
		counts      bool
	}{
		{membership.Member, false, "ana", "ana", true},
		{membership.Member, false, "ana", "cy", false},
		{membership.Member, false, "cy", "cy", true},
		{membership.Steer, false, "ana", "cy", true},
		{membership.Steer, true, "ana", "cy", false},
		{membership.Steer, true, "ana", "ana", true},
	} {
		ana, cy := newDesk(t), newDeskOf(t, "cy")
		ana.Found()
		ana.Admit(cy.Machine, c.role, 1)
		send := func(from string, o steer.Order) *line.Held {
			sent := map[string]*desk{"ana": ana, "cy": cy}[from].Steer(o)[0]
			if from == "ana" {
				cy.Offer(sent.Raw)
			}
			return sent
		}
		veto := send(c.veto, steer.Order{Kind: steer.Veto, Text: "freeze", Commands: []string{"git push"}, SecondPerson: c.secondPerson})
		if send(c.allow, allowHotfix(cy, veto)); cy.runs(hotfix) != c.counts {
			t.Errorf("%+v: the opposite", c)
		}
		if c.role != membership.Steer || c.allow != "cy" {
			continue
		}
		send("cy", allowHotfix(cy, veto))
		ana.Change(func(t *team.Team) error {
			_, err := t.Change(team.Change{Member: "cy", Role: membership.Member}, ana.now())
			return err
		})
		if cy.Learn(ana.Shared().Edits()...); cy.runs(hotfix) {
			t.Errorf("%+v: the allow outlasts its sender's role", c)
		}
	}
}

func TestRefusedRequestsAreBounded(t *testing.T) {
	m := started(t)
	m.freeze(steer.Ask, "git push")
	for i := range approval.MaxOpen + 3 {
		m.runs(fmt.Sprint("git push origin ", i))
	}
	open := m.requests()
	if len(open) != approval.MaxOpen || slices.ContainsFunc(open, func(o approval.Open) bool { return o.Command == "git push origin 0" }) {
		t.Errorf("%d are open, from %q", len(open), open[0].Command)
	}
}

func TestAProgramsCallWaitsForItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newDesk(t).deafen()
		m.freeze(steer.Ask, "git push")
		g, err := gate.Open(string(m.Store))
		m.Must(err)
		s, err := g.Start(t.Context(), gate.Agent{ID: "s", Dir: "/"})
		m.Must(err)
		go func() {
			time.Sleep(time.Minute)
			m.answer(steer.Allow, m.requests()[0], "")
		}()
		refusal, err := s.Check(t.Context(), gate.Call{Tool: "sh", Command: hotfix})
		m.Must(err)
		_, err = s.Take(t.Context())
		if story := m.story(); refusal != "" || err != nil || !slices.Contains(story, "allowed by ana, ran: true") {
			t.Errorf("got %q and %v, with the history %q", refusal, err, story)
		}
	})
}
