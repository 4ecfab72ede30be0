package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// pauseBen returns the exit status of a pause, and what it says of Ben's machine.
func pauseBen(ana *testbed.Node) (int, testbed.MachineReceipt) {
	r := ana.Run("pause", "all", "--timeout", "45s", "--json")
	return r.Code, testbed.Decode[testbed.Report](r).Machine("ben")
}

func TestUnguardedAgentsAreCountedAndNoOthers(t *testing.T) {
	c, ana, ben := pair(t)
	early := ben.Launch("copilot", "shop")
	ben.Must("install", "claude", "copilot")
	ben.WriteFile("config.toml", `private_paths = ["~/personal"]`)
	time.Sleep(20 * time.Millisecond) // A file's date and a process's start are both coarse.
	ben.Launch("claude", "shop").Fire("SessionStart", "hooked")
	ben.Launch("copilot", "shop")
	ben.Launch("claude", "shop", "mcp", "serve")
	ben.Launch("claude", "personal", "--bare")
	c.Node("other").Launch("claude", "shop", "--bare")
	bare, unwired := ben.Launch("claude", "shop", "--bare"), ben.Launch("gemini", "shop")
	ben.Status()

	if code, m := pauseBen(ana); code != 3 || m.Unguarded != 3 || m.State != "confirmed" {
		t.Errorf("exit %d with %+v, want 3 unguarded", code, m)
	}
	c.Wait("ana's status counts them", func() bool { return ana.Status().Peer("ben").Unguarded == 3 })
	wantWords(t, "sessions", ana.Must("sessions").Stderr, "agents with no hook run on ben")
	wantWords(t, "top", ana.Must("top").Stdout, "3 UNGUARDED agents on ben")
	wantWords(t, "doctor", ben.Run("doctor").Stdout, fmt.Sprint("process ", bare.PID), "--bare", "before its hook was installed", "not installed")
	if got := ben.Status().Unguarded; got != 4 {
		t.Errorf("the owner sees %d, want the private one too", got)
	}
	ana.Steer("pause", "lane:elsewhere")

	for _, s := range []*testbed.StandIn{early, bare, unwired} {
		s.Kill()
	}
	if code, m := pauseBen(ana); code != 0 || m.Warning != "" {
		t.Errorf("exit %d with %+v", code, m)
	}
}

func TestAReportWarnsOfAHookThatMayNotHold(t *testing.T) {
	for name, c := range map[string]struct {
		spoil           func(*testbed.Node, *testbed.Agent)
		warning, doctor string
	}{
		"uninstalled": {func(n *testbed.Node, _ *testbed.Agent) { n.Must("uninstall") }, "the hook is gone from claude", "not installed"},
		"overwritten": {func(n *testbed.Node, _ *testbed.Agent) { n.WriteFile("../.claude/settings.json", "{}") }, "the hook is gone from claude", "not installed"},
		"failed open": {func(n *testbed.Node, _ *testbed.Agent) { n.Hook("{", "claude") }, "failed open", "failed open"},
		"ignored": {func(n *testbed.Node, a *testbed.Agent) {
			n.Steer("pause", "here")
			a.Try()
			a.Play("PostToolUse")
		}, "ran all the same", "refused call"},
	} {
		t.Run(name, func(t *testing.T) {
			_, ana, ben := pair(t)
			ben.Must("install", "claude")
			a := ben.Claude("s", "")
			if _, m := pauseBen(ana); m.Warning != "" {
				t.Fatalf("a sound machine has the warning %q", m.Warning)
			}
			c.spoil(ben, a)
			_, m := pauseBen(ana)
			wantWords(t, "the warning", m.Warning, c.warning)
			wantWords(t, "doctor", ben.Run("doctor").Stdout, c.doctor)
		})
	}
}

func TestOneKeyOnTwoMachinesIsFoundOut(t *testing.T) {
	c, ana, ben := pair(t)
	clone := c.Node("clone")
	ben.Stop()
	if out, err := exec.Command("cp", "-a", ben.Store, clone.Store).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	ben.Start()
	clone.Start()
	for _, n := range []*testbed.Node{ana, ben, clone} {
		c.Wait("doctor fails on "+n.Name, func() bool {
			r := n.Run("doctor")
			return r.Code == 1 && strings.Contains(r.Stdout, "identity is on two machines")
		})
	}
	if code, m := pauseBen(ana); code != 3 || !strings.Contains(m.Warning, "two machines") {
		t.Errorf("exit %d with %+v", code, m)
	}
}

func TestEveryMemberGetsTheWholeReport(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	cy.Stop()
	pause := ana.Send("pause", "all")
	var r testbed.Result
	c.Wait("ben has ana's receipt", func() bool {
		r = ben.Run("receipts", pause.ID, "--json")
		return r.Code != 1 && testbed.Decode[testbed.Report](r).Machine("ana").State == "confirmed"
	})
	if r.Code != 3 || testbed.Decode[testbed.Report](r).Machine("cy").State != "pending" {
		t.Errorf("while cy is away: %v", r)
	}
	cy.Start()
	ben.WaitConfirmed(pause)
}

func TestAResumeThatEndsAnOwnersPauseTellsBothSides(t *testing.T) {
	_, ana, ben := pair(t)
	a := ben.Claude("s", "")
	ben.Steer("pause", "here", "my own reason")
	notes := strings.Join(ana.Steer("resume", "all").Notes, "\n")
	if wantWords(t, "the notes", notes, "1 pause that ben had made"); strings.Contains(notes, "my own reason") {
		t.Errorf("the owner's words have left the machine: %s", notes)
	}
	wantWords(t, "the owner's status", ben.Must("status").Stdout, "ana's resume has ended your own pause")
	wantWords(t, "the context", a.Play("PostToolUse").Context, "has ended the pause that was made on this machine")
}

func TestAMistakeInTheSettingsDoesNotHoldUpAPause(t *testing.T) {
	_, ana, ben := pair(t)
	a := ben.Claude("s", "OPS")
	ana.Steer("pause", "lane:OPS", "the team's")
	ben.Stop()
	ben.WriteFile("config.toml", "shaer = [")
	wantWords(t, "the warning", ben.Must("pause", "lane:other@here").Stderr, "config.toml")
	wantWords(t, "the refusal", a.Try(), "the team's")
	ben.Must("pause", "here", "my own")
	wantWords(t, "the refusal", a.Try(), "my own")
}

func TestAnAgentCannotTakeItsHookOut(t *testing.T) {
	n := alone(t)
	for _, args := range [][]string{{"uninstall"}, {"service", "uninstall"}} {
		r := n.Spawn(testbed.Command{Args: args, Env: []string{"CLAUDE_CODE_SESSION_ID=s"}}).Wait()
		if r.Code != 1 || !strings.Contains(r.Stderr, "ask your user") || !strings.Contains(n.ReadFile("../.claude/settings.json"), "meshd-hook") {
			t.Error(r)
		}
	}
}

func TestPrivatePathsFollowLinksAndDoctorNamesOneThatIsMissing(t *testing.T) {
	n := alone(t)
	if err := errors.Join(os.Mkdir(n.Home+"/personal", 0o700), os.Symlink("personal", n.Home+"/link")); err != nil {
		t.Fatal(err)
	}
	n.WriteFile("config.toml", `private_paths = ["~/personal", "~/presonal"]`)
	wantWords(t, "doctor", n.Run("doctor").Stdout, "presonal, which does not exist")
	n.Generic(testbed.Event{Event: "start", Session: "s", Cwd: n.Home + "/link"})
	wantWords(t, "the sessions", n.Must("sessions").Stdout, "private")
}

func TestTheDaemonExitsWhenItsStoreIsReplaced(t *testing.T) {
	n := alone(t)
	daemon := n.Spawn(testbed.Command{Args: []string{"run", "--round", "50ms"}})
	testbed.Local(t, programs).Wait("it runs", func() bool { return n.Status().Running })
	script := `cp -a "$0" "$0.new" && mv "$0" "$0.old" && mv "$0.new" "$0"`
	if out, err := exec.Command("sh", "-c", script, n.Store).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if r := daemon.Wait(); r.Code != 1 || !strings.Contains(r.Stderr, "was replaced") || n.Status().Running {
		t.Error(r)
	}
}

func TestTheDaemonRunsWithNoInotifyInstanceToSpare(t *testing.T) {
	n := alone(t)
	// The limit is that of a user namespace made for this one daemon.
	const script = `echo 0 >/proc/sys/user/max_inotify_instances && exec "$0" run --round 1h`
	if err := exec.Command("unshare", "--map-root-user", "true").Run(); err != nil {
		testbed.Lacks(t, testbed.RequireNamespaces, err)
	}
	daemon := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "/bin/sh", "-c", script, filepath.Join(programs.Dir, testbed.Meshd))
	log, err := os.Create(n.Home + "/log")
	daemon.Env, daemon.Stderr = []string{"HOME=" + n.Home, "MESHD_HOME=" + n.Store}, log
	if err := errors.Join(err, daemon.Start(), log.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	c := testbed.Local(t, programs)
	c.Wait("it runs", func() bool { return n.Status().Running })
	wantWords(t, "its log", n.ReadFile("../log"), "polls it instead")
	n.WriteFile("config.toml", `private_paths = ["/secret"]`)
	c.Wait("it takes up the settings", func() bool { return n.ReadFile("index/private") == "/secret" })
}
