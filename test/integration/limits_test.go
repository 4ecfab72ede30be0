package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func applyFile(n *testbed.Node, file string, flags ...string) testbed.Result {
	n.WriteFile("../rules.toml", file)
	return n.Run(append([]string{"rules", "apply", n.Home + "/rules.toml", "--timeout", "45s"}, flags...)...)
}

// notifyInto has a machine's notify program keep its events, and returns what reads them.
func notifyInto(n *testbed.Node) func() string {
	n.WriteFile("config.toml", fmt.Sprintf("notify = ['/bin/sh', '-c', '/bin/cat >>%s/notified']\n", n.Home)+n.ReadFile("config.toml"))
	return func() string { return n.ReadFile("../notified") }
}

func TestAMachinesOwnLimitDoesNotAskForADaemonThatRuns(t *testing.T) {
	n := alone(t)
	n.Start()
	for range 2 { // The second finds the rules in force.
		if r := applyFile(n, `rule = [{name = "night", reason = "nobody is awake", working_for = "3h"}]`); r.Code != 0 || strings.Contains(r.Stdout, "no daemon") {
			t.Errorf("got %v", r)
		}
	}
}

func TestTheReadmesLimitHoldsALoopWithNoTeamOrDaemon(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	c := testbed.Local(t, programs)
	ana := c.Node("ana")
	file := regexp.MustCompile(`echo '(.*)' \| meshd rules apply -`).FindSubmatch(readme)[1]
	wantResult(t, applyFile(ana, string(file)), 0, "with no daemon, the limit on working_for")
	notified, agent := notifyInto(ana), ana.Claude("loop", "")
	var heard string
	for range 10 {
		if refusal := agent.Try(); refusal != "" {
			t.Fatal(refusal)
		}
		heard += agent.Play("PostToolUseFailure").Context
	}
	if wantWords(t, "the refusal", agent.Try(), "rule runaway", "10 repeats"); strings.Count(heard, "warning") != 1 {
		t.Errorf("the agent heard %q", heard)
	}
	c.Wait("the owner is told", func() bool { return strings.Contains(notified(), `"event":"limit"`) })
	wantWords(t, "the sessions", ana.Must("sessions", "--json").Stdout, `"repeats":10`, `"limit":"runaway"`, `"paused":true`)
	wantWords(t, "the sessions", ana.Must("sessions", "--attention").Stdout, "is held by the rule runaway until a resume: 10 repeats")
	wantWords(t, "the status line", ana.Must("status", "--line").Stdout, "1 at a limit")
	wantWords(t, "the rules", ana.Must("rules", "--json").Stdout, `"action":"pause","hits":1`, `"repeats":10`)
	wantWords(t, "doctor", ana.Run("doctor").Stdout, "held by this machine's rule runaway")
	wantWords(t, "the resume", ana.Must("resume", "loop").Stdout, "ends the hold of the rule runaway")
	if refusal := agent.Try(); refusal != "" || strings.Count(notified(), `"event":"limit"`) != 1 {
		t.Errorf("after the resume: %q, and the owner was told %s", refusal, notified())
	}
}

func TestALimitStopsASessionWithNoDaemon(t *testing.T) {
	n := alone(t)
	agent, command := atWork(n, "s")
	_, neighbours := atWork(n, "other")
	applyFile(n, `rule = [{name = "runaway", repeats = 3, action = "stop"}]`)
	for range 3 {
		agent.Fire("PostToolUseFailure", "s")
	}
	waitState(t, "suspended", command)
	wantState(t, "running", neighbours)
	n.Steer("resume", "s")
	waitState(t, "running", command)
}

func TestTheDaemonStopsALongCommandAndATeammateResumesIt(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	notified := notifyInto(ben)
	_, command := atWork(ben, "s")
	applyFile(ana, `rule = [{name = "night", reason = "nobody is awake", working_for = "1s", action = "stop"}]`)
	waitState(t, "suspended", command)
	c.Wait("ben is told, and ana sees it", func() bool {
		return strings.Contains(notified(), `"rule":"night"`) && strings.Contains(ana.Must("sessions", "--json").Stdout, `"stopped":true`)
	})
	wantWords(t, "the sessions", ana.Must("sessions", "--json").Stdout, `"limit":"night"`, "since the last prompt, and the limit is 1s: nobody is awake")
	wantWords(t, "the history", ana.Must("history").Stdout, "night", "since the last prompt")

	wantResult(t, ana.Run("wait", "s@ben", "--timeout", "0"), 3, "still paused")

	// A higher limit leaves the hold to a person.
	applyFile(ana, `rule = [{name = "night", working_for = "1h", action = "stop"}]`)
	wantState(t, "suspended", command)
	wantWords(t, "the resume", ana.Must("resume", "ben", "--timeout", "45s").Stdout, "ends the hold of the rule night on s@ben")
	waitState(t, "running", command)
}

func TestALimitThatAHarnessCannotMeasureIsNamed(t *testing.T) {
	t.Parallel()
	ana := testbed.Local(t, programs).Node("ana")
	if err := os.MkdirAll(filepath.Join(ana.Home, ".agents"), 0o700); err != nil {
		t.Fatal(err)
	}
	ana.Must("install", "goose", "claude")
	wantResult(t, applyFile(ana, `rule = [{name = "loop", repeats = 5}]`), 0, "counts only calls that fail in Goose")
	const lacks = "tokens of the rule budget cannot be measured in Goose"
	report := applyFile(ana, `rule = [{name = "budget", tokens = 1_000}]`, "--json")
	if wantResult(t, report, 3, lacks); strings.Contains(report.Stdout, "Claude") {
		t.Errorf("the report is %s", report.Stdout)
	}
	wantWords(t, "doctor", ana.Run("doctor").Stdout, lacks)
}
