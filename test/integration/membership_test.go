package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// waitForRoster waits until each node lists exactly these members, given as "ana:admin ben:steer".
func waitForRoster(c *testbed.Cluster, want string, nodes ...*testbed.Node) {
	for _, n := range nodes {
		c.Wait(fmt.Sprintf("%s's roster is %q", n.Name, want), func() bool {
			var got []string
			for _, m := range testbed.JSON[[]testbed.Member](n, "members") {
				got = append(got, m.Name+":"+m.Role)
			}
			return strings.Join(got, " ") == want
		})
	}
}

func wantFailure(t *testing.T, r testbed.Result, words ...string) {
	t.Helper()
	if r.Code != 1 {
		t.Fatalf("want exit 1 from %v", r)
	}
	wantWords(t, "the error", r.Stderr, words...)
}

// joinedOnly adds a member whose daemon does not run.
func joinedOnly(c *testbed.Cluster, inviter *testbed.Node, name, role string) *testbed.Node {
	n := c.Node(name)
	n.Must("join", inviter.Invite(role), "--name", name)
	return n
}

func holdsText(n *testbed.Node, text string) bool {
	return strings.Contains(n.ReadFile("messages.jsonl"), text)
}

func TestTwoAdminsEditWhileCutOffAndConverge(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	joinedOnly(c, ana, "cy", "member")
	joinedOnly(c, ana, "dee", "member")
	ben := joinedOnly(c, ana, "ben", "admin")
	ana.Must("members", "set", "cy", "steer")
	joinedOnly(c, ana, "eve", "observe")
	ana.Stop()

	ben.Start()
	ben.Must("members", "revoke", "dee")
	joinedOnly(c, ben, "fay", "steer")
	waitForRoster(c, "ana:admin ben:admin cy:steer dee:member eve:observe", ana)
	waitForRoster(c, "ana:admin ben:admin cy:member fay:steer", ben)
	ana.Start()
	waitForRoster(c, "ana:admin ben:admin cy:steer eve:observe fay:steer", ana, ben)
}

func TestRevokedNodeIsCutOffAndKnowsIt(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	// With no round to come, only what happens at once can pass.
	ana := c.Found("ana", "--round", "1h")
	ben, cy := c.Join(ana, "ben", "steer", "--round", "1h"), c.Join(ana, "cy", "steer", "--round", "1h")
	waitForRoster(c, "ana:admin ben:steer cy:steer", ben, cy)
	c.WaitConnected(ana, ben)
	c.WaitConnected(ana, cy)
	sessions := crewOn(ana, ben, cy)
	cy.Steer("pause", "ana", "from cy")
	sessions.on(ana).refused(t, "from cy")

	wantWords(t, "the outcome", ana.Must("members", "revoke", "cy").Stdout, "these lapse", "from cy")
	sessions.on(ana).free(t)
	c.Wait("cy knows that it is revoked", func() bool { return cy.Status().Role == "revoked" })
	waitForRoster(c, "ana:admin ben:steer", ana, ben)
	wantWords(t, "cy's status", cy.Must("status").Stdout, "revoked")
	c.Wait("cy has no connection", func() bool {
		return !slices.ContainsFunc(testbed.JSON[[]testbed.Member](cy, "members"), func(m testbed.Member) bool { return m.Connected })
	})

	joinedOnly(c, ana, "newer", "member")
	ana.Send("pause", "all", "after the revocation")
	sessions.but(cy).waitRefused(c, "after the revocation")
	cy.Stop()
	cy.Start()
	wantResult(t, cy.Run("resume", "all"), 1, "this machine is revoked")
	ana.Steer("tell", "ben", "one more round trip")
	sessions.but(cy).refused(t, "after the revocation")
	if holdsText(cy, "after the revocation") || strings.Contains(cy.ReadFile("edits.jsonl"), "newer") {
		t.Error("the revoked node received something newer")
	}
}

func TestRevokedNodeCannotGetALineInThroughAMemberThatHasNotHeard(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	c.WaitConnected()
	cy := c.Join(ana, "cy", "steer")
	c.WaitConnected()
	sessions := crewOn(ana, ben)
	ana.Stop()
	ana.Must("members", "revoke", "cy")
	cy.Send("pause", "all", "smuggled")
	sessions.on(ben).waitRefused(c, "smuggled")
	ben.Send("tell", "all", "sent after it")

	ana.Start()
	c.Wait("ana has caught up with ben", func() bool { return holdsText(ana, "sent after it") })
	sessions.on(ben).waitFree()
	sessions.free(t)
	if holdsText(ana, "smuggled") {
		t.Error("ana stored the revoked node's line")
	}
}

func TestNewcomerConvincesANodeThatSleptThroughItsJoining(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	sleeper := c.Join(ana, "ben", "member")
	c.WaitConnected()
	sessions := crewOn(sleeper)
	sleeper.Stop()
	cy := joinedOnly(c, ana, "cy", "steer")
	ana.Stop()

	sleeper.Start()
	waitForRoster(c, "ana:admin ben:member", sleeper)
	cy.Start()
	cy.Send("pause", "ben", "from the newcomer")
	sessions.waitRefused(c, "from the newcomer")
	waitForRoster(c, "ana:admin ben:member cy:steer", sleeper)
}

func TestRecoveryKeyUndoesAThiefWhoRevokedEveryone(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	c.WaitConnected()
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	sessions := crewOn(ben, cy)
	ana.Stop()
	theft := time.Now().UTC().Format(time.RFC3339Nano)

	thief := c.Node("thief")
	thief.Must("init", "--local")
	for name, data := range storeFiles(t, ana) {
		if !strings.HasPrefix(name, "messages/") && !strings.HasPrefix(name, "daemon/") || name == "daemon/addresses" {
			writeStoreFile(t, thief, name, data)
		}
	}
	thief.Start()
	joinedOnly(c, thief, "mal", "admin")
	waitForRoster(c, "ana:admin ben:steer cy:member mal:admin", ben, cy)
	for _, n := range []*testbed.Node{ben, cy} {
		thief.Must("members", "revoke", n.Name)
		c.Wait(n.Name+" knows that it is revoked", func() bool { return n.Status().Role == "revoked" })
	}

	wantFailure(t, ben.Run("members", "revoke", "ana"), "--recovery-key")
	ben.WriteFile("paper.txt", ana.RecoveryKey)
	undo := ben.Must("members", "revoke", "ana", "--recovery-key", ben.Store+"/paper.txt", "--undo-since", theft)
	wantWords(t, "the outcome", undo.Stdout, "restored: ben", "lost their membership or role: mal")
	ben.Must("members", "set", "ben", "admin", "--recovery-key", ben.Store+"/paper.txt")
	waitForRoster(c, "ben:admin cy:member", ben, cy)
	c.WaitConnected(ben, cy)

	thief.Send("pause", "all", "from the thief")
	joinedOnly(c, ben, "ana", "admin")
	ben.Steer("tell", "cy", "a round trip")
	sessions.free(t)
	ben.Steer("pause", "cy", "together again")
	sessions.on(cy).refused(t, "together again")
}

func TestEditThatWouldHaveNoEffectIsRefusedWithWhoCanMakeIt(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "admin")
	joinedOnly(c, ben, "dee", "admin")
	waitForRoster(c, "ana:admin ben:admin dee:admin", ana)
	cy, eve := joinedOnly(c, ana, "cy", "admin"), joinedOnly(c, ana, "eve", "steer")
	for _, refused := range []struct {
		node    *testbed.Node
		command string
		words   []string
	}{
		{cy, "members revoke ana", []string{"senior", "hint: use --recovery-key"}},
		{cy, "members revoke ben", []string{"same rank", "ask ana,"}},
		{cy, "members set ben member", []string{"cannot demote", "ask ana,"}},
		{cy, "members set cy member", []string{"resign alone", "ask ana,"}},
		{cy, "members set nobody steer", []string{"nobody"}},
		{eve, "members set eve admin", []string{"only an admin", "ana", "ben"}},
		{eve, "invite", []string{"only an admin", "ana", "ben"}},
	} {
		before := storeFiles(t, refused.node)
		wantFailure(t, refused.node.Run(strings.Fields(refused.command)...), refused.words...)
		if !maps.Equal(before, storeFiles(t, refused.node)) {
			t.Errorf("%s changed the store", refused.command)
		}
	}
	wantWords(t, "the outcome", ana.Must("members", "revoke", "ben").Stdout, "who stay: dee")
	waitForRoster(c, "ana:admin cy:admin dee:admin eve:steer", ana)
}

func TestRevokedNodeLeavesAndRejoinsUnderItsRunningDaemon(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	sessions, oldKey := crewOn(ben), ben.Status().Node
	ana.Must("members", "revoke", "ben")
	c.Wait("ben knows that it is revoked", func() bool { return ben.Status().Role == "revoked" })
	ticket := ana.Invite("steer")
	wantFailure(t, ben.Run("join", ticket), "revoked", "meshd leave")

	ben.Must("leave")
	if status := ben.Status(); status.Share != "local" || status.Node == oldKey || len(status.Peers) != 0 {
		t.Errorf("after leaving: %+v", status)
	}
	ben.Must("join", ticket)
	c.WaitConnected()
	ana.Steer("pause", "ben", "welcome back")
	sessions.refused(t, "welcome back")

	wantWords(t, "the outcome", ben.Must("leave").Stdout, "welcome back", "meshd members revoke ben")
	sessions.free(t)
	c.Wait("ben's old key is not connected", func() bool { return !ana.Status().Peer("ben").Connected })
	wantFailure(t, ben.Run("join", ana.Invite("member")), "refused", `"ben" is taken`)
}
