package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// A crash is one run of a scenario, in which one process is killed after a given step.
type crash struct {
	*testing.T
	*testbed.Cluster
	step int
	// killed is set unless the process had fewer steps than that.
	killed bool
}

// killAtEveryStep runs a scenario on new machines once for each step of its writer, and once with no kill.
func killAtEveryStep(t *testing.T, scenario func(*crash)) {
	const most = 200
	ran := 0
	for step := 1; step <= most; step++ {
		c := &crash{step: step}
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			c.T, c.Cluster = t, testbed.Local(t, programs)
			ran++
			scenario(c)
		})
		switch {
		case c.T == nil: // -run has picked another step.
		case c.Skipped():
			t.SkipNow()
		case !c.killed && step == 1:
			t.Fatal("nothing was killed")
		case !c.killed:
			t.Logf("%d kill points", step-1)
			return
		}
	}
	if ran == most {
		t.Errorf("the writer has over %d steps", most)
	}
}

// kill runs the scenario's writer, and reports whether that has printed anything.
func (c *crash) kill(n *testbed.Node, command testbed.Command) (r testbed.Result, reported bool) {
	r = n.SpawnUntil(command, c.step, "").Wait()
	c.killed = r.Code < 0
	return r, r.Stdout != ""
}

func (c *crash) killMeshd(n *testbed.Node, args ...string) (reported bool) {
	_, reported = c.kill(n, testbed.Command{Args: args})
	return reported
}

// machine returns one with no daemon, on which init has run with the arguments.
func (c *crash) machine(args ...string) *testbed.Node {
	n := c.Node("ana")
	n.Must(append([]string{"init", "--name", "ana"}, args...)...)
	return n
}

// wantNoLitter wants none of the temporary files of a replacement in a store.
func (c *crash) wantNoLitter(n *testbed.Node) {
	c.Helper()
	if litter, _ := filepath.Glob(n.Store + "/.*[0-9]"); len(litter) > 0 {
		c.Errorf("left behind: %s", litter)
	}
}

func generic(event string, args ...string) testbed.Command {
	return testbed.Command{Program: testbed.MeshdHook, Args: append([]string{"generic"}, args...), Stdin: `{"session":"s",` + event + "}"}
}

func shellCall(command string, args ...string) testbed.Command {
	return generic(fmt.Sprintf(`"event":"pre-tool","tool":"sh","command":%q`, command), args...)
}

func answerOn(n *testbed.Node, hook testbed.Command) testbed.Answer {
	return n.Spawn(hook).Wait().Answer()
}

func refuses(n *testbed.Node, command string) bool { return answerOn(n, shellCall(command)).Deny != "" }

func killInEach(t *testing.T, scenarios map[string]func(*crash)) {
	t.Parallel()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			killAtEveryStep(t, scenario)
		})
	}
}

func TestAKillAtEveryStepOf(t *testing.T) {
	killInEach(t, map[string]func(*crash){
		"own rules":         func(c *crash) { applyingRules(c, c.machine("--local")) },
		"an allow's use":    usingAnAllow,
		"a trip by repeats": repeating,
		"a trip by tokens":  spending,
		"a claimed call":    claimingACall,
		"a withdrawal":      withdrawing,
		"a resume":          func(c *crash) { resuming(c, c.machine("--local"), func() {}) },
		"a history's copy":  copyingHistory,
	})
}

func TestAtLengthAKillAtEveryStepOf(t *testing.T) {
	testbed.OnlyInFull(t)
	killInEach(t, map[string]func(*crash){
		"the team's rules": func(c *crash) { applyingRules(c, c.machine("acme")) },
		"a request":        asking,
		"a parked request": parking,
		"an allow":         allowing,
		"a claimed result": claimingAResult,
		"a revocation":     revoking,
		"a pass":           makingAPass,
		"a leave":          leavingTheTeam,
		"a second team":    meetingATeam,
		"a stop":           func(c *crash) { stopping(c, c.machine("--local"), func() {}) },
	})
}

func applyingRules(c *crash, n *testbed.Node) {
	n.Send("rules", "apply", rulesOn(n, "both block dropdb", "old block helm"))
	apply := []string{"rules", "apply", rulesOn(n, "both block dropdb", "new block terraform")}
	reported := c.killMeshd(n, apply...)
	if old, next := refuses(n, "helm"), refuses(n, "terraform"); old == next || reported && old || !refuses(n, "dropdb") {
		c.Fatalf("the old rule holds: %t, the new one: %t, reported: %t", old, next, reported)
	}
	n.Send(apply...)
	if refuses(n, "helm") || !refuses(n, "terraform") || n.Must("rules", "--toml").Stdout != n.ReadFile("../rules.toml") {
		c.Error("the next command did not apply the rules")
	}
	c.wantNoLitter(n)
}

// underAsk returns a machine on which helm needs an answer.
func underAsk(c *crash) *testbed.Node {
	n := c.machine("--local")
	n.Send("rules", "apply", rulesOn(n, "prod ask helm"))
	return n
}

func asking(c *crash) {
	n := underAsk(c)
	c.kill(n, shellCall("helm"))
	refused := refuses(n, "helm")
	open := testbed.JSON[[]testbed.Request](n, "requests")
	if !refused || len(open) != 1 {
		c.Fatalf("refused: %t, with the requests %+v", refused, open)
	}
	if n.Send("allow", open[0].ID); refuses(n, "helm") || !refuses(n, "helm") {
		c.Error("the allow did not let just one call through")
	}
}

func parking(c *crash) {
	n := underAsk(c)
	call := shellCall("helm", "--timeout", "10m")
	allow := func(hook *testbed.Process) testbed.Result {
		var open []testbed.Request
		c.Wait("the call asks or ends", func() bool {
			open = testbed.JSON[[]testbed.Request](n, "requests")
			return len(open) > 0 || hook.Done()
		})
		if len(open) > 0 {
			n.Run("allow", open[0].ID) // It fails if the hook has been killed since.
		}
		return hook.Wait()
	}
	c.killed = allow(n.SpawnUntil(call, c.step, "")).Code < 0
	if !refuses(n, "helm") {
		c.Fatal("the answer to a call that is gone has let another through")
	}
	if answer := allow(n.Spawn(call)).Answer(); answer.Deny != "" || !refuses(n, "helm") {
		c.Errorf("the next allow did not let just one call through: %+v", answer)
	}
	n.WaitRequests(1)
}

func allowing(c *crash) {
	n := underAsk(c)
	refuses(n, "helm")
	allow := []string{"allow", n.WaitRequests(1)[0].ID}
	if !c.killMeshd(n, allow...) {
		n.Run(allow...) // It fails if the first has counted.
	}
	if refuses(n, "helm") || !refuses(n, "helm") {
		c.Error("the allow did not let just one call through")
	}
}

func usingAnAllow(c *crash) {
	n := underAsk(c)
	refuses(n, "helm")
	n.Send("allow", n.WaitRequests(1)[0].ID)
	// A harness runs the tool if its hook dies with no answer, so the killed call counts as let through.
	if _, refused := c.kill(n, shellCall("helm")); refused {
		c.Fatal("the allowed call was refused")
	}
	marks, _ := os.ReadDir(n.Store + "/hook/used")
	if used := len(marks) > 0; refuses(n, "helm") != used || !used && !c.killed || !refuses(n, "helm") {
		c.Fatalf("the allow let a second call through, or none; used by the killed one: %t", used)
	}
	if n.Send("allow", n.WaitRequests(1)[0].ID); refuses(n, "helm") {
		c.Error("the next allow does not work")
	}
}

func repeating(c *crash) {
	n := c.machine("--local")
	applyFile(n, `rule = [{name = "runaway", repeats = 3, action = "stop"}]`)
	agent, command := atWork(n, "s")
	failure := (&testbed.Agent{Node: n, ID: "s"}).Command("PostToolUseFailure")
	answerOn(n, failure)
	answerOn(n, failure)
	c.kill(n, failure)
	// The killed call may go uncounted, but not those before it.
	if !agent.Refused("s") {
		if answerOn(n, failure); !c.killed || !agent.Refused("s") {
			c.Fatal("the limit does not hold")
		}
	}
	n.Must("status")
	waitState(c.T, "suspended", command)
	n.Send("resume", "s")
	if wantState(c.T, "running", command); agent.Refused("s") {
		c.Error("the resume did not end the hold")
	}
}

func spending(c *crash) {
	n := c.machine("--local")
	applyFile(n, `rule = [{name = "budget", tokens = 1000}]`)
	total := func(tokens int) testbed.Command { return generic(fmt.Sprint(`"event":"post-tool","tokens":`, tokens)) }
	answerOn(n, total(400))
	c.kill(n, total(1200))
	counted := testbed.JSON[[]struct{ Tokens int }](n, "sessions")[0].Tokens
	if held := refuses(n, "ls"); counted != 1200 && (counted != 400 || !c.killed) || held != (counted == 1200) {
		c.Fatalf("with %d tokens, held: %t", counted, held)
	}
	answerOn(n, total(1300))
	wantWords(c.T, "the refusal", answerOn(n, shellCall("ls")).Deny, "rule budget")
	if n.Send("resume", "s"); refuses(n, "ls") {
		c.Error("the resume did not end the hold")
	}
}

func claimingACall(c *crash) {
	n := c.machine("--local")
	n.Send("veto", "here", "not today", "--command", "helm")
	first, _ := c.kill(n, shellCall("helm", "--from", "project"))
	for _, entry := range [][]string{{"--from", "system"}, nil, {"--from", "project"}} {
		wantWords(c.T, fmt.Sprint("after ", first, ", the refusal of the entry ", entry), answerOn(n, shellCall("helm", entry...)).Deny, "not today")
	}
}

func claimingAResult(c *crash) {
	n := c.machine("--local")
	answerOn(n, generic(`"event":"start"`))
	n.Send("tell", "here", "mind the gap")
	both := func(tool string) (shown string) {
		for _, entry := range [][]string{{"--from", "project"}, nil} {
			shown += answerOn(n, generic(`"event":"post-tool","tool":"`+tool+`"`, entry...)).Context
		}
		return shown
	}
	first, _ := c.kill(n, generic(`"event":"post-tool","tool":"a"`, "--from", "project"))
	wantWords(c.T, "what was shown", first.Stdout+answerOn(n, generic(`"event":"post-tool","tool":"a"`)).Context+both("b"), "mind the gap")
	n.Send("tell", "here", "once only")
	if shown := both("c"); strings.Count(shown, "once only") != 1 || strings.Contains(shown, "mind the gap") {
		c.Errorf("the next event showed %q", shown)
	}
}

// revoking takes off an admin who has a veto in force, has made a pass, and came by a ticket that still works.
func revoking(c *crash) {
	ana, ben := c.Found("ana"), c.Node("ben")
	ben.Must("join", ana.Invite("admin", "--uses", "5"), "--name", "ben")
	passFrom(ben)
	ben.Send("veto", "all", "not today", "--command", "helm")
	ben.Start()
	left := func() (parts []bool) {
		members := ana.Must("members", "--json").Stdout
		tickets := testbed.JSON[[]struct{ ID string }](ana, "invite", "list")
		return []bool{strings.Count(members, `"role":"admin"`) > 1, strings.Contains(members, `"role":"guest"`), len(tickets) > 0, refuses(ana, "helm")}
	}
	c.Wait("ana has all of ben's", func() bool { return !slices.Contains(left(), false) })
	ben.Kill()
	ana.Kill()
	reported := c.killMeshd(ana, "members", "revoke", "ben")
	// The veto may hold until the next writer has been.
	if parts := left(); parts[0] != parts[1] || parts[0] != parts[2] || parts[0] && !parts[3] || reported && parts[3] {
		c.Fatalf("of the member, pass, ticket and veto there are left %v; reported: %t", parts, reported)
	}
	if ana.Must("members", "revoke", "ben"); slices.Contains(left(), true) {
		c.Errorf("after the next command there are left %v", left())
	}
}

func makingAPass(c *crash) {
	n := c.Found("ana")
	n.Stop()
	listed := func() bool { return strings.Contains(n.Must("members").Stdout, "a pass") }
	if reported := c.killMeshd(n, "pass", "ci"); listed() {
		n.Must("members", "revoke", "ci")
	} else if reported {
		c.Fatal("the pass that was printed is lost")
	}
	if passFrom(n); !listed() {
		c.Error("the next pass is lost")
	}
}

func withdrawing(c *crash) {
	n := c.Found("ana")
	type ticket struct{ ID string }
	stays, goes := testbed.JSON[ticket](n, "invite"), testbed.JSON[ticket](n, "invite")
	n.Kill()
	reported := c.killMeshd(n, "invite", "withdraw", goes.ID)
	if open := testbed.JSON[[]ticket](n, "invite", "list"); !slices.Contains(open, stays) || reported && len(open) != 1 {
		c.Fatalf("open are %v; reported: %t", open, reported)
	}
	n.Must("invite", "withdraw", goes.ID)
	if open := testbed.JSON[[]ticket](n, "invite", "list"); !slices.Equal(open, []ticket{stays}) {
		c.Errorf("after the next command, open are %v", open)
	}
	c.wantNoLitter(n)
}

func leavingTheTeam(c *crash) {
	n := c.machine("acme")
	n.Send("rules", "apply", rulesOn(n, "prod block helm"))
	if !c.killMeshd(n, "leave") {
		n.Run("leave") // It fails if the first has counted.
	}
	n.Must("init", "zenith", "--name", "ana")
	// That note keeps the old team's sessions from the new one.
	if n.ReadFile("hook/left") == "" || refuses(n, "helm") {
		c.Error("the leaving is not noted, or the old team's rule holds")
	}
}

func meetingATeam(c *crash) {
	n := c.machine("acme")
	n.Must("install", "claude")
	n.Generic(testbed.Event{Event: "start", Session: "s", Cwd: "/work/acme"})
	n.Must("--store", n.Home+"/other", "init", "zenith", "--name", "ana")
	install := []string{"--store", n.Home + "/other", "install", "claude"}
	c.killMeshd(n, install...)
	wantWords(c.T, "the settings", n.ReadFile("../.claude/settings.json"), n.Store)
	n.Must(install...)
	wantWords(c.T, "the settings", n.ReadFile("../.claude/settings.json"), n.Store, n.Home+"/other")
	wantWords(c.T, "the folders that acme goes on seeing", n.ReadFile("hook/announced.json"), "/work/acme")
	if told := n.Run("doctor").Stdout; strings.Count(told, "zenith") != 1 {
		c.Errorf("doctor does not name the other team once: %s", told)
	}
}

// longReason does not fit into what is left of a block of the log.
var longReason = strings.Repeat("the disk is full ", 230)

// treeOn starts a session with a command of two processes.
func treeOn(c *crash, n *testbed.Node) (*testbed.StandIn, []testbed.Child) {
	agent, shell := atWork(n, "s")
	c.Wait("the command runs", func() bool { return hasChild(shell) })
	return agent, []testbed.Child{shell, {ID: childrenOf(shell.PID)[0].ID}}
}

func stopping(c *crash, n *testbed.Node, before func()) {
	agent, tree := treeOn(c, n)
	before()
	if reported := c.killMeshd(n, "stop", "here", longReason); agent.Refused("s") {
		n.Must("status")
		for _, process := range tree {
			waitState(c.T, "suspended", process)
		}
	} else if reported {
		c.Fatal("the stop that was reported is lost")
	}
	n.Send("resume", "here")
	wantState(c.T, "running", tree...)
}

func resuming(c *crash, n *testbed.Node, before func()) {
	agent, tree := treeOn(c, n)
	n.Send("stop", "here")
	before()
	if reported := c.killMeshd(n, "resume", "here", longReason); agent.Refused("s") {
		if wantState(c.T, "suspended", tree...); reported {
			c.Fatal("the resume that was reported is lost")
		}
		n.Send("resume", "here")
	}
	// With no stop left, the keeper continues them unasked.
	for _, process := range tree {
		waitState(c.T, "running", process)
	}
}

// copyingHistory kills an admin's daemon while it adds a member's calls to its copy, which is all that is left after a revocation.
func copyingHistory(c *crash) {
	ana := c.Found("ana", "--round", "100ms")
	ben := c.Join(ana, "ben", "member", "--round", "100ms")
	c.WaitConnected()
	ana.Steer("pause", "all", "--also-new")
	call := func(session string) { ben.Generic(testbed.Event{Event: "pre-tool", Session: session}) }
	copied := func(session string) bool { return strings.Contains(copiesOn(ana), `"session":"`+session+`"`) }
	call("first")
	c.Wait("ana has a copy", func() bool { return copied("first") })
	ana.Stop()
	call("second")
	daemon := ana.SpawnUntil(testbed.Command{Args: []string{"run", "--round", "100ms", "--listen", "/ip4/127.0.0.1/tcp/0"}}, c.step, "copy")
	c.Wait("the daemon is killed or has the call", func() bool { return daemon.Done() || copied("second") })
	call("third")
	c.Wait("the daemon is killed or has gone on", func() bool { return daemon.Done() || copied("third") })
	c.killed = daemon.Done()
	if daemon.Kill(); !copied("first") {
		c.Fatal("the copy has lost a call")
	}
	ana.Start()
	c.WaitConnected()
	ana.Must("members", "revoke", "ben")
	ben.Kill()
	wantWords(c.T, "the history", ana.Must("history").Stdout, "first on ben had 1 call", "second on ben had 1 call", "third on ben had 1 call")
}
