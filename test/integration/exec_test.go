package integration

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"meshd/test/internal/testbed"
)

func TestExecPassesTheCommandThrough(t *testing.T) {
	n := alone(t)
	run := func(stdin string, args ...string) testbed.Result {
		return n.Spawn(testbed.Command{Args: append([]string{"exec"}, args...), Stdin: stdin, Env: []string{"PATH=/usr/bin:/bin"}}).Wait()
	}
	if r := run("in", "sh", "-c", `cat; echo "$@" >&2; exit 7`, "sh", "--json", "a b"); r.Code != 7 || r.Stdout != "in" || r.Stderr != "--json a b\n" {
		t.Error(r)
	}
	for want, args := range map[int][]string{127: {"no-such-program"}, 126: {"/etc/passwd"}, 2: {"--lane", "a@b", "true"}, 1: {"--require-team", "true"}, 128 + 9: {"sh", "-c", "kill -9 $$"}} {
		if r := run("", args...); r.Code != want {
			t.Errorf("want exit %d: %v", want, r)
		}
	}
	c := testbed.Local(t, programs)
	j := startJob(c, n, "", `trap "exit 5" USR1; echo ready; for i in $(seq 3000); do sleep 0.1; done`)
	c.Wait("the trap is set", func() bool { return strings.Contains(j.Stdout(), "ready") })
	j.Signal(syscall.SIGUSR1)
	if r := j.Wait(); r.Code != 5 || len(n.Sessions()) != 0 {
		t.Errorf("%v, leaving %+v", r, n.Sessions())
	}
}

func TestExecOnAMembersMachineIsOneSession(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	// A stand-in for a harness, under a shell that stays.
	harness := ben.Home + "/claude"
	script := `#!/bin/sh
		[ "$1" = --bare ] || echo '{"hook_event_name":"SessionStart","session_id":"hooked"}' | meshd-hook claude
		echo started; read -r line <"$HOME/pipe"`
	if err := errors.Join(renameio.WriteFile(harness, []byte(script), 0o700), syscall.Mkfifo(ben.Home+"/pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	finish := func(j job) {
		if err := os.WriteFile(ben.Home+"/pipe", []byte("\n"), 0o600); err != nil || j.Wait().Code != 0 {
			t.Fatal(err, j.Wait())
		}
	}
	j := startJob(c, ben, "", harness+"; true", "--require-team", "--lane", "run/1")
	c.Wait("only the harness is listed", func() bool { s := ana.Sessions(); return len(s) == 1 && s[0].ID == "hooked" && s[0].Lane == "run/1" })
	if report := ana.Steer("pause", "lane:run"); len(report.Sessions) != 1 || report.Machine("ben").Warning != "" {
		t.Errorf("the report is %+v", report)
	}
	ana.Steer("resume", "all")
	finish(j)

	j = startJob(c, ben, "", "exec "+harness+" --bare")
	c.Wait("the bare harness runs", func() bool { return strings.Contains(j.Stdout(), "started") })
	if r := ana.Run("pause", "ben", "--json", "--timeout", "45s"); r.Code != 3 || testbed.Decode[testbed.Report](r).Machine("ben").Unguarded != 1 {
		t.Errorf("a pause does not hold it: %v", r)
	}
	ana.Steer("stop", "ben")
	wantState(t, "suspended", j.shell())
	ana.Steer("resume", "ben")
	finish(j)
}

func TestJoinBringsTheSteersAndWaitTakesAnyAddress(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, ben := c.Found("ana"), c.Node("ben")
	ana.Must("pause", "all", "from before", "--also-new")
	ben.Must("join", ana.Invite("steer"), "--name", "ben")
	wantWords(t, "the first call", ben.Claude("first", "").Try(), "from before")
	waits := func(n *testbed.Node, want int, addresses ...string) {
		t.Helper()
		for _, to := range addresses {
			if r := n.Run("wait", to, "--timeout", "0"); r.Code != want {
				t.Errorf("want exit %d: %v", want, r)
			}
		}
	}
	waits(ben, 3, "all", "here", "ben", "ana", "first", "lane:a/b", "lane:a@ana", "repo:acme/shop")
	ben.Must("resume", "here")
	waits(ben, 0, "all", "first", "repo:acme/shop")
	waits(ben, 3, "ana")

	// The daemon's first catch-up is waited for, and it brings a pause.
	ana.Send("pause", "lane:late")
	ana.Freeze()
	ben.Start()
	waiting := ben.Spawn(testbed.Command{Args: []string{"wait", "lane:late"}})
	ana.Thaw()
	c.Wait("wait meets the pause", func() bool { return waiting.Done() || strings.Contains(waiting.Stderr(), "is paused") })
	if waiting.Done() {
		t.Fatal(waiting.Wait())
	}
	ana.Steer("resume", "lane:late")
	if r := waiting.Wait(); r.Code != 0 {
		t.Error(r)
	}
}

func TestNamespacesTwoTeamsOnOneMachine(t *testing.T) {
	t.Parallel()
	w := testbed.NewInternet(t, programs)
	ana, kim := w.Found("ana"), w.Node("kim")
	kim.Must("init", "Zenith Corp", "--name", "kim")
	kim.Start()
	ben := w.Join(ana, "ben", "member")
	refused := ben.Run("join", kim.Invite("member"))
	command := regexp.MustCompile(`(?m)^  meshd (--store (\S+) join .*)$`).FindStringSubmatch(refused.Stderr)
	if refused.Code != 1 || command == nil {
		t.Fatal(refused)
	}
	second := command[2]
	wantWords(t, "the second join", ben.Must(strings.Fields(command[1])...).Stdout, "next: meshd --store "+second+" setup")
	var port string
	for range 2 {
		daemon := ben.Spawn(testbed.Command{Args: []string{"run", "--store", second}})
		kim.WaitConfirmed(kim.Send("pause", "all", "--also-new"))
		addr := testbed.JSON[testbed.Status](ben, "status", "--store", second).Addrs[0]
		if port = cmp.Or(port, path.Base(addr)); port == "7433" || port != path.Base(addr) {
			t.Errorf("the second store is at %s, and was at port %s", addr, port)
		}
		daemon.Kill()
		if ben.Status().Running {
			ben.Stop()
		}
	}
}

func TestExecHoldsACommandThatClearsItsEnvironment(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	j := startJob(c, ana, "", "exec env -i /bin/sh -c 'echo cleared; exec /bin/sleep 300'")
	c.Wait("the environment is gone", func() bool { return strings.Contains(j.Stdout(), "cleared") })
	ana.Steer("stop", "all")
	wantState(t, "suspended", j.shell())
	ana.Steer("resume", "all")
	wantState(t, "running", j.shell())
}

func TestExecEndsByTheInterruptThatEndedItsCommand(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	pass := passFrom(ana)
	j := startJob(c, runner, pass, idle)
	j.shell()
	j.Signal(syscall.SIGINT)
	if r := j.Wait(); r.Code != -1 {
		t.Errorf("a shell's loop would go on: %v", r)
	}
	ana.Send("stop", "ci")
	j = startJob(c, runner, pass, idle)
	c.Wait("the job waits", func() bool { return strings.Contains(j.Stderr(), "is paused") })
	j.Signal(syscall.SIGHUP)
	j.Wait()
	if left, _ := os.ReadDir(runner.Home); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestExecInATerminalAndAsAFirstProcess(t *testing.T) {
	t.Parallel()
	n := testbed.Local(t, programs).Node("ana")
	run := func(t *testing.T, wrapper []string, script string) string {
		t.Helper()
		if err := exec.Command(wrapper[0], append(wrapper[1:], "true")...).Run(); runtime.GOOS != "linux" || err != nil {
			t.Skipf("needs Linux, and %s: %v", wrapper[0], err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, wrapper[0], append(wrapper[1:], script)...)
		cmd.Env = []string{"HOME=" + n.Home, "SHELL=/bin/bash", "PATH=" + programs.Dir + ":/usr/bin:/bin"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return string(out)
	}
	t.Run("a command that suspends itself", func(t *testing.T) {
		out := run(t, []string{"script", "-q", "/dev/null", "-c"}, `set -m; meshd exec -- sh -c 'kill -TSTP $$; exit 7'; echo "first $?"; fg; echo "then $?"`)
		wantWords(t, "the terminal", out, "first 148", "then 7")
	})
	t.Run("orphans", func(t *testing.T) {
		out := run(t, []string{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"},
			`exec meshd exec -- sh -c 'p=$(sleep 0.2 >/dev/null & echo $!); for i in $(seq 300); do [ -e /proc/$p ] || exec echo reaped; sleep 0.1; done'`)
		wantWords(t, "the container", out, "reaped")
	})
}
