package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// pair returns an admin and a member with the role steer, connected.
func pair(t *testing.T) (c *testbed.Cluster, ana, ben *testbed.Node) {
	t.Parallel()
	c = testbed.Local(t, programs)
	ana = c.Found("ana")
	ben = c.Join(ana, "ben", "steer")
	c.WaitConnected()
	return c, ana, ben
}

func wantResult(t *testing.T, r testbed.Result, code int, text string) {
	t.Helper()
	if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, text) {
		t.Errorf("want exit %d and %q, got %v", code, text, r)
	}
}

func TestPauseThatCannotBeWrittenIsNotConfirmed(t *testing.T) {
	_, ana, ben := pair(t)
	agent := ben.Claude("s", "")
	blocker := filepath.Join(ben.Store, "messages", ".admitted.jsonl.new")
	if err := os.MkdirAll(blocker, 0o700); err != nil {
		t.Fatal(err)
	}
	r := ana.Run("pause", "ben", "--timeout", "1m", "--json")
	wantResult(t, r, 1, "the store cannot be written")
	if err := os.Remove(blocker); err != nil {
		t.Fatal(err)
	}
	agent.WaitPaused()
	ana.WaitConfirmed(testbed.Decode[testbed.Report](r))
}

func TestOneMachineCannotCaptureAnothersPrefix(t *testing.T) {
	c, ana, ben := pair(t)
	ana.Claude("82671e-real", "")
	ben.Claude("82671e", "")
	c.Wait("ana sees both", func() bool { return len(ana.Sessions()) == 2 })
	wantResult(t, ana.Run("pause", "82671e"), 1, "could be any of")
}

func TestPauseToAllThatStaysHereFails(t *testing.T) {
	_, _, ben := pair(t)
	ben.WriteFile("config.toml", `share = "local"`)
	wantResult(t, ben.Run("pause", "all"), 1, "never sent")
	wantResult(t, ben.Run("pause", "ana"), 1, `share = "local"`)
	wantResult(t, ben.Run("pause", "here"), 0, "paused until")
}

func TestPauseThatStillHoldsSomewhereIsNotCalledOver(t *testing.T) {
	c, ana, ben := pair(t)
	ben.WriteFile("config.toml", `private_paths = ["/home/dev"]`)
	agent := ben.Claude("s", "")
	ben.Must("pause", "here", "private")
	ana.Must("resume", "all", "--timeout", "1m")
	agent.WaitPaused()
	wantResult(t, ben.Run("status"), 0, "resumed for all but this machine's private sessions")
	wantResult(t, ben.Run("resume", "here"), 0, "ends ben's pause")

	ana.Must("members", "set", "ben", "member")
	c.Wait("ben hears of it", func() bool { return strings.Contains(ben.Must("status").Stdout, "member in acme") })
	wantResult(t, ben.Run("pause", "all", "lunch", "--timeout", "1m"), 1, "refused")
	wantResult(t, ana.Run("resume", "all", "--timeout", "1m"), 0, "ends ben's pause of all")
}

func TestResumeDoesNotClaimToEndWhatIsOverOrOutOfReach(t *testing.T) {
	c, ana, ben := pair(t)
	endsNothing := func() {
		t.Helper()
		wantResult(t, ana.Run("resume", "all", "--timeout", "1m"), 0, "no pause was in force")
	}
	ana.Must("members", "set", "ben", "member")
	c.Wait("ben hears of it", func() bool { return strings.Contains(ben.Must("status").Stdout, "member in acme") })
	wantResult(t, ben.Run("pause", "all", "--timeout", "1m"), 1, "refused")
	wantResult(t, ben.Run("resume", "all", "--timeout", "1m"), 1, "refused")
	endsNothing()

	ana.Must("pause", "ben", "--timeout", "1m")
	ana.Must("members", "revoke", "ben")
	endsNothing()
}

func TestReportDoesNotSayThatASilentMachineHasNoSession(t *testing.T) {
	_, ana, ben := pair(t)
	ben.Freeze()
	for _, verb := range []string{"stop", "tell"} {
		r := ana.Run(verb, "all", "why", "--timeout", "100ms")
		wantResult(t, r, 3, "pending")
		if strings.Contains(r.Stdout, "no session was there") {
			t.Errorf("%s: got %v", verb, r)
		}
	}
}

func TestPauseWaitsForAMachineWhoseConnectionDrops(t *testing.T) {
	c, ana, ben := pair(t)
	ben.Freeze()
	pause := ana.Spawn(testbed.Command{Args: []string{"pause", "ben", "--timeout", "1m"}})
	waitApart(c, []*testbed.Node{ana}, []*testbed.Node{ben})
	ben.Thaw()
	wantResult(t, pause.Wait(), 0, "confirmed")
}
