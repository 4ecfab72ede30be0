package integration

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func steersReachEverySession(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	f.sessions.free(t)
	f.ben.Steer("pause", "all", "prod migration")
	f.sessions.refused(t, "paused by ben", "prod migration")
	f.cy.Steer("resume", "all", "migration is done")
	f.sessions.free(t)
	f.ana.Steer("veto", "all", "leave billing alone")
	for _, s := range f.sessions {
		wantWords(t, "the context on "+s.Node.Name, s.Play("PostToolUse").Context, "resume from cy", "veto from ana", "leave billing alone")
		if again := s.Play("PostToolUse"); again != (testbed.Answer{}) {
			t.Errorf("%s was told again: %+v", s.Node.Name, again)
		}
	}
}

func aMembersSteerIsRefusedElsewhere(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	pauseWithoutTheRole(t, f.dee, f.sessions)

	f.ben.Steer("pause", "all", "prod migration")
	if r := f.dee.Run("resume", "all", "--timeout", "45s"); r.Code != 1 {
		t.Fatalf("want exit 1 from %v", r)
	}
	f.sessions.on(f.dee).free(t)
	f.sessions.but(f.dee).refused(t, "prod migration")
}

func demotionAndRevocationLapseAPause(t *testing.T, c *testbed.Cluster) {
	f := foundFive(c)
	f.ben.Steer("pause", "all", "ben's pause")
	f.sessions.refused(t, "ben's pause")
	f.ana.Must("members", "set", "ben", "member")
	f.sessions.but(f.ben).waitFree()
	waitForRole(c, "ben", "member", f.ben)
	f.sessions.on(f.ben).refused(t, "ben's pause")
	f.ben.Steer("resume", "here")

	f.cy.Steer("pause", "all", "cy's pause")
	f.sessions.refused(t, "cy's pause")
	f.ana.Must("members", "revoke", "cy")
	f.sessions.but(f.cy).waitFree()
	waitForRole(c, "cy", "revoked", f.cy)
	f.sessions.on(f.cy).refused(t, "cy's pause")
	c.Wait("cy is connected to nobody", func() bool {
		return !slices.ContainsFunc(f.cy.Status().Peers, func(m testbed.Member) bool { return m.Connected })
	})
}

func aStandingVetoBlocksUntilLifted(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	early := ben.Claude("early", "")
	veto := ana.Steer("veto", "all", "release freeze", "--command", "git push*")
	sessions := crew{early, ben.Claude("late", "")}
	const push = "go test ./... && git push origin main"
	for _, s := range sessions {
		wantWords(t, s.ID+"'s refusal", s.TryShell(push), "standing veto", "ana", "release freeze")
	}
	sessions.free(t)

	ana.Steer("lift", veto.ID)
	for _, s := range sessions {
		if refusal := s.TryShell(push); refusal != "" {
			t.Errorf("%s is still refused: %s", s.ID, refusal)
		}
	}
}

func aParkedCallGoesOnAtTheResume(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	s := ben.Claude("unattended", "")
	pause := ana.Steer("pause", "ben", "hold on", "--park")
	call := ben.Spawn(s.Command("PreToolUse", "--timeout", "10m"))
	c.Wait("ana sees the call held", func() bool {
		report := testbed.JSON[testbed.Report](ana, "receipts", pause.ID)
		return slices.Contains(report.Sessions, testbed.SessionReceipt{ID: s.ID, Machine: "ben", State: "blocked"})
	})
	wantWords(t, "the answer of a hook that runs out of time", s.Play("PreToolUse", "--timeout", "1s").Deny, "hold on")
	if call.Done() {
		t.Fatalf("the call did not wait: %v", call.Wait())
	}

	ana.Steer("resume", "ben")
	if answer := call.Wait().Answer(); answer != (testbed.Answer{}) {
		t.Errorf("the parked call was answered %+v, want it to go on", answer)
	}
}

func aBurstLosesNothing(t *testing.T, c *testbed.Cluster) {
	const size = 2000
	f := foundFive(c)
	sent := f.ben.Burst(size)
	slices.Sort(sent)
	if sent = slices.Compact(sent); len(sent) != size {
		t.Fatalf("%d different lines were sent, want %d", len(sent), size)
	}
	for _, n := range f.all {
		var held []string
		c.Wait(n.Name+" has the whole burst", func() bool { return strings.Count(n.ReadFile("messages.jsonl"), "\n") >= size })
		for _, r := range testbed.Records[testbed.Record](n, "messages.jsonl") {
			held = append(held, r.ID)
		}
		if slices.Sort(held); !slices.Equal(held, sent) {
			t.Errorf("%s holds %d lines, which are not the %d sent, once each", n.Name, len(held), size)
		}
	}
	f.ben.Steer("pause", "all", "after the burst")
	f.sessions.refused(t, "after the burst")
}

func aLocalNodeAdmitsNobody(t *testing.T, c *testbed.Cluster) {
	ana := c.Found("ana")
	ben, cy := c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "steer")
	c.WaitConnected()
	sessions := crewOn(ana, ben, cy)
	cy.Stop()
	// Sharing nothing must win over the settings that would open more sockets.
	cy.WriteFile("config.toml", "share = \"local\"\nrelay = true\n")
	cy.Start()

	pause := ana.Send("pause", "all", "the team's pause")
	sessions.but(cy).waitRefused(c, "the team's pause")
	c.Wait("ana loses cy", func() bool { return !ana.Status().Peer("cy").Connected })
	if r := ana.Run("receipts", pause.ID, "--json"); r.Code != 3 || testbed.Decode[testbed.Report](r).Machine("cy").State != "pending" {
		t.Errorf("want cy pending in %v", r)
	}
	sessions.on(cy).free(t)
	if log := cy.ReadFile("messages.jsonl"); log != "" {
		t.Errorf("cy took lines: %s", log)
	}
	if status := cy.Status(); !status.Running || len(status.Addrs) > 0 {
		t.Errorf("cy's status is %+v, want a daemon with no address", status)
	}
	if runtime.GOOS == "linux" || strings.HasPrefix(t.Name(), "TestCompose") {
		if sharing, local := ben.Sockets(), cy.Sockets(); len(sharing) == 0 || len(local) > 0 {
			t.Errorf("ben has the sockets %v and cy %v, want some and none", sharing, local)
		}
	}
	cy.Steer("pause", "here", "cy's own")
	sessions.on(cy).refused(t, "cy's own")
}
