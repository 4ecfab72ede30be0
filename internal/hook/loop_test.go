package hook_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/history"
	"meshd/internal/hook"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/steer"
)

// An act is an event of the generic hook.
type act struct {
	Event   string   `json:"event"`
	Session string   `json:"session"`
	Parent  string   `json:"parent,omitempty"`
	Lane    string   `json:"lane,omitempty"`
	Tool    string   `json:"tool,omitempty"`
	Command string   `json:"command,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	Input   string   `json:"input,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
	Result  string   `json:"result,omitempty"`
	Tokens  int64    `json:"tokens,omitempty"`
	Silent  bool     `json:"silent,omitempty"`
	Needs   string   `json:"needs,omitempty"`
	// exec is the meshd exec that it runs under, and takes is how long its call does.
	exec  string
	takes time.Duration
}

func failing(command string) act {
	return act{Session: "s", Tool: "shell", Command: command, Failed: true, Result: "exit 1"}
}

func giving(command, result string) act {
	return act{Session: "s", Tool: "shell", Command: command, Result: result}
}

// fire runs the hook, and returns its refusal and its context.
func (m *desk) fire(event string, a act, args ...string) (deny, context string) {
	m.Helper()
	a.Event = event
	input, err := json.Marshal(a)
	m.Must(err)
	var out strings.Builder
	p := m.Process(strings.NewReader(string(input)), &out, append(args, "generic")...)
	p.Getenv = func(name string) string { return map[string]string{session.ExecVariable: a.exec}[name] }
	hook.Run(m.Context(), p)
	var answer struct{ Deny, Context string }
	if out.Len() > 0 {
		m.Must(json.Unmarshal([]byte(out.String()), &answer))
	}
	return answer.Deny, answer.Context
}

// try makes a call unless it is refused, and returns what the agent reads.
func (m *desk) try(a act) (ran bool, read string) {
	m.Helper()
	if deny, _ := m.fire("pre-tool", a); deny != "" {
		return false, deny
	}
	m.later(a.takes)
	_, read = m.fire("post-tool", a)
	return true, read
}

// loop tries a call until a limit refuses it, at most so often. It returns how many ran, and how many warnings came.
func (m *desk) loop(most int, call func(i int) act) (ran, warnings int) {
	m.Helper()
	for i := range most {
		ok, read := m.try(call(i))
		if strings.Contains(read, "paused by") && strings.Contains(read, "reached a limit") {
			break
		}
		if warnings += strings.Count(read, "warning from"); ok {
			ran++
		}
	}
	return ran, warnings
}

func always(a act) func(int) act { return func(int) act { return a } }

func (m *desk) wantLoop(call func(int) act, wantRan, wantWarnings int) {
	m.Helper()
	if ran, warnings := m.loop(30, call); ran != wantRan || warnings != wantWarnings {
		m.Fatalf("%d calls ran, with %d warnings; want %d with %d", ran, warnings, wantRan, wantWarnings)
	}
}

func (m *desk) rule(keys string) *desk {
	m.Helper()
	_, after, err := m.ApplyRules(m.Context(), "[[rule]]\nname = 'runaway'\nreason = 'it costs money'\n"+keys, m.Team().Roster() == nil)
	if m.Must(err); len(after.Problems) > 0 {
		m.Fatal(after.Problems)
	}
	return m
}

// shown returns what the team sees of the session s.
func (m *desk) shown() status.Announced {
	m.Helper()
	records, err := session.NewTable(m.Store).Read(nil)
	m.Must(err)
	local := m.Local(records)
	local.Work = brake.New(m.Store, "", session.NewTable(m.Store)).Look(func() []sys.Process { return nil }, records, steer.Leave, m.now())
	for _, s := range local.Presence().Sessions {
		if s.ID == "s" {
			return s
		}
	}
	m.Fatal("there is no session s")
	return status.Announced{}
}

func (m *desk) limitEvents() (events []history.Event) {
	m.Helper()
	all, err := history.Read(m.Store, history.Window{})
	m.Must(err)
	for _, e := range all {
		if e.Event == history.Limit {
			events = append(events, e)
		}
	}
	return events
}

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

func TestAParkedCallRunsAtTheResume(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	m.wantLoop(always(failing("make")), 3, 1)
	refusal := make(chan string)
	go func() {
		deny, _ := m.fire("pre-tool", failing("make"), "--timeout", "1m")
		refusal <- deny
	}()
	for !session.Waiting(m.Store, "s") {
		select {
		case deny := <-refusal:
			t.Fatalf("the call did not wait: %q", deny)
		case <-time.After(time.Millisecond):
		}
	}
	m.Steer(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Session: "s"}})
	if deny := <-refusal; deny != "" {
		t.Errorf("the call was refused: %s", deny)
	}
	m.wantLoop(always(failing("make")), 3, 1)
}

func TestEachFigureTrips(t *testing.T) {
	varied := func(change func(*act, int)) func(int) act {
		return func(i int) act {
			a := giving(fmt.Sprint("step ", i), "ok")
			change(&a, i)
			return a
		}
	}
	t.Run("calls a minute", func(t *testing.T) {
		m := newDesk(t).rule("calls_per_minute = 12")
		m.wantLoop(varied(func(a *act, _ int) { a.takes = 10 * time.Second }), 30, 0)
		m.later(time.Minute)
		m.wantLoop(varied(func(*act, int) {}), 12, 1)
	})
	t.Run("tokens", func(t *testing.T) {
		m := newDesk(t).rule("tokens = 1_000")
		m.wantLoop(varied(func(a *act, i int) { a.Tokens = 100 * int64(i+1) }), 9, 1)
		m.Steer(order(steer.Resume, ""))
		m.wantLoop(varied(func(a *act, i int) { a.Tokens = 1000 + 100*int64(i) }), 10, 1)
	})
	t.Run("time", func(t *testing.T) {
		m := newDesk(t).rule("working_for = '1h'")
		tenMinutes := varied(func(a *act, _ int) { a.takes = 10 * time.Minute })
		for range 3 {
			m.fire("prompt", act{Session: "s"})
			if ran, warnings := m.loop(4, tenMinutes); ran != 4 || warnings > 0 {
				t.Fatalf("%d calls ran after a prompt, with %d warnings", ran, warnings)
			}
		}
		m.wantLoop(tenMinutes, 2, 1)
	})
	t.Run("time, while the model thinks", func(t *testing.T) {
		m := newDesk(t).rule("working_for = '1h'")
		m.fire("prompt", act{Session: "s"})
		m.later(time.Hour)
		m.wantLoop(always(giving("ls", "")), 0, 0)
	})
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

func TestWatchOnlyRecords(t *testing.T) {
	m := newDesk(t).rule("repeats = 5\naction = 'watch'")
	m.wantLoop(always(failing("make")), 30, 0)
	if e := m.limitEvents(); len(e) != 1 || e[0].Kind != "watch" || m.shown().Paused {
		t.Errorf("the history has %+v", e)
	}
}

func TestALimitHoldsOnlyWhereAndWhenItSays(t *testing.T) {
	m := newDesk(t)
	clock := func(d time.Duration) string { return m.now().Add(d).Format("15:04") }
	m.rule(fmt.Sprintf("repeats = 5\nwhere = 'lane:night'\nbetween = '%s-%s'", clock(2*time.Hour), clock(4*time.Hour)))
	inLane := failing("make")
	inLane.Session, inLane.Lane = "n", "night/1"
	m.wantLoop(always(inLane), 30, 0)
	m.later(3 * time.Hour)
	m.wantLoop(always(failing("make")), 30, 0)
	m.wantLoop(always(inLane), 1, 0) // Repeats are counted at the end of a call.
	m.later(3 * time.Hour)
	m.wantLoop(always(inLane), 0, 0) // It waits for a person, whatever the hour.
}

func TestAHoldEndsWithItsRule(t *testing.T) {
	for name, end := range map[string]func(*desk){
		"lifted":  func(m *desk) { m.Steer(m.Rules().Own.Lift("runaway")) },
		"watched": func(m *desk) { m.rule("repeats = 3\naction = 'watch'") },
		"removed": func(m *desk) {
			_, _, err := m.ApplyRules(m.Context(), "", true)
			m.Must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t).rule("repeats = 3")
			m.wantLoop(always(failing("make")), 3, 1)
			if end(m); m.shown().Paused {
				t.Error("it still shows as paused")
			}
			m.wantLoop(always(failing("make")), 30, 0)
		})
	}
}

func TestALoopThatNobodyResumesIsStillHeldDaysLater(t *testing.T) {
	m := newDesk(t).rule("repeats = 3")
	m.Steer(order(steer.Resume, "from before"))
	m.wantLoop(always(failing("make")), 3, 1)
	m.later(50 * time.Hour)
	m.wantLoop(always(failing("make")), 0, 0)
}

func TestATeammatesResumeFreesWhateverTheirClockSays(t *testing.T) {
	for _, skew := range []time.Duration{-20 * time.Second, 20 * time.Second} {
		ana, ben := newDeskOf(t, "ana"), newDeskOf(t, "ben")
		ana.Found()
		ana.rule("repeats = 3\naction = 'stop'")
		ana.Admit(ben.Machine, "steer", 1)
		resume := func() {
			ana.ms.Store(ben.ms.Load() + skew.Milliseconds())
			ben.Offer(ana.Steer(order(steer.Resume, ""))[0].Raw)
		}
		for range 2 {
			resume()
			ben.wantLoop(always(failing("make")), 3, 1)
			if s := ben.shown(); !s.Stopped || !strings.Contains(s.LimitText, "it costs money") {
				t.Errorf("the team sees %+v", s)
			}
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
