package integration

import (
	"fmt"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// rulesOn gives a machine a file of rules, each of which is "NAME ACTION PATTERN", and returns its path.
func rulesOn(n *testbed.Node, rules ...string) string {
	var file strings.Builder
	for _, rule := range rules {
		words := strings.SplitN(rule, " ", 3)
		fmt.Fprintf(&file, "[[rule]]\nname = %q\naction = %q\ncommands = [%q]\n", words[0], words[1], words[2])
	}
	n.WriteFile("../rules.toml", file.String())
	return n.Home + "/rules.toml"
}

func applyRules(n *testbed.Node, rules ...string) testbed.Result {
	return n.Run("rules", "apply", rulesOn(n, rules...), "--timeout", "45s", "--json")
}

func TestTheTeamsRulesOnThreeDaemons(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben, cy := c.Join(ana, "ben", "admin"), c.Join(ana, "cy", "member")
	c.WaitConnected()
	agent := cy.Claude("on-cy", "")
	shown := func(n *testbed.Node) string { return n.Must("rules", "--json").Stdout }

	// A rule is watched first. The team sees its hits, and not the command.
	wantResult(t, applyRules(cy, "push watch git push"), 1, "only an admin")
	wantResult(t, applyRules(ben, "push watch git push"), 0, `"changed":true`)
	if refusal := agent.TryShell("git push secret-remote"); refusal != "" {
		t.Errorf("a watched call is refused: %s", refusal)
	}
	wantWords(t, "the rules", shown(ana), `"by":"ben"`, `"name":"push","action":"watch","hits":1`)
	history := ana.Must("history", "--json").Stdout
	if wantWords(t, "the history", history, `"event":"rules"`, `"event":"matched"`); strings.Contains(history, "secret-remote") {
		t.Errorf("the command has left its machine: %s", history)
	}

	// Then it is enforced. Applying it again changes nothing.
	wantResult(t, applyRules(ben, "push block git push"), 0, `"changed":true`)
	wantWords(t, "the refusal", agent.TryShell("git push"), "the team's rule push", "who can ask")
	before := ben.ReadFile("edits.jsonl") + ben.ReadFile("messages.jsonl")
	wantResult(t, applyRules(ben, "push block git push"), 0, `"changed":false`)
	if ben.ReadFile("edits.jsonl")+ben.ReadFile("messages.jsonl") != before || agent.Play("PostToolUse").Context != "" {
		t.Error("the same rules were signed again, or a session was told")
	}

	// An owner switches it off, and the team sees that.
	cy.Must("lift", "push", "--here")
	if agent.TryShell("git push") != "" {
		t.Error("the rule is not off")
	}
	c.Wait("ana sees the lift", func() bool { return strings.Contains(shown(ana), `"overridden_on":["cy"]`) })
	wantWords(t, "the history", ana.Must("history").Stdout, "cy switched off the rule push")
	wantDoubt(t, applyRules(ben, "push block git push"), "cy", "lifted")
	cy.Must("lift", "push", "--here", "--for", "1ms")

	// CI compares the file under a pass.
	runner := c.Node("runner")
	diff := func(pass string, rules ...string) testbed.Result {
		return runner.Spawn(testbed.Command{Args: []string{"rules", "diff", rulesOn(runner, rules...), "--json"}, Env: []string{"MESHD_PASS=" + pass}}).Wait()
	}
	pass := passFrom(ana)
	wantResult(t, diff(pass, "push block git push"), 0, `"changed":[]`)
	wantResult(t, diff(pass, "push ask git push", "drop block dropdb"), 1, `{"added":["drop"],"changed":["push"],"removed":[]}`)

	// Hits that are not known are not passed off as none.
	if warning := ana.Must("rules").Stderr; strings.Contains(warning, "guests") {
		t.Errorf("a member has the guests' hits, and is told %q", warning)
	}
	asGuest := runner.Spawn(testbed.Command{Args: []string{"rules"}, Env: []string{"MESHD_PASS=" + pass}}).Wait()
	wantWords(t, "a guest's warning", asGuest.Stderr, "a guest is not told the hits")

	// Two admins apply at once.
	ben.Stop()
	ben.Send("rules", "apply", rulesOn(ben, "push block git push", "bens block ben"))
	ana.Send("rules", "apply", rulesOn(ana, "push block git push", "anas block ana"))
	ben.Start()
	for _, n := range []*testbed.Node{ana, ben, cy} {
		c.Wait(n.Name+" knows whose lost", func() bool { return strings.Contains(shown(n), `"lost":[{`) })
		if got, want := n.Must("rules", "--toml").Stdout, ana.Must("rules", "--toml").Stdout; got != want {
			t.Errorf("%s has %q, and ana %q", n.Name, got, want)
		}
	}

	// They outlast their author, and hold on a later member that has never run a daemon.
	c.WaitConnected()
	wantResult(t, applyRules(ben, "last block git push"), 0, `"changed":true`)
	ana.Must("members", "revoke", "ben")
	dee := c.Node("dee")
	dee.Must("join", ana.Invite("member"), "--name", "dee")
	wantWords(t, "the refusal", dee.Claude("on-dee", "").TryShell("git push"), "the team's rule last")

	// A thief's are taken back.
	ana.Must("members", "revoke", "ben", "--undo-since", "1h ago")
	c.Wait("cy has ana's rules", func() bool { return strings.Contains(agent.TryShell("ana"), "the team's rule anas") })
}

func TestHistoryHasAVersionThatWasReplacedBeforeItArrived(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "admin")
	c.WaitConnected()
	ben.Stop()
	ben.Run("rules", "apply", rulesOn(ben, "a block ls", "b block cat"))
	ben.Run("rules", "apply", rulesOn(ben, "last block dd"))
	ben.Start()
	c.Wait("ana has the rules", func() bool { return strings.Contains(ana.Must("rules").Stdout, "last") })
	ben.Stop()
	c.Wait("ana's own history has both", func() bool {
		history := ana.Run("history").Stdout
		return strings.Contains(history, "ben applied 2 rules") && strings.Contains(history, "ben applied 1 rule ")
	})
}
