package integration

import (
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// A crew is one session on each of several machines.
type crew []*testbed.Agent

func crewOn(nodes ...*testbed.Node) (c crew) {
	for _, n := range nodes {
		c = append(c, n.Claude("session-on-"+n.Name, ""))
	}
	return c
}

// try has all the sessions ask for a tool call at once, and returns the refusals.
func (c crew) try() (refusals []string) {
	var calls []*testbed.Process
	for _, s := range c {
		calls = append(calls, s.Node.Spawn(s.Command("PreToolUse")))
	}
	for _, call := range calls {
		refusals = append(refusals, call.Wait().Answer().Deny)
	}
	return refusals
}

// refused wants each session's very next tool call to be refused, with the words.
func (c crew) refused(t *testing.T, words ...string) {
	t.Helper()
	for i, refusal := range c.try() {
		wantWords(t, "the refusal on "+c[i].Node.Name, refusal, words...)
	}
}

// free wants each session's very next tool call to run.
func (c crew) free(t *testing.T) {
	t.Helper()
	for i, refusal := range c.try() {
		if refusal != "" {
			t.Fatalf("a tool call on %s was refused: %s", c[i].Node.Name, refusal)
		}
	}
}

// waitRefused waits until each session is refused with the text.
func (c crew) waitRefused(cluster *testbed.Cluster, text string) {
	for _, s := range c {
		cluster.Wait(s.Node.Name+" is paused for "+text, func() bool { return strings.Contains(s.Try(), text) })
	}
}

func (c crew) waitFree() {
	for _, s := range c {
		s.WaitFree()
	}
}

func (c crew) but(nodes ...*testbed.Node) crew {
	return slices.DeleteFunc(slices.Clone(c), func(s *testbed.Agent) bool { return slices.Contains(nodes, s.Node) })
}

func (c crew) on(nodes ...*testbed.Node) crew {
	return slices.DeleteFunc(slices.Clone(c), func(s *testbed.Agent) bool { return !slices.Contains(nodes, s.Node) })
}

func wantWords(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%s lacks %q: %q", what, word, text)
		}
	}
}

func recordsOfLine(records []testbed.Record, id string) []testbed.Record {
	return slices.DeleteFunc(records, func(r testbed.Record) bool { return r.ID != id })
}

func waitForRole(c *testbed.Cluster, name, role string, nodes ...*testbed.Node) {
	for _, n := range nodes {
		c.Wait(n.Name+" knows that "+name+" is "+role, func() bool {
			status := n.Status()
			return status.Peer(name).Role == role || n.Name == name && status.Role == role
		})
	}
}

// pauseWithoutTheRole has a member pause all, which must hold on its own machine only.
func pauseWithoutTheRole(t *testing.T, member *testbed.Node, sessions crew) {
	t.Helper()
	r := member.Run("pause", "all", "not mine to stop", "--timeout", "45s", "--json")
	if r.Code != 1 {
		t.Fatalf("want exit 1 from %v", r)
	}
	report := testbed.Decode[testbed.Report](r)
	sessions.on(member).refused(t, "not mine to stop")
	sessions.but(member).free(t)
	key := member.Status().Node
	for _, s := range sessions.but(member) {
		receipt := report.Machine(s.Node.Name)
		if receipt.State != "refused" || !strings.Contains(receipt.Reason, "member") {
			t.Errorf("%s's receipt is %+v, want a refusal that names the role", s.Node.Name, receipt)
		}
		if got := recordsOfLine(s.Node.Dropped(), report.ID); len(got) != 1 || got[0].Node != key || got[0].Reason == "" || got[0].MS == 0 {
			t.Errorf("%s's dropped.jsonl has %+v, want the line once, with its sender, reason and time", s.Node.Name, got)
		}
		if got := recordsOfLine(s.Node.Admitted(), report.ID); len(got) != 0 {
			t.Errorf("%s admitted %+v", s.Node.Name, got)
		}
	}
}
