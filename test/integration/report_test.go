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

func TestASteerThatTheOthersRefuseChangesNothingThere(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	agent := ben.Claude("s", "")
	ana.Must("pause", "all", "for everyone", "--timeout", "1m")
	ana.Must("stop", "ben", "for ben", "--timeout", "1m")
	c.Wait("cy has both", func() bool { return strings.Contains(cy.Must("status").Stdout, "for ben") })

	r := cy.Run("resume", "all", "--timeout", "1m")
	wantResult(t, r, 1, "ends, on this machine only, ana's pause of all")
	r.Stdout += cy.Run("resume", "ben", "--timeout", "1m").Stdout
	if strings.Contains(r.Stdout, "for ben") || strings.Contains(r.Stdout, "no pause was in force") {
		t.Errorf("the stop of ben is said to be over:\n%s", r.Stdout)
	}
	wantResult(t, cy.Run("pause", "ana", "in vain", "--timeout", "1m"), 1, "refused")
	agent.WaitPaused()
	status := cy.Must("status").Stdout
	if !strings.Contains(status, "for everyone") || !strings.Contains(status, "for ben") || strings.Contains(status, "in vain") {
		t.Errorf("status:\n%s", status)
	}
	if history := cy.Must("history").Stdout; strings.Contains(history, "resumed by cy") {
		t.Errorf("history:\n%s", history)
	}
}

func TestTheSenderKnowsThatAnotherMachinesPauseWasLifted(t *testing.T) {
	_, ana, _ := pair(t)
	pause := testbed.Decode[testbed.Report](ana.Must("pause", "ben", "--timeout", "1m", "--json"))
	wantResult(t, ana.Run("lift", pause.ID, "--here"), 1, "does not hold on this machine")
	wantResult(t, ana.Run("status"), 0, "pause ben")
	ana.Must("lift", pause.ID, "--timeout", "1m")
	wantResult(t, ana.Run("status"), 0, "no pause or standing veto is in force")
	wantResult(t, ana.Run("history"), 0, "lifted by ana")
}

func TestAPauseOfAMachineThatHasGoneIsNotInForce(t *testing.T) {
	c, ana, ben := pair(t)
	c.Join(ana, "cy", "member")
	c.WaitConnected()
	ana.Must("pause", "ben", "--timeout", "1m")
	ana.Must("pause", "cy", "--timeout", "1m")
	ben.Must("leave")
	c.Wait("ana hears of it", func() bool { return !strings.Contains(ana.Must("status").Stdout, "pause ben") })
	wantResult(t, ana.Run("status"), 0, "pause cy")
	ana.Must("members", "revoke", "cy")
	wantResult(t, ana.Run("status"), 0, "no pause or standing veto is in force")
	wantResult(t, ana.Run("log"), 0, "cy is no longer in the team")
}

func TestAKeyIsLiftedInAnyLetterCase(t *testing.T) {
	_, ana, _ := pair(t)
	ana.Must("pause", "here", "first", "--key", "Disk")
	ana.Must("pause", "here", "second", "--key", "disk")
	wantResult(t, ana.Run("lift", "--key", "Disk"), 0, ": second")
	wantResult(t, ana.Run("lift", "--key", "DISK"), 0, "lifted")
	wantResult(t, ana.Run("lift", "--key", "disk"), 1, "no line with the key")
}

func TestPauseWaitsForAMachineWhoseConnectionDrops(t *testing.T) {
	c, ana, ben := pair(t)
	ben.Freeze()
	pause := ana.Spawn(testbed.Command{Args: []string{"pause", "ben", "--timeout", "1m"}})
	waitApart(c, []*testbed.Node{ana}, []*testbed.Node{ben})
	ben.Thaw()
	wantResult(t, pause.Wait(), 0, "confirmed")
}
