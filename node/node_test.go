package node_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"meshd/internal/client"
	"meshd/internal/config"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/node"
	"meshd/steer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(10*time.Millisecond); !holds(); <-tick {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// running starts a node whose rounds are too rare to help it, and returns a command's view of it.
func running(t *testing.T, dir string) (*node.Node, *client.Client) {
	n, err := node.Open(t.Context(), dir, node.Options{Listen: []string{"/ip4/127.0.0.1/tcp/0"}, Round: time.Hour})
	must(t, err)
	stopped := make(chan error)
	go func() { stopped <- n.Run(t.Context()) }()
	t.Cleanup(func() { must(t, n.Close()); must(t, <-stopped) })
	c, err := client.Open(t.Context(), store.Dir(dir), "")
	must(t, err)
	eventually(t, "the daemon answers", func() bool { return c.Network(t.Context()).Running })
	return n, c
}

func TestPauseCrossesBetweenNodesThatJoinWhileRunning(t *testing.T) {
	sender, ana := running(t, t.TempDir())
	// Too long a path for a socket.
	_, ben := running(t, filepath.Join(t.TempDir(), strings.Repeat("deep/", 30)))
	must(t, ana.Edit(t.Context(), func(tm *team.Team) error {
		_, err := tm.Found("acme", "ana", time.Now())
		must(t, err)
		return config.SetShare(ana.Dir(), config.Team)
	}))
	var addrs []string
	eventually(t, "ana listens", func() bool { addrs = ana.Wake(t.Context()).Addrs; return len(addrs) > 0 })
	var ticket membership.Ticket
	must(t, ana.Edit(t.Context(), func(tm *team.Team) (err error) {
		_, ticket, err = tm.Invite(membership.Member, time.Hour, 1, addrs, time.Now())
		return err
	}))
	must(t, ben.Join(t.Context(), ticket, "ben"))
	eventually(t, "they connect", func() bool { return ben.Wake(t.Context()).Peers[ana.Team().Key()].Connected })

	_, err := sender.Send(t.Context(), steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "x"}})
	must(t, err)
	paused := func() bool {
		pause, err := client.Holding(ben.Dir(), "x", "", time.Now())
		must(t, err)
		return pause != nil
	}
	eventually(t, "ben is paused", paused)

	must(t, config.SetShare(ben.Dir(), config.Local))
	eventually(t, "ben is on its own", func() bool { return !paused() && len(ben.Network(t.Context()).Addrs) == 0 })
}

func TestSecondDaemonIsRefused(t *testing.T) {
	dir := t.TempDir()
	running(t, dir)
	second, err := node.Open(t.Context(), dir, node.Options{})
	must(t, err)
	if err := second.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("Run = %v", err)
	}
	must(t, second.Close())
	if _, err := second.Send(t.Context(), steer.Order{Kind: steer.Pause}); err == nil {
		t.Error("a closed node sent a line")
	}
}
