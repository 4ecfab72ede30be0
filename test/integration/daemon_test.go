package integration

import (
	"runtime"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// wantSockets checks with the kernel whether a local daemon has network sockets, where /proc tells.
func wantSockets(t *testing.T, c *testbed.Cluster, n *testbed.Node, some bool) {
	t.Helper()
	c.Wait("status tells whether "+n.Name+" listens", func() bool { return len(n.Status().Addrs) > 0 == some })
	if runtime.GOOS == "linux" {
		c.Wait("the kernel agrees with "+n.Name+"'s status", func() bool { return len(n.Sockets()) > 0 == some })
	}
}

func TestALocalDaemonOpensNoNetworkSocket(t *testing.T) {
	c := testbed.Local(t, programs)
	n := c.Node("solo")
	n.Must("init", "--local")
	n.Start()
	sessions := crewOn(n)
	n.Steer("pause", "all", "lunch")
	sessions.refused(t, "lunch")
	if status := n.Status(); !status.Running || status.Share != "local" {
		t.Fatalf("status is %+v, want a local daemon that runs", status)
	}
	wantSockets(t, c, n, false)
	if log := n.Logs(); strings.Contains(log, "msg=listening") {
		t.Errorf("the daemon listened for a while:\n%s", log)
	}
}

func TestChangingShareTakesEffectWithoutARestart(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	sessions := crewOn(ben)
	ana.Steer("pause", "all", "before")
	sessions.refused(t, "before")
	wantSockets(t, c, ben, true)

	// No command runs on ben until the pause is gone, so the daemon must notice by itself.
	ben.WriteFile("config.toml", `share = "local"`)
	sessions.waitFree()
	wantSockets(t, c, ben, false)
	c.Wait("ana loses ben", func() bool { return !ana.Status().Peer("ben").Connected })
	if r := ana.Run("pause", "all", "meanwhile"); r.Code != 3 {
		t.Fatalf("want exit 3 from %v", r)
	}
	sessions.free(t)

	ben.WriteFile("config.toml", `share = "team"`)
	sessions.waitRefused(c, "meanwhile")
}

func TestASecondDaemonIsRefused(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	if r := ana.Run("run", "--listen", "/ip4/127.0.0.1/tcp/0"); r.Code != 1 || !strings.Contains(r.Stderr, "already running") {
		t.Fatalf("want a refusal from %v", r)
	}
	if !ana.Status().Running {
		t.Fatal("the first daemon no longer answers")
	}
	c.Join(ana, "ben", "member")
	c.WaitConnected()
}

func TestWhatWasSentWhileTheDaemonWasDownGoesOutWhenItStarts(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	c.WaitConnected()
	sessions := crewOn(ana, ben)
	ben.Stop()

	r := ben.Run("pause", "all", "sent from a train", "--json")
	report := testbed.Decode[testbed.Report](r)
	if r.Code != 3 || report.Machine("ana").State != "pending" {
		t.Fatalf("want exit 3 with ana pending from %v", r)
	}
	sessions.on(ben).refused(t, "sent from a train")
	sessions.on(ana).free(t)

	ben.Start()
	sessions.waitRefused(c, "sent from a train")
	ben.WaitConfirmed(report)
}
