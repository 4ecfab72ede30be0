package integration

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// A shop is a machine with one session in mid-turn, and a forest for it to run.
type shop struct {
	*forest
	n     *testbed.Node
	agent *testbed.StandIn
}

func openShop(t *testing.T) shop {
	return shopOn(t, alone(t))
}

func shopOn(t *testing.T, n *testbed.Node) shop {
	s := shop{newForest(t, n.Home+"/jobs", 1), n, n.Launch("claude", "shop")}
	s.agent.Fire("SessionStart", "s")
	s.agent.Fire("UserPromptSubmit", "s")
	return s
}

func (s shop) call(text string) (finish func()) {
	_, finish = s.agent.Call("s", commandOf("s"), text)
	return finish
}

// wantStill wants no worker to tick for a while.
func (f *forest) wantStill() {
	f.t.Helper()
	before := f.ticks()
	time.Sleep(300 * time.Millisecond) // That nothing happens cannot be waited for.
	if after := f.ticks(); !maps.Equal(before, after) {
		f.t.Fatalf("the ticks went from %v to %v", before, after)
	}
}

// wantNamed wants a stop to exit 3, and ps to give a reason.
func (s shop) wantNamed(why string) (id string) {
	s.t.Helper()
	r := s.n.Run("stop", "here", "--json")
	rows := testbed.JSON[[]testbed.Row](s.n, "ps")
	if r.Code != 3 || !slices.ContainsFunc(rows, func(r testbed.Row) bool { return r.State == "unreached" && strings.Contains(r.Why, why) }) {
		s.t.Fatalf("want exit 3, and ps to say %q: %v\n%+v", why, r, rows)
	}
	return testbed.Decode[testbed.Report](r).ID
}

func needs(t *testing.T, tools ...string) {
	t.Helper()
	if err := testbed.CanUnshare(tools...); err != nil {
		testbed.Lacks(t, testbed.RequireNamespaces, err)
	}
}

func TestStopIsNotNoticedByAParentThatWatchesItsChild(t *testing.T) {
	needs(t, "script", "runuser")
	s := openShop(t)
	var want []string
	for _, wrapper := range []string{"%s", "script -qec '%s' /dev/null", "/usr/sbin/runuser -u root -- %s", "su root -c '%s'"} {
		command, done := s.worker(0)
		text, _ := s.then(fmt.Sprintf(wrapper, command), done)
		s.call("bash " + s.script("set -m; "+text))
		want = append(want, "done\n", "0 done\n")
	}
	for range 15 {
		s.awaitTicks(1)
		s.n.Steer("stop", "here")
		s.n.Steer("resume", "here")
	}
	if got := s.finish(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// tmux returns the start of a command line for a server of the test's own.
func (s shop) tmux() string {
	needs(s.t, "tmux")
	socket := s.n.Home + "/tmux"
	s.t.Cleanup(func() { _ = exec.Command("tmux", "-S", socket, "kill-server").Run() })
	return "SHELL=/bin/bash tmux -S " + socket + " "
}

func TestStopLeavesAPersonsWindowsInAServerThatAnAgentStarted(t *testing.T) {
	s := openShop(t)
	tmux := s.tmux()
	job, _ := s.worker(1)
	s.call(tmux + "new -d -s work " + testbed.Quote(job+"; true"))()
	s.agent.Fire("Stop", "s")
	s.agent.Fire("SessionEnd", "s")
	s.agent.Kill()

	own := newForest(t, s.n.Home+"/own", 1)
	own.untouched = true
	typed, _ := own.worker(1)
	window, _ := own.worker(0)
	orphan, _ := own.worker(3)
	cleared, _ := own.worker(1)
	keys := fmt.Sprintf("%s & (setsid %s &); (setsid env -i %s &)", typed, orphan, cleared)
	time.Sleep(100 * time.Millisecond) // A process's start is coarse.
	byPerson(t, s.n, tmux+"new -d -s mine; "+tmux+"send-keys -t mine "+testbed.Quote(keys)+" Enter; "+tmux+"new-window -d -t mine: "+testbed.Quote(window))
	own.awaitTicks(1)
	s.awaitTicks(1)
	types := func(command string) string {
		result := own.path(own.name())
		byPerson(t, s.n, tmux+"send-keys -t mine "+testbed.Quote(programs.Dir+"/meshd "+command+" >"+result+" 2>&1; echo exit $? >>"+result)+" Enter")
		var text []byte
		testbed.Local(t, programs).Wait("meshd "+command+" ends", func() bool { text, _ = os.ReadFile(result); return strings.Contains(string(text), "exit ") })
		return string(text)
	}

	wantWords(t, "the stop", types("stop here"), "exit 0")
	s.wantStill()
	own.awaitTicks(3)
	wantWords(t, "the resume", types("resume here"), "exit 0")
	s.awaitTicks(3)
	wantWords(t, "the kill", types("stop here --kill"), "exit 0")
	s.wantStill()
	own.awaitTicks(3)
	if got := own.finish(); slices.ContainsFunc(got, func(text string) bool { return text != "done\n" }) {
		t.Errorf("the person's commands wrote %q", got)
	}
}

func TestStopHoldsOrNamesAJobInAPersonsServer(t *testing.T) {
	s := openShop(t)
	tmux := s.tmux()
	own := newForest(t, s.n.Home+"/own", 1)
	window, _ := own.worker(1)
	byPerson(t, s.n, tmux+"new -d -s mine; "+tmux+"new -d "+testbed.Quote(window))
	own.awaitTicks(3) // A process's start is coarse.

	job, _ := s.worker(1)
	s.call(tmux + "ls; ssh -V; " + tmux + "new -d " + testbed.Quote(job))()
	s.awaitTicks(1)
	// The window's shell is in doubt until it waits for its next command.
	s.n.WaitConfirmed(s.n.Send("stop", "here"))
	s.wantStill()
	own.awaitTicks(3)
	s.n.Steer("resume", "here")

	// The server would continue this one, which is the first process in its terminal.
	leader := newForest(t, s.n.Home+"/leader", 1)
	s.call(tmux + "new -d " + testbed.Quote("perl "+leader.script("sleep 100")))()
	testbed.Local(t, programs).Wait("the server has started it", func() bool { return strings.Contains(s.n.Must("ps").Stdout, "perl") })
	s.wantNamed("would undo")
	s.n.Steer("resume", "here")

	s.call(tmux + "send-keys -t mine " + testbed.Quote("perl "+leader.script("sleep 100")) + " Enter")()
	testbed.Local(t, programs).Wait("the typed command is named", func() bool { return strings.Contains(s.n.Must("ps").Stdout, "may be an agent's") })
}

func TestStopNamesWhatItCouldOnlySuspendWithHarm(t *testing.T) {
	for name, command := range map[string]func(s shop, job string) string{
		"job control in a window": func(s shop, text string) string { return s.tmux() + "new -d bash " + s.script("set -m; "+text) },
		"a debugger": func(s shop, text string) string {
			s.check(os.Symlink("/bin/bash", s.path("gdb")))
			return s.path("gdb") + " " + s.script("set -m; "+text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			text, _ := s.then(s.worker(0))
			s.call(command(s, text))
			s.awaitTicks(1)
			s.wantNamed("would undo")
			s.n.Steer("resume", "here")
			if got := s.finish(); got[1] != "0 done\n" {
				t.Errorf("the next command wrote %q", got[1])
			}
		})
	}
}

func TestStopNamesAWindowsShellThatWorksByItself(t *testing.T) {
	s := openShop(t)
	s.call(s.tmux() + "new -d bash " + s.script("sleep 60 & for i in {1..600}; do : >"+s.path("began")+"; read -t 0.1; done"))()
	testbed.Local(t, programs).Wait("it runs", func() bool { _, err := os.Stat(s.path("began")); return err == nil })
	s.wantNamed("would undo")
}

func TestStopNamesWhatAnAgentMayHaveTyped(t *testing.T) {
	for name, command := range map[string]func(s shop) string{
		"from a script": func(s shop) string {
			job, _ := s.worker(0)
			return "sh " + s.script(s.tmux()+"new -d -s w sh; "+s.tmux()+"send-keys -t w "+testbed.Quote(job)+" Enter")
		},
		"with a title": func(s shop) string {
			job, _ := s.worker(0)
			return s.tmux() + "new -d -s w; " + s.tmux() + "send-keys -t w " + testbed.Quote(job) + " Enter"
		},
		"as a later step": func(s shop) string {
			job, _ := s.worker(1)
			return s.tmux() + "new -d -s w; " + s.tmux() + "send-keys -t w " + testbed.Quote("sleep 2.5; "+job) + " Enter"
		},
		"into a terminal of its own": func(s shop) string {
			job, _ := s.worker(0)
			return "(echo " + testbed.Quote(job) + " >" + s.path("keys") + "; setsid script -qc 'exec bash' /dev/null <" + s.path("keys") + " &)"
		},
	} {
		t.Run(name, func(t *testing.T) {
			needs(t, "script")
			s := openShop(t)
			s.call(command(s))()
			s.awaitTicks(1)
			s.wantNamed("may be an agent's")
		})
	}
}

func TestStopLeavesAPersonsJobThatAnAgentOnlyRead(t *testing.T) {
	s := openShop(t)
	own := newForest(t, s.n.Home+"/own", 1)
	own.untouched = true
	job, _ := own.worker(1)
	finish := s.call(s.tmux() + "ls; wc " + strings.Fields(job)[1] + "; read _ <" + s.fifo())
	byPerson(t, s.n, "("+job+" &)")
	own.awaitTicks(1)
	s.check(os.WriteFile(s.path("fifo"), []byte("\n"), 0o600))
	finish()
	s.n.Run("stop", "here", "--kill") // macOS shows too little of the job to be sure that it is the person's.
	own.awaitTicks(3)
}

func TestStopHoldsAScriptWithTheNameOfASharedServer(t *testing.T) {
	s := openShop(t)
	job, _ := s.worker(1)
	s.check(os.WriteFile(s.path("code"), []byte("#!/bin/sh\n"+job+"; true\n"), 0o700))
	s.call(s.path("code"))
	s.awaitTicks(1)
	s.n.Steer("stop", "here")
	s.wantStill()
}

func TestStopLeavesAKeyAgentAlone(t *testing.T) {
	needs(t, "ssh-agent", "ssh-add")
	s := openShop(t)
	socket := s.n.Home + "/keys"
	s.call("ssh-agent -a " + socket + " >" + s.path("agent"))()
	t.Cleanup(func() { _ = exec.Command("sh", "-c", ". "+s.path("agent")+"; ssh-agent -k").Run() })
	s.n.Steer("stop", "here", "--kill")
	out, _ := exec.Command("timeout", "30", "env", "SSH_AUTH_SOCK="+socket, "ssh-add", "-l").CombinedOutput()
	wantWords(t, "ssh-add", string(out), "no identities")
}

func TestStopHoldsWhatAServerRunsDuringACall(t *testing.T) {
	s := openShop(t)
	idle := newForest(t, s.n.Home+"/idle", 1)
	child, _ := idle.worker(0)
	job, _ := s.worker(1)
	server := s.agent.Serve("AI_AGENT=claude-code_harness", s.script(fmt.Sprintf("%s & read _ <%s; %s & wait", child, s.fifo(), job)))
	idle.awaitTicks(2)
	s.n.Steer("stop", "here")
	s.n.Steer("resume", "here")

	call := []string{`"tool_name":"mcp__shell__run"`, `"tool_use_id":"7"`}
	s.agent.Fire("PreToolUse", "s", call...)
	s.check(os.WriteFile(s.path("fifo"), []byte("\n"), 0o600))
	s.awaitTicks(1)
	id := s.wantNamed("MCP server")
	s.wantStill()
	idle.awaitTicks(3)
	wantState(t, "running", server)
	s.agent.Fire("PostToolUse", "s", call...)
	s.n.Must("receipts", id)
	s.wantStill()
}

func (f *forest) fifo() string {
	f.check(syscall.Mkfifo(f.path("fifo"), 0o600))
	return f.path("fifo")
}

func TestStopNamesAClientWhoseWorkIsElsewhere(t *testing.T) {
	for command, elsewhere := range map[string]bool{
		"docker exec db migrate": true, "docker compose -f a.yaml run job": true, "kubectl -n prod exec pod -- job": true, "docker logs -f db": false,
		"ssh ./migrate -N": true, "ssh git-upload-pack shop": false, "ssh -NT -L 80:host:80": false, // The script stands where the host does.
	} {
		t.Run(command, func(t *testing.T) {
			s := openShop(t)
			program, _, _ := strings.Cut(command, " ")
			job, _ := s.worker(1)
			s.check(os.Symlink("/bin/sh", s.path(program)))
			s.call(s.path(program) + " " + s.script(job+"; true") + strings.TrimPrefix(command, program))
			s.awaitTicks(1)
			if !elsewhere {
				s.n.Steer("stop", "here")
				return
			}
			s.wantNamed("only its client")
			s.wantStill()
			if r := s.n.Run("stop", "here", "--kill"); r.Code != 3 {
				t.Errorf("killing the client does not end its work: %v", r)
			}
		})
	}
}

func TestStopNamesAnotherUsersProcessForAsLongAsItRuns(t *testing.T) {
	needs(t, "setpriv")
	s := openShop(t)
	shell, _ := s.agent.Call("s", commandOf("s"), "setpriv --reuid 65534 sleep 300; true")
	testbed.Local(t, programs).Wait("it runs", func() bool { return strings.Contains(s.n.Must("ps").Stdout, "nobody") })
	id := s.wantNamed("another user")
	for _, p := range childrenOf(shell.PID) {
		s.check(p.Signal(syscall.SIGKILL))
	}
	s.n.WaitConfirmed(testbed.Report{ID: id})
}

func TestStopOfARepositoryHoldsACommandThatWentThere(t *testing.T) {
	needs(t, "git")
	n := alone(t)
	s, elsewhere := shopOn(t, n), newForest(t, n.Home+"/elsewhere", 1)
	if out, err := exec.Command("sh", "-c", `git init -q "$0" && git -C "$0" remote add origin git@example.com:acme/shop.git`, n.Home+"/clone").CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	job, done := s.worker(1)
	text, _ := s.then("(cd ../clone && "+job+")", done)
	s.call("bash " + s.script("set -m; "+text))
	other, _ := elsewhere.worker(1)
	s.call(other)
	s.awaitTicks(1)
	if r := n.Steer("stop", "repo:acme/shop"); r.Session("s").Suspended == 0 {
		t.Errorf("the report is %+v", r)
	}
	s.wantStill()
	elsewhere.awaitTicks(3)
	n.Steer("resume", "repo:acme/shop")
	if got := s.finish(); got[1] != "0 done\n" {
		t.Errorf("got %q", got)
	}
}

func TestStopOnItsOwnMachineHoldsTheCommandsOfAnAgentWithNoHook(t *testing.T) {
	_, ana, ben := pair(t)
	command := ben.Launch("claude", "shop", "--bare").Start(commandOf("unknown"), hammer, false)
	for _, c := range []struct {
		from *testbed.Node
		want string
	}{{ana, "running"}, {ben, "suspended"}} {
		if r := c.from.Run("stop", "ben", "--timeout", "45s"); r.Code != 3 {
			t.Error(r)
		}
		wantState(t, c.want, command)
	}
	ana.Steer("resume", "all")
	waitState(t, "running", command)
}

func TestExecHoldsTheOrphansOfItsCommand(t *testing.T) {
	n := alone(t)
	f := newForest(t, n.Home+"/jobs", 1)
	titled, _ := f.worker(0)
	cleared, _ := f.worker(1)
	byPerson(t, n, "exec meshd exec -- sh "+f.script(fmt.Sprintf("(%s &); (env -i %s &); sleep 300", titled, cleared)))
	f.awaitTicks(1)
	n.Steer("stop", "here")
	f.wantStill()
	n.Steer("resume", "here")
	f.awaitTicks(1)
}

func TestStopLeavesAPersonsScriptThatHasTheNameOfAnAgents(t *testing.T) {
	s := openShop(t)
	tmux := s.tmux()
	own := newForest(t, s.n.Home+"/own/jobs", 1)
	own.untouched = true
	job, _ := s.worker(1)
	namesake, _ := own.worker(1)
	earlier := newForest(t, s.n.Home+"/earlier", 1)
	window, _ := earlier.worker(1)
	byPerson(t, s.n, tmux+"new -d "+testbed.Quote(window))
	earlier.awaitTicks(1) // The server is the person's.
	s.call(tmux + "new -d " + testbed.Quote(job+"; true"))
	byPerson(t, s.n, tmux+"new -d -c / "+testbed.Quote("PATH="+own.dir+":$PATH exec "+namesake))
	s.awaitTicks(1)
	own.awaitTicks(1)
	s.n.Run("stop", "here", "--kill")
	s.wantStill()
	if got := own.finish(); !slices.Equal(got, []string{"done\n"}) {
		t.Errorf("the person's script wrote %q", got)
	}
}

// personsTmux returns the start of a command line for a server that a person has started.
func (s shop) personsTmux() string {
	tmux := s.tmux()
	byPerson(s.t, s.n, tmux+"new -d -s mine; : >"+s.path("opened"))
	testbed.Local(s.t, programs).Wait("the person has a server", func() bool { _, err := os.Stat(s.path("opened")); return err == nil })
	return tmux
}

func TestStopNamesWhatALauncherRunsInAPersonsServer(t *testing.T) {
	for name, c := range map[string]struct{ launcher, call string }{
		"in its place":       {"exec JOB", "TMUX new -d -c / LAUNCHER"},
		"beside another job": {"exec JOB", "TMUX new -d -c / LAUNCHER; TMUX new -d -c / 'sleep 60; true'"},
		"in the same step":   {"exec JOB", `TMUX new -d -c / 'sleep 60; true' \; new -d -c / LAUNCHER`},
		"from a loop":        {"exec JOB", `for job in 'sleep 60; true' LAUNCHER; do TMUX new -d -c / "$job"; done`},
		"in the background":  {"setsid -f JOB; sleep 0.2", "TMUX new -d LAUNCHER"},
		"found by its name":  {"PATH=FOLDER:$PATH setsid -f JOB; sleep 0.2", "TMUX new -d -c / LAUNCHER"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openShop(t)
			job, _ := s.worker(1)
			launcher := s.path("out", filepath.Base(job))
			fill := strings.NewReplacer("JOB", job, "FOLDER", s.dir, "LAUNCHER", launcher, "TMUX", s.personsTmux()).Replace
			s.check(os.WriteFile(launcher, []byte("#!/bin/sh\n"+fill(c.launcher)+"\n"), 0o755))
			s.call(fill(c.call))
			s.awaitTicks(10)
			named := func(r testbed.Row) bool { return r.PID == s.pid(s.workers[0]) && r.State == "unreached" }
			if rows := testbed.JSON[[]testbed.Row](s.n, "ps"); !slices.ContainsFunc(rows, named) {
				t.Errorf("ps does not name the job: %+v", rows)
			}
			s.wantNamed("may be an agent's")
		})
	}
}
