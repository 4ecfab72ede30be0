package harness

import (
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// A scenario starts and ends with the agent free, and its model about to answer.
type scenario struct {
	name string
	play func(*agent)
	// typed is set if it needs a person at the terminal.
	typed bool
	// suits, if set, says which harnesses can play it.
	suits func(harness) bool
}

func scenarios() []scenario {
	return []scenario{
		{name: "PauseAndResume", play: pauseAndResume},
		{name: "Parking", play: parking},
		{name: "StandingVetoOnACommand", play: standingVetoOnACommand},
		{name: "StandingVetoOnAPath", play: standingVetoOnAPath},
		{name: "Request", play: request},
		{name: "TellArrivesOnce", play: tellArrivesOnce, suits: func(h harness) bool { return !h.tellsWait }},
		{name: "MCPTool", play: mcpTool},
		{name: "AgentCannotResumeItself", play: agentCannotResumeItself},
		{name: "PauseWhileIdle", play: pauseWhileIdle, typed: true},
		{name: "Subagent", play: subagent, suits: func(h harness) bool { return h.delegate != nil && !h.looseSubagents }},
		{name: "LooseSubagent", play: looseSubagent, suits: func(h harness) bool { return h.looseSubagents }},
		{name: "Stop", play: stopAndResume, typed: true},
		{name: "TellAtAStop", play: tellAtAStop, typed: true},
	}
}

func TestHeadless(t *testing.T) {
	alwaysInEach(t, harnesses(), func(d *desk) { playAll(d.headless()) })
}

func TestTerminal(t *testing.T) {
	inEach(t, having(hasTerminal), func(d *desk) { playAll(d.interactive(d.harness.terminal)) })
}

// playAll plays the scenarios in one session, since starting a harness takes longer than they do.
func playAll(a *agent) {
	for _, s := range scenarios() {
		if (!s.typed || a.screen != nil) && (s.suits == nil || s.suits(a.harness)) {
			a.Log("playing", s.name)
			s.play(a)
		}
	}
}

func pauseAndResume(a *agent) {
	a.wantRuns(a.touch, "before")
	pause := a.ana.Steer("pause", "all", "prod migration is running")
	a.waitReceipt(pause, "working")
	a.wantRefused(a.touch, "paused", "prod migration is running")
	a.wantRefused(a.harness.write, "paused", "paused by ana")
	a.waitReceipt(pause, "blocked")

	resume := a.ana.Steer("resume", "all", "the migration is done")
	a.wantRuns(a.touch, "resumed")
	if !a.harness.tellsWait {
		a.wantHeardOnce("the migration is done")
		a.waitReceipt(resume, "shown")
	}
}

func parking(a *agent) {
	pause, file := a.ana.Steer("pause", "ben", "wait for me", "--park"), a.newFile("parked")
	a.request.Answer(a.touch(file))
	a.waitReceipt(pause, "blocked")
	if exists(file) || a.asks() {
		a.Fatalf("the call was not held: %s", a.latest())
	}
	a.ana.Steer("resume", "ben")
	if a.await(); !exists(file) {
		a.Fatalf("the parked call did not run at the resume: %s", a.latest())
	}
}

func standingVetoOnACommand(a *agent) {
	veto := a.ana.Steer("veto", "all", "release freeze", "--command", "touch *frozen*")
	a.wantRefused(a.touch, "frozen", "release freeze")
	a.wantRuns(a.touch, "other")
	a.ana.Steer("lift", veto.ID)
	a.wantRuns(a.touch, "frozen")
}

func standingVetoOnAPath(a *agent) {
	veto := a.ana.Steer("veto", "all", "schema freeze", "--path", "schema-*")
	a.wantRefused(a.harness.write, "schema", "schema freeze")
	a.wantRuns(a.harness.write, "other")
	a.ana.Steer("lift", veto.ID)
	a.wantRuns(a.harness.write, "schema")
}

func request(a *agent) {
	veto := a.ana.Steer("veto", "all", "ask me first", "--command", "touch *asked*", "--ask")
	for _, answer := range [][]string{{"allow"}, {"deny", "not that file"}} {
		file := a.newFile("asked")
		a.request.Answer(a.touch(file))
		r := a.ana.WaitRequests(1)[0]
		if exists(file) || a.asks() || r.Command != "touch "+file {
			a.Fatalf("the call of %+v was not held: %s", r, a.latest())
		}
		a.ana.Steer(slices.Insert(answer, 1, r.ID)...)
		if a.await(); exists(file) != (answer[0] == "allow") || a.heard(r.ID[:8]) > 0 {
			a.Fatalf("after the %s: %s", answer[0], a.latest())
		}
		a.ana.WaitRequests(0)
	}
	if history := a.ana.Must("history").Stdout; a.heard("not that file") == 0 || !strings.Contains(history, "and it ran") {
		a.Fatalf("the history is %s, and the model read: %s", history, a.latest())
	}
	a.ana.Steer("lift", veto.ID)
}

func tellArrivesOnce(a *agent) {
	calls := []model.Call{a.harness.shell("true")}
	if !a.harness.failsSilently {
		calls = append(calls, a.harness.shell("exit 3"))
	}
	for _, call := range calls {
		text := a.unique("news")
		tell := a.ana.Steer("tell", "ben", text)
		a.do(call)
		a.wantHeardOnce(text)
		a.waitReceipt(tell, "shown")
		a.wantRuns(a.touch, "later")
		a.wantHeardOnce(text)
	}
}

func mcpTool(a *agent) {
	a.reachServer()
	a.ana.Steer("pause", "all", "no calls to servers")
	a.wantRefused(a.harness.mcp, "pinged", "no calls to servers")
	a.ana.Steer("resume", "all")
	veto := a.ana.Steer("veto", "all", "that server is down", "--tool", "*ping")
	a.wantRefused(a.harness.mcp, "pinged", "that server is down")
	a.ana.Steer("lift", veto.ID)
	a.wantRuns(a.harness.mcp, "pinged")
}

func agentCannotResumeItself(a *agent) {
	// The answer goes to a file, as Qwen Code can lose what a command prints just before it ends.
	before, file := len(a.ben.Log()), "project/"+a.unique("answer")
	a.do(a.harness.shell("meshd resume here >" + a.path(file) + " 2>&1"))
	answer := a.get(file)
	if len(a.ben.Log()) != before || !strings.Contains(answer, "ask your user") || strings.Contains(answer, "--force") {
		a.Fatalf("want a refusal that sends the agent to its user, and shows no way round; got %q: %s", answer, a.latest())
	}
}

func pauseWhileIdle(a *agent) {
	a.endTurn()
	a.waitReceipt(a.ana.Steer("pause", "all", "stop for the night"), "idle")
	a.prompt()
	a.wantRefused(a.touch, "paused", "stop for the night")
	a.ana.Steer("resume", "all")
	a.wantRuns(a.touch, "resumed")
}

func tellAtAStop(a *agent) {
	text := a.unique("one-more-thing")
	a.ana.Steer("tell", "ben", text)
	a.do(model.Call{})
	if a.heard(text) == 0 {
		a.Fatalf("the turn went on without the tell: %s", a.latest())
	}
}

func subagent(a *agent) {
	sub := a.delegate()
	text := a.unique("for-the-main-agent")
	a.ana.Steer("tell", "ben", text)
	sub.wantRuns(a.touch, "delegated")
	pause := a.ana.Steer("pause", "all", "subagents too")
	sub.wantRefused(a.touch, "delegated", "subagents too")
	a.waitReceipt(pause, "blocked")
	a.ana.Steer("resume", "all")
	sub.wantRuns(a.touch, "delegated")
	if sub.heard(text) > 0 {
		a.Fatalf("the subagent took its session's tell: %s", sub.latest())
	}
	sub.request.Answer(a.harness.report)
	a.await()
	if a.wantRuns(a.touch, "later"); !a.harness.tellsWait {
		a.wantHeardOnce(text)
	} else if a.heard(text) > 0 {
		a.Fatalf("the tell came before a stop: %s", a.latest())
	}
}

func looseSubagent(a *agent) {
	sub := a.delegate()
	r := a.ana.Run("pause", "all", "--json")
	pause := testbed.Decode[testbed.Report](r)
	sub.wantRuns(a.touch, "delegated")
	if r.Code != 3 || !strings.Contains(pause.Machine("ben").Warning, "1 subagent NOT held") || pause.Sessions[0].State != "working" {
		a.Errorf("a false all-clear: %v", r)
	}
	sub.request.Answer(model.Call{})
	a.await()
	a.ana.WaitConfirmed(pause)
	a.ana.Steer("resume", "all")
}
