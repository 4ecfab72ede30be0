package integration

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// tryAndWait makes a tool call that may wait.
func tryAndWait(n *testbed.Node, session, cwd, command string) *testbed.Process {
	input, _ := json.Marshal(testbed.Event{Event: "pre-tool", Session: session, Cwd: cwd, Tool: "sh", Command: command})
	return n.Spawn(testbed.Command{Program: testbed.MeshdHook, Args: []string{"generic", "--timeout", "10m"}, Stdin: string(input)})
}

// wantNoTrace wants a text in none of a machine's files and views.
func wantNoTrace(t *testing.T, n *testbed.Node, text string) {
	t.Helper()
	for _, view := range []string{"requests", "sessions", "status", "history", "log"} {
		if out := n.Must(view, "--json").Stdout; strings.Contains(out, text) {
			t.Errorf("%s on %s has %q: %s", view, n.Name, text, out)
		}
	}
	_ = filepath.WalkDir(n.Store, func(path string, f fs.DirEntry, err error) error {
		if err == nil && f.Type().IsRegular() {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
				t.Errorf("%s has %q", path, text)
			}
		}
		return nil
	})
}

func TestOneHotfixDuringAFreeze(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	const hotfix = "git push origin hotfix"
	agent, other := cy.Claude("s", ""), ben.Claude("other", "")
	ana.Steer("veto", "all", "release freeze", "--key", "freeze", "--command", "git push")
	wantWords(t, "the refusal", agent.TryShell(hotfix), "release freeze")

	wantResult(t, cy.Run("allow", "cy", "--rule", "freeze", "--command", hotfix), 1, "only the roles steer and admin")
	wantResult(t, ben.Run("allow", "all", "--rule", "freeze", "--command", hotfix), 2, "more than one machine")
	wantResult(t, ben.Run("allow", "cy", "--rule", "frieze", "--command", hotfix), 1, "there are: freeze")
	wantResult(t, ben.Run("allow", "cy", "--rule", "freeze"), 2, "both --rule and --command")
	for _, args := range [][]string{{"allow", "cy", "--rule", "freeze", "--command", hotfix}, {"deny", "5c0e"}, {"requests"}} {
		wantResult(t, ben.Spawn(testbed.Command{Args: args, Env: []string{"CLAUDE_CODE_SESSION_ID=other"}}).Wait(), 1, "is for a person")
	}

	ben.Steer("allow", "cy", "--rule", "Freeze", "--command", hotfix)
	cy.Kill()
	if agent.TryShell("until "+hotfix+"; do sleep 1; done") == "" {
		t.Fatal("the allow covers a loop")
	}
	if other.TryShell(hotfix) == "" || agent.TryShell(hotfix+" --force") == "" || agent.TryShell("cd . && "+hotfix+" | tail") != "" {
		t.Fatal("the allow is not for that command on that machine")
	}
	agent.Play("PostToolUse")
	cy.Start()
	c.WaitConnected()
	if agent.TryShell(hotfix) == "" {
		t.Error("the allow was used twice")
	}
	wantWords(t, "the history", ana.Must("history").Stdout, "ben sent an allow to cy", "by ben under freeze")

	ben.Steer("allow", "cy", "--rule", "freeze", "--command", hotfix)
	ana.Must("members", "set", "ben", "member")
	if waitForRole(c, "ben", "member", cy); agent.TryShell(hotfix) == "" {
		t.Error("the allow outlasts its sender's role")
	}
}

func TestADenyIsOKOnlyIfTheCallDoesNotRun(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "steer")
	c.WaitConnected()
	ana.Steer("veto", "all", "production", "--command", "helm upgrade", "--ask")
	for range 8 {
		call := tryAndWait(cy, "s", cy.Home, "helm upgrade shop")
		id := ana.WaitRequests(1)[0].ID
		ben.WaitRequests(1)
		allow := ana.Spawn(testbed.Command{Args: []string{"allow", id}})
		deny := ben.Run("deny", id)
		allow.Wait()
		if call.Wait().Answer().Deny == "" && strings.HasPrefix(deny.Stdout, "ok") {
			t.Fatalf("the call ran, and deny said %s", deny.Stdout)
		}
		ana.WaitRequests(0)
		ben.WaitRequests(0)
	}
}

func TestARequestReachesOnlyThoseWhoMayAnswer(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ana.WriteFile("config.toml", "notify = [\"/bin/sh\", \"-c\", \"/bin/cat >> "+ana.Store+"/told\"]\n")
	ben, cy := c.Join(ana, "ben", "member"), c.Join(ana, "cy", "member")
	c.WaitConnected()
	ana.Steer("veto", "all", "production", "--key", "prod", "--command", "helm upgrade", "--ask")

	call := tryAndWait(cy, "s", cy.Home, "echo unrelated && helm upgrade shopfront https://cy:s3cret@example.com/chart TOKEN=s3cret")
	r := ana.WaitRequests(1)[0]
	if want := "helm upgrade shopfront https://***@example.com/chart TOKEN=***"; r.Command != want || r.Machine != "cy" || r.Session != "s" || r.Rule != "prod" || r.Reason != "production" {
		t.Errorf("got %+v", r)
	}
	c.Wait("notify is told", func() bool { return strings.Contains(ana.ReadFile("told"), r.ID) })
	if top := ana.Must("top").Stdout; !strings.Contains(top, r.Command) || strings.Contains(top, r.ID[:8]) {
		t.Errorf("top shows %s", top)
	}
	wantResult(t, cy.Run("allow", r.ID), 1, "only the roles steer and admin")
	wantResult(t, ben.Run("allow", r.ID), 1, "only the roles steer and admin")
	ana.Steer("allow", strings.ToUpper(r.ID[:6]))
	if got := call.Wait().Answer(); got.Deny != "" {
		t.Errorf("got %+v", got)
	}
	ana.WaitRequests(0)
	wantResult(t, ana.Run("allow", r.ID), 1, "no open request")
	wantNoTrace(t, ben, "shopfront")
	wantNoTrace(t, ana, "s3cret")

	call = tryAndWait(cy, "s", cy.Home, "helm upgrade killed")
	ana.WaitRequests(1)
	call.Kill()
	ana.WaitRequests(0)

	// Neither a private session's request leaves the machine, nor one under a veto that never left it.
	cy.WriteFile("config.toml", "share_requests = false\nprivate_paths = [\"/private\"]\n")
	cy.Send("veto", "all", "mine", "--command", "make diary", "--ask")
	cy.Steer("veto", "here", "mine", "--command", "make own", "--ask")
	tryAndWait(cy, "p", "/private", "make diary")
	own := tryAndWait(cy, "s", cy.Home, "make own")
	cy.WaitRequests(2)
	call = tryAndWait(cy, "s", cy.Home, "helm upgrade withheld")
	r = ana.WaitRequests(1)[0]
	if r.Command != "helm" {
		t.Errorf("got %+v", r)
	}
	ana.Steer("deny", r.ID, "not", "today")
	wantWords(t, "the refusal", call.Wait().Answer().Deny, "ana", "not today")
	wantWords(t, "the history", ben.Must("history").Stdout, "asked", "by ana under prod: not today")
	open := cy.WaitRequests(2)
	cy.Steer("allow", open[slices.IndexFunc(open, func(r testbed.Request) bool { return r.Command == "make own" })].ID)
	if got := own.Wait().Answer(); got.Deny != "" {
		t.Errorf("the owner's own allow: %+v", got)
	}
}

func TestAGuestsRequestPassesItsHostsUnread(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	others := []*testbed.Node{c.Join(ana, "ben", "member"), c.Join(ana, "cy", "observe"), c.Join(ana, "dee", "steer")}
	c.WaitConnected()
	ana.Steer("veto", "all", "production", "--command", "helm upgrade", "--ask")
	pass, dee := passFrom(ana), others[2]
	for _, n := range others {
		c.Wait(n.Name+" knows of the pass", func() bool { return strings.Contains(n.Must("members").Stdout, "a pass") })
	}
	// So the guest's hosts are the two who may not answer.
	ana.Stop()
	dee.Stop()
	job := startJob(c, c.Node("runner"), pass, `echo '{"event":"pre-tool","session":"inner","command":"helm upgrade shopfront"}' | meshd-hook generic --timeout 10m; echo done`)
	job.shell()
	for _, n := range others[:2] {
		c.Wait(n.Name+" sees the guest", func() bool { return len(guestsOf(n)) == 1 })
	}
	dee.Start()
	r := dee.WaitRequests(1)[0]
	if r.Command != "helm upgrade shopfront" || !strings.HasPrefix(r.Machine, "ci/") {
		t.Errorf("got %+v", r)
	}
	for _, n := range others[:2] {
		wantNoTrace(t, n, "shopfront")
	}
	dee.Send("allow", r.ID)
	if got := job.Wait(); strings.Contains(got.Stdout, "deny") || !strings.Contains(got.Stdout, "done") {
		t.Error(got)
	}
}

func TestARuleAsksAndMayNeedASecondPerson(t *testing.T) {
	c, ana, ben := pair(t)
	ana.WriteFile("../rules.toml", `
[[rule]]
name = "prod-deploy"
commands = ["helm upgrade"]
action = "ask"
second_person = true

[[rule]]
name = "publish"
commands = ["npm publish"]
action = "ask"

[[rule]]
name = "freeze"
where = "ben"
commands = ["git push"]
`)
	ana.Must("rules", "apply", ana.Home+"/rules.toml", "--timeout", "45s")
	c.Wait("ben has the rules", func() bool { return ben.Run("check", "--command", "git push").Code == 1 })

	deploy := tryAndWait(ben, "s", ben.Home, "helm upgrade shop")
	r := ana.WaitRequests(1)[0]
	wantResult(t, ben.Run("allow", r.ID), 1, "needs a second person")
	wantResult(t, ben.Run("allow", "here", "--rule", "prod-deploy", "--command", "helm upgrade shop"), 1, "needs a second person")
	ana.Steer("allow", r.ID)
	if got := deploy.Wait().Answer(); got.Deny != "" || r.Rule != "prod-deploy" {
		t.Errorf("%+v got %+v", r, got)
	}

	publish := tryAndWait(ben, "s", ben.Home, "npm publish")
	ben.Steer("allow", ben.WaitRequests(1)[0].ID)
	ana.Steer("allow", "ben", "--rule", "freeze", "--command", "git push origin hotfix")
	pushes := func() bool {
		return tryAndWait(ben, "s", ben.Home, "git push origin hotfix").Wait().Answer().Deny == ""
	}
	if got := publish.Wait().Answer(); got.Deny != "" || !pushes() || pushes() {
		t.Errorf("publishing got %+v, or the hotfix did not go through once", got)
	}
	wantWords(t, "the history", ana.Must("history").Stdout, "by ana under prod-deploy", "by ben under publish", "by ana under freeze")
}
