package integration

import (
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestAPauseOnOneMachineStopsAnAgentOnAnother(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "steer")
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	sessions := crewOn(ana, ben, cy)
	sessions.free(t)

	t.Log("ben pauses all")
	pause := ben.Steer("pause", "all", "prod migration is running")
	for n, role := range map[*testbed.Node]string{ana: "steer", ben: "local", cy: "steer"} {
		sessions.on(n).refused(t, "ben ("+role+")", "prod migration is running")
		if got := n.Admitted(); len(got) != 1 || got[0].ID != pause.ID || got[0].Role != role || got[0].Node != ben.Status().Node || got[0].MS == 0 {
			t.Fatalf("%s's admitted.jsonl has %+v, want ben's pause under the role %s", n.Name, got, role)
		}
	}

	t.Log("ana resumes, and vetoes")
	ana.Steer("resume", "all")
	sessions.free(t)
	ana.Steer("veto", "all", "leave the billing schema alone")
	for _, s := range sessions {
		if shown := timesShownToHooksAtOnce(s, 16, "leave the billing schema alone"); shown != 1 {
			t.Fatalf("the veto was shown %d times on %s, want once", shown, s.Node.Name)
		}
	}

	t.Log("cy, a member, pauses all")
	pauseWithoutTheRole(t, cy, sessions)
	cy.Steer("resume", "here")

	t.Log("ben pauses again, and is demoted")
	pause = ben.Steer("pause", "all", "second thoughts")
	sessions.refused(t, "second thoughts")
	ana.Must("members", "set", "ben", "member")
	sessions.but(ben).waitFree()
	waitForRole(c, "ben", "member", ana, ben, cy)
	sessions.on(ben).refused(t, "second thoughts")

	t.Log("ben is promoted again")
	ana.Must("members", "set", "ben", "steer")
	waitForRole(c, "ben", "steer", ana, ben, cy)
	// Once this is confirmed, every machine has judged ben's lines by the new roster.
	ben.Steer("veto", "all", "ben steers again")
	sessions.but(ben).free(t)
	sessions.on(ben).refused(t, "second thoughts")
	for _, n := range []*testbed.Node{ana, cy} {
		if got := recordsOfLine(n.Admitted(), pause.ID); len(got) != 0 {
			t.Errorf("the lapsed pause is in %s's admitted.jsonl: %+v", n.Name, got)
		}
	}
}

// timesShownToHooksAtOnce counts the text in the answers of hooks that run at the same moment, and of one after.
func timesShownToHooksAtOnce(s *testbed.Agent, hooks int, text string) (shown int) {
	command := s.Command("PostToolUse")
	var running []*testbed.Process
	for range hooks {
		running = append(running, s.Node.Spawn(command))
	}
	for _, p := range running {
		shown += strings.Count(p.Wait().Answer().Context, text)
	}
	return shown + strings.Count(s.Play("PostToolUse").Context, text)
}

func TestPauseHereNeedsNoInitDaemonOrNetwork(t *testing.T) {
	n := testbed.Local(t, programs).Node("solo")
	sessions := crewOn(n)
	sessions.free(t)
	n.Must("pause", "here", "lunch")
	sessions.refused(t, "(local)", "lunch")
	wantWords(t, "the generic hook's refusal", n.Generic(testbed.Event{Event: "pre-tool", Session: "home-made"}).Deny, "lunch")
	if status := n.Status(); status.Running || status.Share != "local" {
		t.Errorf("status is %+v, want a local store with no daemon", status)
	}
	n.Must("resume", "here")
	sessions.free(t)
}

func TestAWrongCommandNamesItsFaultAndSendsNothing(t *testing.T) {
	n := testbed.Local(t, programs).Found("ana")
	for fault, args := range map[string][]string{
		"nobody": {"pause", "nobody"},
		"soon":   {"pause", "all", "--for", "soon"},
		"48h":    {"pause", "all", "--for", "48h"},
	} {
		if r := n.Run(args...); r.Code == 0 || !strings.Contains(r.Stderr, fault) {
			t.Errorf("want a failure that names %q from %v", fault, r)
		}
	}
	n.WriteFile("config.toml", `share = "everyone"`)
	if r := n.Run("run", "--listen", "/ip4/127.0.0.1/tcp/0"); r.Code == 0 || !strings.Contains(r.Stderr, "everyone") {
		t.Errorf("want a failure that names the setting from %v", r)
	}
	if log := n.ReadFile("messages.jsonl"); log != "" {
		t.Errorf("something was sent: %s", log)
	}
}
