package hook_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/internal/status"
	"meshd/steer"
)

func TestRepeatsCountsTheRoundsOfTheLatestCycle(t *testing.T) {
	cycle := func(n int) func(int) act { return func(i int) act { return failing(fmt.Sprint("step ", i%n)) } }
	of := func(acts ...act) func(int) act { return func(i int) act { return acts[i%len(acts)] } }
	slowly := func(a act) act { a.takes = time.Minute; return a }
	edit := func(text string) act {
		return act{Session: "s", Tool: "edit", Paths: []string{"a.go"}, Input: text, Result: "done"}
	}
	for name, c := range map[string]struct {
		call        func(int) act
		calls, want int
	}{
		"one call":                     {cycle(1), 1, 0},
		"the same call":                {cycle(1), 7, 7},
		"two calls":                    {cycle(2), 9, 4},
		"five calls":                   {cycle(5), 15, 3},
		"six calls":                    {cycle(6), 24, 0},
		"a success":                    {always(giving("cat a", "text")), 4, 4},
		"a loop that has ended":        {func(i int) act { return failing(fmt.Sprint("step ", i/6)) }, 7, 0},
		"results that change":          {func(i int) act { return giving("make", fmt.Sprint(9-i, " tests fail")) }, 8, 0},
		"a change in a long result":    {func(i int) act { return giving("make", fmt.Sprintf("%50000d%50000s", i, "")) }, 4, 0},
		"only timings change":          {func(i int) act { return giving("go test", fmt.Sprintf("FAIL 0.0%ds (%d ms)", i*7, i*9)) }, 5, 5},
		"no result":                    {always(giving("make", "")), 5, 0},
		"a sleep and a look":           {of(giving("sleep 30", "ok"), failing("gh pr checks")), 12, 0},
		"a sleep in the look":          {always(failing("sleep 1m && curl localhost")), 6, 0},
		"a tool that waits":            {of(act{Session: "s", Tool: "wait_agent", Result: "running"}, giving("cat log", "building")), 8, 0},
		"a slow look":                  {always(slowly(giving("gh run view", "in progress"))), 6, 0},
		"a sleep too short for a wait": {always(failing("sleep 0.1; make")), 6, 6},
		"a search for the word":        {always(failing("grep sleep main.go")), 3, 3},
		"a slow failure":               {always(slowly(failing("make test"))), 6, 6},
		"edits that undo each other":   {of(edit("a"), slowly(giving("make | tail", "no")), edit("b"), slowly(giving("make | tail", "no"))), 12, 3},
		"parallel calls, in any order": {func(i int) act { return failing("abcbcacbaacb"[i:][:1]) }, 12, 4},
		"a command that waits":         {always(failing("kubectl wait job/build --timeout=20s")), 6, 0},
		"a failed poll, for an hour":   {always(slowly(failing("sleep 60; curl localhost"))), 60, 0},
		"a failed poll, for longer":    {always(slowly(failing("sleep 60; curl localhost"))), 70, 10},
		"a sleep and a failure, too":   {of(slowly(giving("sleep 60", "")), failing("make")), 140, 10},
		"a poll that does not fail":    {always(slowly(giving("sleep 60; gh run view", "in progress"))), 90, 0},
		"a failed poll that changes":   {func(i int) act { return slowly(giving("sleep 60; make", fmt.Sprint("error ", i/40))) }, 90, 0},
		"edits that differ":            {func(i int) act { return of(edit(fmt.Sprint(i)), failing("make"))(i) }, 12, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t)
			if ran, warnings := m.loop(c.calls, c.call); ran != c.calls || warnings > 0 {
				t.Errorf("with no rule, %d of %d calls ran, with %d warnings", ran, c.calls, warnings)
			}
			if got := m.shown().Repeats; got != c.want {
				t.Errorf("repeats is %d, want %d", got, c.want)
			}
		})
	}
}

func TestALoopIsWarnedOnceAndHeldUntilAResume(t *testing.T) {
	m := newDesk(t).rule("repeats = 10")
	for round := 1; round <= 2; round++ {
		m.wantLoop(always(failing("make")), 10, 1)
		m.fire("prompt", act{Session: "s"})
		deny, _ := m.fire("pre-tool", giving("ls", ""))
		for _, want := range []string{"rule runaway", "10 repeats", "it costs money"} {
			if !strings.Contains(deny, want) {
				t.Errorf("the refusal lacks %q: %s", want, deny)
			}
		}
		if s := m.shown(); s.Limit != "runaway" || !s.Paused || s.Stopped || s.State != status.Blocked || strings.Contains(s.LimitText, "money") {
			t.Errorf("the team sees %+v", s)
		}
		if e := m.limitEvents(); len(e) != round || e[0].Rule != "runaway" || e[0].Session != "s" || !strings.HasPrefix(e[0].Text, "10 repeats") {
			t.Errorf("the history has %+v", e)
		}
		if ran, read := m.try(act{Session: fmt.Sprint("other", round), Tool: "shell", Command: "ls"}); !ran {
			t.Errorf("another session was refused: %s", read)
		}
		m.Steer(order(steer.Resume, ""))
		if s := m.shown(); s.Limit != "" || s.Paused {
			t.Errorf("after the resume the team sees %+v", s)
		}
	}
}

func TestAPersonsPromptStartsTheCountAgain(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	for range 6 {
		m.fire("prompt", act{Session: "s"})
		if ran, read := m.try(failing("make")); !ran || read != "" {
			t.Fatal(read)
		}
		m.fire("stop", act{Session: "s"})
	}
}

func TestCallsThatMeshdRefusesAreRepeatsToo(t *testing.T) {
	m := newDesk(t).rule("repeats = 5\n[[rule]]\nname = 'no-push'\ncommands = ['git push']")
	m.wantLoop(always(giving("git push", "")), 0, 1)
	if s := m.shown(); s.Limit != "runaway" || s.Repeats != 5 {
		t.Errorf("the team sees %+v", s)
	}
}

func TestAWarningThatNoResultCanCarryTakesThePlaceOfOneCall(t *testing.T) {
	m := newDesk(t).rule("repeats = 5")
	a := failing("make")
	a.Silent = true
	m.wantLoop(always(a), 5, 1)
}

func TestSubagentsAreCountedApartAndHoldTheirParent(t *testing.T) {
	m := newDesk(t).rule("repeats = 5")
	m.fire("start", act{Session: "s"})
	m.wantLoop(func(i int) act {
		a := giving(fmt.Sprint("step ", i), "ok")
		if i%2 == 0 {
			a = failing("make")
		}
		a.Session, a.Parent = fmt.Sprint("sub", i%2), "s"
		return a
	}, 9, 1)
	m.wantLoop(always(giving("ls", "")), 0, 0)
}

func TestManySubagentsThatLoopTogetherAreHeld(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	const agents = 12
	ran, _ := m.loop(6*agents, func(i int) act {
		a := failing("make")
		a.Session, a.Parent = fmt.Sprint("sub", i%agents), "s"
		return a
	})
	if ran > 4*agents {
		t.Errorf("%d calls ran", ran)
	}
}

func TestALoopOfSessionsHasOneAllowance(t *testing.T) {
	for name, place := range map[string]act{"lane": {Lane: "nightly"}, "exec": {exec: "run"}} {
		for _, keys := range []string{"repeats = 5", "calls_per_minute = 5", "tokens = 500", "working_for = '50m'"} {
			t.Run(name+"/"+keys, func(t *testing.T) {
				m, n := newDesk(t).rule(keys), 0
				sessions := func(most int) (ran int) {
					for range most {
						n++
						a := failing("make")
						a.Session, a.Lane, a.exec = fmt.Sprint("s", n), place.Lane, place.exec
						if strings.HasPrefix(keys, "working") {
							a.takes = 10 * time.Minute
						}
						m.fire("start", a)
						m.fire("prompt", a)
						if deny, _ := m.fire("pre-tool", a); deny == "" {
							m.later(a.takes)
							a.Tokens, ran = 100, ran+1
							m.fire("post-tool", a)
						}
						m.fire("end", a)
					}
					return ran
				}
				if ran := sessions(25); ran != 5 || len(m.limitEvents()) != 1 {
					t.Fatalf("%d sessions made their call, with the events %v", ran, m.limitEvents())
				}
				m.later(3 * time.Hour)
				if ran := sessions(1); ran != 0 {
					t.Fatal("the hold has lapsed")
				}
				m.Steer(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Session: "s5"}})
				if ran := sessions(4); ran != 4 {
					t.Fatalf("after the resume %d sessions made their call", ran)
				}
				m.later(2 * time.Hour)
				if ran := sessions(9); ran != 5 {
					t.Fatalf("after a long gap %d sessions made their call", ran)
				}
			})
		}
	}
}

func TestAFailureThatOnlyItsBatchReportsIsCountedOnce(t *testing.T) {
	m := started(t).rule("repeats = 5")
	event := func(name string, i int) string {
		out, _ := m.Hook(strings.ReplaceAll(m.payload(name), "toolu_000", fmt.Sprint("call", i)), "claude")
		return out
	}
	for i := range 3 {
		event("PostToolUse", i)
		event("PostToolBatch", i)
	}
	if got := m.shown().Repeats; got != 3 {
		t.Errorf("three calls with both events are %d repeats", got)
	}
	for i := range 5 {
		if out := event("PostToolBatch.failed-edit", i); strings.Contains(out, "warning from") != (i == 3) {
			t.Errorf("failure %d is answered with %q", i+1, out)
		}
	}
	m.reads("PreToolUse", "5 repeats")
}
