package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// hammer is a command that ends by itself after some minutes.
const hammer = "sleep 300; true"

func commandOf(session string) string {
	return "AI_AGENT=claude-code_agent CLAUDE_CODE_SESSION_ID=" + session
}

// atWork starts a session in mid-turn, with a command that runs.
func atWork(n *testbed.Node, id string) (*testbed.StandIn, testbed.Child) {
	agent := n.Launch("claude", "shop")
	agent.Fire("SessionStart", id)
	agent.Fire("UserPromptSubmit", id)
	return agent, agent.Start(commandOf(id), hammer, false)
}

func childrenOf(pid int) []sys.Process {
	return slices.DeleteFunc(sys.All(), func(p sys.Process) bool { return p.Parent != pid })
}

func hasChild(c testbed.Child) bool { return len(childrenOf(c.PID)) > 0 }

func wantState(t *testing.T, want string, children ...testbed.Child) {
	t.Helper()
	for i, c := range children {
		if got := c.State(); got != want {
			t.Fatalf("process %d of %d is %s, want %s", i+1, len(children), got, want)
		}
	}
}

func waitState(t *testing.T, want string, c testbed.Child) {
	t.Helper()
	testbed.Local(t, programs).Wait("the command is "+want, func() bool { return c.State() == want })
}

func TestStopSignalsOnlyTheSessionsCommands(t *testing.T) {
	n := alone(t)
	agent, command := atWork(n, "s")
	orphan := agent.Start(commandOf("s"), "exec "+programs.Shell()+" -c '"+hammer+"'", true)
	_, neighbours := atWork(n, "other")
	_, namesakes := atWork(testbed.Local(t, programs).Node("elsewhere"), "s")
	spared := []testbed.Child{
		neighbours, namesakes,
		agent.Serve("AI_AGENT=claude-code_harness CLAUDE_CODE_SESSION_ID=s", "-c '"+hammer+"'"),
		agent.Serve("-i HOME=/ PATH=/usr/bin", "-c '"+hammer+"'"),
		agent.Start(commandOf("s"), "exec meshd log --follow", false),
	}
	byHand := agent.Start(commandOf("s"), "exec sleep 300", false)
	testbed.Local(t, programs).Wait("its shell has made way", func() bool { p, _ := sys.Read(byHand.PID); return p.Name == "sleep" })
	if err := byHand.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	waitState(t, "suspended", byHand)
	testbed.Local(t, programs).Wait("the two shells have children, and meshd runs", func() bool {
		return len(n.Sessions()[0].Running) == 3 && strings.Count(n.Must("sessions").Stdout, "sleep") == 4
	})

	stop := n.Steer("stop", "s")
	wantState(t, "suspended", command, orphan)
	wantState(t, "running", spared...)
	if got := stop.Session("s"); got.Suspended != 4 || got.State != "blocked" || stop.Kind != "stop" || !agent.Refused("s") {
		t.Errorf("got %+v", stop)
	}
	n.Steer("resume", "here")
	wantState(t, "running", command, orphan)
	wantState(t, "suspended", byHand)
}

func TestStopKnowsEachHarnesssMark(t *testing.T) {
	for harness, marks := range map[string][2]string{
		"codex":   {"CODEX_SESSION_ID=s", ""},
		"gemini":  {"GEMINI_CLI=1 GEMINI_CLI_IN_SHELL=1", "GEMINI_CLI=1"},
		"generic": {"MESHD_SESSION=s", "MESHD_SESSION=unknown"},
	} {
		t.Run(harness, func(t *testing.T) {
			n := alone(t)
			agent := n.Launch(harness, "shop")
			agent.Fire("SessionStart", "s", fmt.Sprintf(`"event":"start","session":"s","pid":%d`, agent.PID))
			visibly := programs.Shell() + " -c '" + hammer + "'"
			command, helper := agent.Start(marks[0], visibly+"; true", false), agent.Start(marks[1], visibly+"; true", false)
			testbed.Local(t, programs).Wait("both have begun", func() bool { return hasChild(command) && hasChild(helper) })
			n.Steer("stop", "here")
			wantState(t, "suspended", command)
			wantState(t, "running", helper)
			n.Steer("resume", "here")
			wantState(t, "running", command)
		})
	}
}

// briefStop is how long a stop lasts whose expiry a test waits for. On a busy machine it must still outlast its confirmation.
const briefStop = "12s"

func TestStopWithNoDaemonCatchesLaterCommandsAndEndsOnTime(t *testing.T) {
	n := alone(t)
	agent, command := atWork(n, "s")
	n.Steer("stop", "here", "--for", briefStop)
	late := agent.Start(commandOf("s"), hammer, false)
	waitState(t, "suspended", late)
	waitState(t, "running", command)
	waitState(t, "running", late)
}

func TestStopLeavesNothingSuspended(t *testing.T) {
	type scene struct {
		ana, ben *testbed.Node
		agent    *testbed.StandIn
		stop     string
	}
	for name, end := range map[string]func(scene){
		"lift":      func(s scene) { s.ana.Steer("lift", s.stop) },
		"demotion":  func(s scene) { s.ana.Must("members", "set", "ben", "member") },
		"leave":     func(s scene) { s.ana.Must("leave") },
		"uninstall": func(s scene) { s.ana.Must("uninstall") },
		"a crash":   func(s scene) { s.ana.Kill(); s.ana.Must("resume", "here") },
		"a crash, and the expiry": func(s scene) {
			s.ben.Steer("stop", "all", "--for", briefStop)
			s.ben.Steer("lift", s.stop)
			s.ana.Kill()
		},
		"a crash of the keeper too": func(s scene) {
			expiring := s.ben.Steer("stop", "all", "--for", briefStop)
			s.ben.Steer("lift", s.stop)
			s.ana.Freeze()
			for _, p := range childrenOf(s.ana.PID()) {
				_ = p.Signal(syscall.SIGKILL)
			}
			s.ana.Kill()
			time.Sleep(time.Until(expiring.Expires))
			s.ana.Status()
		},
		"a restart":           func(s scene) { s.ana.Kill(); s.ben.Send("resume", "all"); s.ana.Start() },
		"the harness's death": func(s scene) { s.agent.Kill(); s.ben.Steer("resume", "all") },
		"the store's removal": func(s scene) { _ = os.RemoveAll(s.ana.Store) },
		"the loss of the record, and a resume": func(s scene) {
			_ = os.Remove(store.Dir(s.ana.Store).Path(store.Suspended))
			s.ben.Steer("resume", "all")
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, ana, ben := pair(t)
			ana.Must("install", "claude")
			agent, command := atWork(ana, "s")
			stop := ben.Steer("stop", "all")
			wantState(t, "suspended", command)
			end(scene{ana, ben, agent, stop.ID})
			waitState(t, "running", command)
		})
	}
}

func TestStopOfATeammatesDoesNoMoreThanTheOwnerAllows(t *testing.T) {
	for setting, want := range map[string]string{"": "suspended", "none": "running", "kill": "gone"} {
		t.Run(setting, func(t *testing.T) {
			_, ana, ben := pair(t)
			ben.Must("install", "claude")
			if setting != "" {
				ben.WriteFile("config.toml", fmt.Sprintf("accept_stops = %q", setting))
				ben.Status()
			}
			agent, command := atWork(ben, "s")
			stubborn := agent.Start(commandOf("s"), `trap "" TERM; `+hammer, false)
			result := ana.Run("stop", "all", "--kill", "--timeout", "45s", "--json")
			r := testbed.Decode[testbed.Report](result)
			if (result.Code == 0) != (want != "running") {
				t.Error(result)
			}
			wantState(t, want, command, stubborn)
			if killed := r.Session("s").Killed > 0; killed != (want == "gone") || killed == strings.Contains(r.Machine("ben").Warning, "accept_stops") {
				t.Errorf("got %+v", r)
			}
			ben.Steer("stop", "here", "--kill")
			wantState(t, "gone", command, stubborn)
		})
	}
}

func TestAKeyMakesARepeatedAlertOnePause(t *testing.T) {
	_, ana, ben := pair(t)
	a := ben.Claude("s", "")
	other := ana.Steer("pause", "all", "another matter")
	for range 3 {
		ana.Steer("pause", "all", "the alert", "--key", "db")
	}
	if got := ben.Status().InForce; len(got) != 2 {
		t.Errorf("in force: %+v", got)
	}
	ana.Steer("lift", "--key", "db")
	wantWords(t, "the refusal", a.Try(), "another matter")
	wantResult(t, ana.Run("lift", "--key", "db"), 1, "no line with the key")
	ana.Steer("lift", other.ID)
	crew{a}.free(t)

	ana.Steer("pause", "all", "--key", "db")
	ana.Steer("pause", "here", "--key", "db")
	a.WaitFree()
}

func TestASecondAddressIsNotTakenForTheReason(t *testing.T) {
	_, ana, _ := pair(t)
	for _, args := range [][]string{{"ana", "ben"}, {"ana", "and", "Ben"}, {"ana", "ben", "the reason"}, {"ben", "lane:ci"}} {
		wantResult(t, ana.Run(append([]string{"pause"}, args...)...), 2, "takes only one")
	}
	if got := ana.Log(); len(got) != 0 {
		t.Errorf("sent %+v", got)
	}
	ana.Must("tell", "here", "ben", "is", "away")
	ana.Must("pause", "here", "ben is deploying")
}
