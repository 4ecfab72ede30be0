package integration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"meshd/internal/daemon"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/membership"
	"meshd/test/internal/testbed"
)

// A job is a run of meshd exec whose command is a shell script.
type job struct {
	*testbed.Process
	c *testbed.Cluster
}

func startJob(c *testbed.Cluster, on *testbed.Node, pass, script string, flags ...string) job {
	env := []string{"MESHD_PASS=" + pass, "TMPDIR=" + on.Home, "PATH=" + programs.Dir + ":/usr/bin:/bin"}
	return job{on.Spawn(testbed.Command{Args: slices.Concat([]string{"exec"}, flags, []string{"--", "sh", "-c", "echo $$; " + script}), Env: env}), c}
}

// shell waits until the script has started, and returns its process.
func (j job) shell() testbed.Child {
	j.c.Wait("the job starts", func() bool { return strings.Contains(j.Stdout(), "\n") })
	first, _, _ := strings.Cut(j.Stdout(), "\n")
	pid, _ := strconv.Atoi(first)
	p, _ := sys.Read(pid)
	return testbed.Child{ID: p.ID}
}

const (
	// idle is a program with no hooks, and calling one that asks the hook before each step.
	idle    = "exec sleep 300"
	calling = `for i in $(seq 3000); do echo '{"event":"pre-tool","session":"inner"}' | meshd-hook generic; sleep 0.1; done`
)

func passFrom(admin *testbed.Node) string {
	return testbed.JSON[struct{ Pass string }](admin, "pass", "ci").Pass
}

func guestsOf(n *testbed.Node) []testbed.Member {
	return slices.DeleteFunc(n.Status().Peers, func(m testbed.Member) bool { return m.Role != "guest" })
}

func TestGuestsObeyAnySenderWhileTheAdminSleeps(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	members := []*testbed.Node{c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "steer"), c.Join(ana, "dee", "steer")}
	c.WaitConnected()
	pass, ben, runner := passFrom(ana), members[0], c.Node("runner")
	for _, n := range members {
		c.Wait(n.Name+" knows of the pass", func() bool { return strings.Contains(n.Must("members").Stdout, "a pass") })
	}
	ana.Stop()
	one, two := startJob(c, runner, pass, idle, "--lane", "nightly/a"), startJob(c, runner, pass, idle)
	first, second := one.shell(), two.shell()

	// Each guest has two hosts, so of three senders one is not its host.
	for _, n := range members {
		c.Wait(n.Name+" sees both sessions", func() bool { return len(n.Sessions()) == 2 })
		stop := n.Steer("stop", "ci")
		wantState(t, "suspended", first, second)
		if len(stop.Machines) != 2 || len(stop.Sessions) != 2 || stop.Sessions[0].Suspended != 1 || !strings.HasPrefix(stop.Sessions[0].Machine, "ci/") {
			t.Errorf("%s's report is %+v", n.Name, stop)
		}
		if got := testbed.JSON[testbed.Report](ben, "receipts", stop.ID); len(got.Machines) != 2 {
			t.Errorf("ben follows it as %+v", got)
		}
		n.Steer("resume", "ci")
		wantState(t, "running", first, second)
	}
	wantResult(t, ben.Run("pause", "ci", "--timeout", "45s"), 3, "only meshd stop holds")
	inLane := ben.Sessions()[slices.IndexFunc(ben.Sessions(), func(s testbed.Session) bool { return s.Lane == "nightly/a" })]
	ben.Steer("stop", inLane.Machine)
	wantState(t, "suspended", first)
	wantState(t, "running", second)

	one.Signal(syscall.SIGTERM)
	if r := one.Wait(); r.Code != 128+int(syscall.SIGTERM) {
		t.Error(r)
	}
	two.Kill()
	waitState(t, "gone", second)
	for _, n := range members {
		c.Wait(n.Name+" has one guest, which is cut off", func() bool { g := guestsOf(n); return len(g) == 1 && !g[0].Connected })
	}
	for _, timeout := range []string{"0", "1s"} {
		if r := ben.Run("pause", "ci", "--timeout", timeout, "--json"); !strings.Contains(r.Stdout, `"pending"`) || timeout != "0" && r.Code != 3 {
			t.Error(r)
		}
	}
	ana.Start()
	ana.Must("members", "revoke", "ci")
	c.Wait("ben forgets the guest", func() bool { return len(guestsOf(ben)) == 0 })
}

func TestGuestHasTheSteersBeforeItStartsAndSendsNone(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	pass := passFrom(ana)
	session := ana.Claude("anas-own", "")
	ana.Must("veto", "all", "no deploys", "--command", "make deploy")
	ana.Must("pause", "ci", "old news")
	hold := ana.Send("pause", "ci", "not yet", "--also-new")
	j := startJob(c, runner, pass, `
		meshd check --command "make deploy"; echo "check $?"
		meshd tell all hello --force; meshd pause all mine; meshd invite --force; echo "invite $?"; meshd sessions; meshd resume all --force
		cat /proc/$PPID/environ /proc/$$/environ; grep -r meshdpass "$MESHD_HOME"; echo over; `+calling)
	c.Wait("the job waits", func() bool { return strings.Contains(j.Stderr(), "not yet") })
	if j.Stdout() != "" {
		t.Fatal("it ran under a pause")
	}
	ana.Must("lift", hold.ID)
	c.Wait("the job has tried all", func() bool { return strings.Contains(j.Stdout(), "over\n") })
	out := j.Stdout()
	if wantWords(t, "the job's output", out, "check 1", "invite 1", "MESHD_SESSION="); strings.Contains(out, "meshdpass") || strings.Contains(out, "anas-own") {
		t.Errorf("the job has the pass, or sees a member's session: %q", out)
	}
	c.Wait("the inner session is there", func() bool {
		return slices.ContainsFunc(ana.Sessions(), func(s testbed.Session) bool { return s.ID == "inner" })
	})
	ana.Steer("pause", "ci", "now for real")
	c.Wait("its calls are refused", func() bool { return strings.Contains(j.Stdout(), "now for real") })
	if session.Try() != "" || slices.ContainsFunc(ana.Log(), func(l testbed.Line) bool { return l.From != "ana" }) {
		t.Errorf("a guest's line reached a member: %+v", ana.Log())
	}

	ana.Must("members", "revoke", "ci")
	c.Wait("the job hears of the revocation", func() bool { return strings.Contains(j.Stderr(), "was revoked") })
	late := startJob(c, runner, pass, "", "--require-team")
	j.Signal(syscall.SIGTERM)
	j.Wait()
	if r := late.Wait(); r.Code != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, "revoked") {
		t.Error(r)
	}
	if left, _ := os.ReadDir(runner.Home); len(left) != 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestGuestSeesAKillThroughBeforeItGoes(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	j := startJob(c, c.Node("runner"), passFrom(ana), `sh -c 'trap "" TERM; echo "$$ is deaf"; exec sleep 300 >/dev/null 2>&1' & wait`)
	c.Wait("the child ignores SIGTERM", func() bool { return strings.Contains(j.Stdout(), "deaf") })
	pid, _ := strconv.Atoi(strings.Fields(j.Stdout())[1])
	deaf, _ := sys.Read(pid)
	t.Cleanup(func() { _ = deaf.Signal(syscall.SIGKILL) })
	ana.Steer("stop", "ci", "--kill")
	wantState(t, "gone", testbed.Child{ID: deaf.ID})
	if r := j.Wait(); r.Code != 128+int(syscall.SIGTERM) {
		t.Error(r)
	}
}

func TestHostThatHasJustStartedWaitsForItsGuests(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	pass := passFrom(ana)
	j := startJob(c, c.Node("runner"), pass, idle)
	shell := j.shell()
	// The guest has no address of ben's, and is slow to come back.
	c.Join(ana, "ben", "steer")
	c.WaitConnected()
	j.Signal(syscall.SIGSTOP)
	ana.Stop()
	ana.Start()
	c.WaitConnected()
	stop := ana.Spawn(testbed.Command{Args: []string{"stop", "ci", "--timeout", "45s"}})
	c.Wait("the stop is sent", func() bool { return len(ana.Log()) == 1 })
	j.Signal(syscall.SIGCONT)
	if r := stop.Wait(); r.Code != 0 || !strings.Contains(r.Stdout, "1 process suspended") || shell.State() != "suspended" {
		t.Error(r)
	}
}

func TestPassIsPendingWhileNoRelayIsReached(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	c.Join(ana, "ben", "steer")
	vm := c.Join(ana, "vm", "observe")
	vm.Stop()
	vm.Start("--relay")
	c.Wait("ana knows the relay", func() bool { return strings.Contains(ana.Must("members", "--json").Stdout, `"relays":true`) })
	passFrom(ana)
	stop := ana.Steer("stop", "ci", "--timeout", "45s")
	vm.Stop()
	c.Wait("the pass is pending", func() bool {
		r := ana.Run("receipts", stop.ID, "--json")
		return strings.Contains(r.Stdout, `"name":"ci"`) && testbed.Decode[testbed.Report](r).Machine("ci").State == "pending"
	})
	if r := ana.Run("stop", "ci"); r.Code != 3 {
		t.Error(r)
	}
}

func TestPassIsNoFormerMemberAndIsInTheHistory(t *testing.T) {
	t.Parallel()
	ana := testbed.Local(t, programs).Found("ana")
	passFrom(ana)
	for _, args := range [][]string{{"ping", "ci"}, {"invite", "--replace", "ci"}, {"invite", "--replace", "ci", "--role", "steer"}} {
		if r := ana.Run(args...); r.Code != 1 || !strings.Contains(r.Stderr, "is a pass") {
			t.Error(r)
		}
	}
	ana.Must("members", "revoke", "ci")
	wantWords(t, "the history", ana.Must("history").Stdout, "ana made the pass ci", "ana revoked the pass ci")
}

func TestGuestThatReachesNobodyWarnsAndRuns(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, runner := c.Found("ana"), c.Node("runner")
	pass := passFrom(ana)
	ana.Stop()
	j := startJob(c, runner, " "+strings.ToUpper(pass[:100])+"\r\n"+pass[100:]+"\n", idle)
	shell := j.shell()
	wantWords(t, "the warning", j.Stderr(), "reached no member of acme", "connection refused")
	ana.Send("stop", "all")
	ana.Start()
	waitState(t, "suspended", shell)
	if r := startJob(c, runner, pass[:len(pass)-9], "").Wait(); r.Code != 1 || !strings.Contains(r.Stderr, "$MESHD_PASS: the pass is cut short") {
		t.Error(r)
	}
}

func TestNamespacesGuestAsAnOrdinaryUserThatCanOnlyDialOut(t *testing.T) {
	t.Parallel()
	r := foundRemotely(t, testbed.Symmetric)
	runner := r.Behind(testbed.Symmetric, "runner")
	scratch := filepath.Join(runner.Home, "tmp")
	if err := errors.Join(os.Mkdir(scratch, 0o700), os.Chown(scratch, 65534, 65534), os.Chmod(runner.Home, 0o555), os.Chmod(programs.Dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	j := job{runner.Spawn(testbed.Command{
		Program: testbed.Meshd, As: 65534, Args: []string{"exec", "--require-team", "--", "/bin/sh", "-c", "echo $$; " + idle},
		Env: []string{"MESHD_PASS=" + passFrom(r.ana), "TMPDIR=" + scratch, "PATH=/usr/bin:/bin"},
	}), r.Cluster}
	shell := j.shell()
	r.Wait("ben sees the guest's session", func() bool { return len(r.ben.Sessions()) == 3 })
	r.ben.Steer("stop", "ci", "--kill")
	if got := j.Wait(); got.Code != 128+int(syscall.SIGTERM) || shell.State() != "gone" {
		t.Error(got)
	}
	r.Wait("the guest is gone", func() bool { return len(guestsOf(r.ana)) == 0 })
}

// BenchmarkGuests has 5,000 guests visit a team of three, 200 at a time, and pauses each crowd.
func BenchmarkGuests(b *testing.B) {
	const crowd, crowds = 200, 25
	c := testbed.Local(b, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	c.Join(ana, "cy", "observe")
	c.WaitConnected()
	pass, _ := membership.ParsePass(passFrom(ana))
	for round := range crowds {
		ctx, cancel := context.WithCancel(b.Context())
		var running sync.WaitGroup
		var guests []*daemon.Guest
		scratch := c.Node("runner").Home
		for i := range crowd {
			g, err := daemon.NewGuest(ctx, store.Dir(filepath.Join(scratch, strconv.Itoa(i))), "", "", pass, slog.New(slog.DiscardHandler))
			if err != nil {
				b.Fatal(err)
			}
			guests = append(guests, g)
			running.Go(func() { _ = g.Run(ctx) })
		}
		for _, g := range guests {
			<-g.CaughtUp
		}
		c.Wait("ben sees the crowd", func() bool { return len(guestsOf(ben)) == crowd })
		start := time.Now()
		if report := ben.Steer("pause", "all", "--for", "5s"); len(report.Machines) != crowd+3 {
			b.Fatalf("%d machines answered", len(report.Machines))
		}
		if round == 0 || round == crowds-1 {
			b.ReportMetric(time.Since(start).Seconds(), fmt.Sprintf("s/pause-after-%d", (round+1)*crowd))
			b.ReportMetric(ben.Memory(), fmt.Sprintf("MiB-after-%d", (round+1)*crowd))
		}
		for _, g := range guests {
			g.Depart(ctx)
		}
		cancel()
		running.Wait()
		c.Wait("the crowd has gone", func() bool { return len(guestsOf(ben)) == 0 })
		_ = os.RemoveAll(scratch)
	}
}
