package node_test

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"meshd/gate"
	"meshd/internal/client"
	"meshd/internal/config"
	"meshd/internal/store"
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
	c, err := client.Open(store.Dir(dir), "")
	must(t, err)
	must(t, n.Ready(t.Context()))
	return n, c
}

func form(t *testing.T, ana, ben *node.Node) {
	_, err := ana.Found(t.Context(), "acme", "ana")
	must(t, err)
	must(t, ana.Ready(t.Context()))
	ticket, err := ana.Invite(t.Context(), membership.Member)
	must(t, err)
	must(t, ben.Join(t.Context(), ticket, "ben"))
}

func TestPauseCrossesBetweenNodesThatJoinWhileRunning(t *testing.T) {
	sender, ana := running(t, t.TempDir())
	// Too long a path for a socket.
	joiner, ben := running(t, filepath.Join(t.TempDir(), strings.Repeat("deep/", 30)))
	form(t, sender, joiner)
	eventually(t, "they connect", func() bool { return ben.Wake(t.Context()).Peers[ana.Team().Self].Connected })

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

// The rounds are an hour apart, so it is the subscription that brings each event.
func TestEventsTellOfMembersSessionsAndLines(t *testing.T) {
	dir := t.TempDir()
	ana, _ := running(t, t.TempDir())
	ben, _ := running(t, dir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, stop := iter.Pull2(ana.Events(ctx))
	defer stop()
	await := func(want func(node.Event) bool) {
		t.Helper()
		for {
			e, err, _ := next()
			if must(t, err); want(e) {
				return
			}
		}
	}
	await(func(e node.Event) bool { return e.Member != nil && e.Member.Self })
	form(t, ana, ben)
	await(func(e node.Event) bool { return e.Member != nil && e.Member.Name == "ben" && e.Member.Connected })

	g, err := gate.Open(dir)
	must(t, err)
	_, err = g.Start(ctx, gate.Agent{ID: "s"})
	must(t, err)
	await(func(e node.Event) bool { return e.Session != nil && e.Session.Machine == "ben" && !e.Session.Paused })
	for kind, state := range []string{"admitted", "resumed"} {
		_, err = ana.Send(ctx, steer.Order{Kind: []steer.Kind{steer.Pause, steer.Resume}[kind]})
		must(t, err)
		await(func(e node.Event) bool { return e.Line != nil && e.Line.Kind == steer.Pause && e.Line.State == state })
	}
}

func TestWaitReturnsTheReportSoFarIfAMemberIsAway(t *testing.T) {
	ana, _ := running(t, t.TempDir())
	ben, err := node.Open(t.Context(), t.TempDir(), node.Options{})
	must(t, err)
	defer ben.Close()
	form(t, ana, ben)
	ids, err := ana.Send(t.Context(), steer.Order{Kind: steer.Pause})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	r, err := ana.Wait(ctx, ids[0])
	if !errors.Is(err, context.DeadlineExceeded) || r.OK || len(r.Machines) != 2 || r.Machines[1].State != "pending" {
		t.Errorf("got %+v, %v", r, err)
	}
}
