package integration

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// stubborn prints its id, and says so if it ever runs again after a stop.
const stubborn = `trap "echo RAN" TERM INT HUP CONT; echo "pid $$"; for i in $(seq 3000); do sleep 0.1; done`

// printed waits until the job has printed so many ids, and returns their processes.
func (j job) printed(t *testing.T, n int) (all []testbed.Child) {
	j.c.Wait("the job's processes start", func() bool { return strings.Count(j.Stdout(), "pid ") == n })
	for line := range strings.Lines(j.Stdout()) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), "pid "); ok {
			pid, _ := strconv.Atoi(text)
			p, _ := sys.Read(pid)
			t.Cleanup(func() { _ = p.Kill() })
			all = append(all, testbed.Child{ID: p.ID})
		}
	}
	return all
}

// standInHarness writes a script that goes by Claude Code's name.
func standInHarness(t *testing.T, n *testbed.Node, script string) string {
	path := n.Home + "/claude"
	putFile(t, path, "#!/bin/sh\n"+script)
	return path
}

const firesItsHook = `echo '{"hook_event_name":"SessionStart","session_id":"'hooked-$$'"}' | meshd-hook claude` + "\n"

func TestCancellingAStoppedJobRunsNoneOfIt(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	pass, child := passFrom(ana), "sh -c "+testbed.Quote(stubborn)
	bystander := startJob(c, ana, "", idle, "--lane", "other").shell()
	for on, pass := range map[*testbed.Node]string{ana: "", runner: pass} {
		harness := standInHarness(t, on, firesItsHook+`echo "pid $$"; CLAUDE_CODE_SESSION_ID=hooked-$$ AI_AGENT=claude_agent setsid `+child+" & wait; echo RAN")
		tree, inScripts := fmt.Sprintf("(setsid %s &); %[1]s & %s", child, stubborn), `sh -c 'echo "pid $$"; `+harness+`; echo RAN'; echo RAN`
		for _, run := range []struct {
			script string
			signal syscall.Signal
		}{{tree, syscall.SIGTERM}, {tree, syscall.SIGINT}, {tree, syscall.SIGHUP}, {inScripts, syscall.SIGTERM}} {
			j := startJob(c, on, pass, run.script, "--lane", "job")
			processes := j.printed(t, 3)
			c.Wait("ana sees the job", func() bool { return len(ana.Sessions()) == 2 })
			stop := ana.Steer("stop", "lane:job")
			j.Signal(run.signal)
			for _, p := range processes {
				waitState(t, "gone", p)
			}
			r := j.Wait()
			if byTheSignal := r.Code == 128+int(run.signal) || run.signal == syscall.SIGINT && r.Code == -1; !byTheSignal || strings.Contains(r.Stdout, "RAN") {
				t.Errorf("after %v: %v", run.signal, r)
			}
			ana.Send("lift", stop.ID)
		}
	}
	wantState(t, "running", bystander)
}

func TestKillingAStoppedGuestContinuesNothing(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	j := startJob(c, c.Node("runner"), passFrom(ana), "setsid sh -c "+testbed.Quote(stubborn)+" & wait")
	child := j.printed(t, 1)
	ana.Steer("stop", "ci")
	c.Wait("a keeper stands by", func() bool { return len(childrenOf(j.PID())) == 2 })
	j.Signal(syscall.SIGKILL)
	waitState(t, "gone", child[0])
	if r := j.Wait(); strings.Contains(r.Stdout, "RAN") {
		t.Error(r)
	}
}

func TestAStoppedJobStaysSoWhenItsPassEnds(t *testing.T) {
	t.Parallel()
	for _, revoked := range []string{"ci", "kim"} {
		c := testbed.Local(t, programs)
		ana, runner := c.Found("ana"), c.Node("runner")
		kim := c.Join(ana, "kim", "admin")
		c.WaitConnected()
		pass := passFrom(kim)
		c.Wait("ana knows of the pass", func() bool { return strings.Contains(ana.Must("members").Stdout, "a pass") })
		j := startJob(c, runner, pass, stubborn)
		shell := j.printed(t, 1)
		c.Wait("kim sees the job", func() bool { return len(kim.Sessions()) == 1 })
		kim.Steer("stop", "ci")
		waiting := startJob(c, runner, pass, "echo RAN")
		c.Wait("the second job waits", func() bool { return strings.Contains(waiting.Stderr(), "is paused") })

		c.Wait("ana sees that demoting kim would free the job", func() bool {
			return strings.Contains(ana.Must("members", "set", "kim", "member", "--dry-run").Stdout, "stop ci")
		})
		if out := ana.Must("members", "revoke", revoked).Stdout; !strings.Contains(out, "passes that end: ci") || strings.Contains(out, "lapse") {
			t.Errorf("the revocation says %s", out)
		}
		for _, j := range []job{j, waiting} {
			c.Wait("the job hears of it", func() bool { return strings.Contains(j.Stderr(), "was revoked") })
		}
		guest, _ := sys.Read(shell[0].PID)
		if r := runner.Run("wait", "here", "--timeout", "0", "--store", guest.Env().Get("MESHD_HOME")); r.Code != 3 {
			t.Errorf("the stop has lapsed: %v", r)
		}
		wantState(t, "suspended", shell...)
		j.Signal(syscall.SIGTERM)
		if r := j.Wait(); strings.Contains(r.Stdout, "RAN") {
			t.Error(r)
		}
		if r := waiting.Wait(); r.Code != 1 || r.Stdout != "" {
			t.Errorf("the job that had yet to start: %v", r)
		}
	}
}

func TestAStoppedJobWhosePassHasEndedDoesNotOutliveItsStop(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	pass := passFrom(ana)
	harness := standInHarness(t, runner, firesItsHook+`echo "pid $$"; CLAUDE_CODE_SESSION_ID=hooked-$$ AI_AGENT=claude_agent setsid sh -c `+testbed.Quote(stubborn)+" & wait; echo RAN")
	plain, agent := startJob(c, runner, pass, stubborn, "--lane", "job"), startJob(c, runner, pass, harness+"; echo RAN", "--lane", "job")
	free := startJob(c, runner, pass, idle, "--lane", "other").shell()
	processes := append(plain.printed(t, 1), agent.printed(t, 2)...)
	c.Wait("ana sees the jobs", func() bool { return len(ana.Sessions()) == 3 })
	ana.Steer("stop", "lane:job", "--for", "20s")
	ana.Must("members", "revoke", "ci")
	for _, p := range processes {
		waitState(t, "gone", p)
	}
	for _, j := range []job{plain, agent} {
		if r := j.Wait(); r.Code != 128+int(syscall.SIGKILL) || strings.Contains(r.Stdout, "RAN") {
			t.Error(r)
		}
	}
	wantState(t, "running", free)
}

func TestExecSaysThatAHookNeverFires(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	env := []string{"MESHD_PASS=" + passFrom(ana), "TMPDIR=" + runner.Home, "PATH=" + programs.Dir + ":/usr/bin:/bin"}
	run := func(script string) *testbed.Process {
		return runner.Spawn(testbed.Command{Args: []string{"exec", standInHarness(t, runner, script), "-p", "work"}, Env: env})
	}
	if r := run(firesItsHook).Wait(); r.Code != 0 || r.Stderr != "" {
		t.Errorf("a hook that fires: %v", r)
	}
	wantWords(t, "a short run", run("true").Wait().Stderr, "the hook never fired in claude")

	p := run("CLAUDE_CODE_SESSION_ID=s AI_AGENT=claude_agent sleep 300; true")
	c.Wait("exec warns", func() bool { return strings.Contains(p.Stderr(), "no hook covers claude") })
	c.Wait("the admin sees it without sending a steer", func() bool {
		r := ana.Run("doctor", "--team")
		return r.Code == 1 && strings.Contains(r.Stdout, "1 agent that no hook covers")
	})
	wantWords(t, "members", ana.Must("members").Stdout, "ci: it runs 1 agent that no hook covers")
	putFile(t, ana.Home+"/rules.toml", "[[rule]]\nname = 'no-push'\ncommands = ['git push']")
	for _, steer := range [][]string{{"rules", "apply", "rules.toml"}, {"pause", "all"}, {"veto", "ci", "no", "--command", "git push"}} {
		if r := ana.Run(append(steer, "--timeout", "45s")...); r.Code != 3 || !strings.Contains(r.Stdout, "NOT held") {
			t.Error(r)
		}
	}
	ana.Send("stop", "ci", "--kill")
	if r := p.Wait(); strings.Count(r.Stderr, "warning") != 1 {
		t.Error(r)
	}
}
