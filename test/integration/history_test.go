package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// waitHistory returns what history prints, once each of some expressions matches it.
func waitHistory(c *testbed.Cluster, n *testbed.Node, args []string, expressions ...string) (text string) {
	for _, expression := range expressions {
		wanted := regexp.MustCompile(expression)
		c.Wait(n.Name+"'s history has "+expression, func() bool {
			if !wanted.MatchString(text) {
				text = n.Must(append([]string{"history"}, args...)...).Stdout
			}
			return wanted.MatchString(text)
		})
	}
	return text
}

func TestThePostMortemOfAStop(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	ben.Must("install", "claude")
	if err := os.MkdirAll(ben.Home+"/shop/.git", 0o700); err != nil {
		t.Fatal(err)
	}
	ben.WriteFile("../shop/.git/HEAD", "ref: refs/heads/main\n")
	ben.WriteFile("../shop/.git/config", "[remote \"origin\"]\nurl = https://example.com/acme/shop.git\n")
	agent := ben.Launch("claude", "shop")
	agent.Fire("SessionStart", "culprit", `"transcript_path":"/secret/culprit.jsonl"`)
	loop := agent.Start(commandOf("culprit"), "tail -f /dev/null --pid=$$ secret-argument; true", true)
	c.Wait("the command runs", func() bool { return hasChild(loop) })
	cy.Stop()

	reason := "production is down" + strings.Repeat(", and badly so", 10) + ", says Ann"
	stop := testbed.Decode[testbed.Report](ana.Run("stop", "all", reason, "--timeout", "0", "--json"))
	line := []string{"--line", strings.ToUpper(stop.ID[:8])}
	waitState(t, "suspended", loop)
	fresh := ben.Launch("claude", "shop")
	fresh.Fire("SessionStart", "fresh")
	for range 3 {
		fresh.Fire("PreToolUse", "fresh", `"tool_name":"Bash","tool_input":{"command":"PGPASSWORD=hunter2 psql secret-dsn"}`)
	}
	waitHistory(c, ana, line, "cy was in doubt with no end on record: it has not answered\n", "Ended: no end is on record", "lacks the part of cy")
	cy.Start()
	c.WaitConnected()
	waitHistory(c, ana, line, `cy confirmed after \d+s`, `cy was in doubt for \d+s: it has not answered\n`)

	// A member's lift and stop count on its own machine, and no other.
	cy.Run("lift", stop.ID, "--timeout", "45s")
	cy.Run("stop", "all", "me too", "--timeout", "45s")
	cy.Run("stop", "ben", "in vain", "--timeout", "45s")
	cy.Must("resume", "here")
	waitHistory(c, ana, line, "was lifted by cy on cy alone", "Ended: no end is on record", "cy was in doubt .*: a later resume or lift has ended it there")
	ben.Steer("stop", "culprit", "--kill")
	ben.Steer("resume", "all", "the database is back")
	story := waitHistory(c, ana, line, "Why: +"+reason, "Ended: .*was resumed by ben after", `ben confirmed after \w+, and held \d session`, "the database is back", `(?s)Its end.*ana confirmed`,
		`culprit on ben\n.* had 2 processes \(.*tail\) in .*acme/shop suspended`, `had 3 calls of Bash in .*acme/shop`, "until the stop ended", "killed by ben's stop")
	own := waitHistory(c, ben, line, `\$ PGPASSWORD=[^h]\S* psql secret-dsn`, `\$ tail -f .* secret-argument`, "folder: .*shop", "transcript: /secret/culprit.jsonl")
	all := waitHistory(c, ana, nil, "cy's stop of all counted on cy alone, and the other machines refused it, as cy had the role member: me too",
		"cy's stop of ben was refused and counted nowhere", "cy's lift of ana's stop of all counted on cy alone", "ana let ben join with the role steer")
	session := waitHistory(c, ben, []string{"--session", "culp"}, "ana sent a stop to all", "suspended by ana's stop of all", "transcript: /secret/")
	t.Logf("on ana:\n%s\non ben:\n%s\nall:\n%s\nthe session:\n%s", story, own, all, session)
	if strings.Contains(story+all+ana.Must("history", "--json").Stdout, "secret") || strings.Contains(all, "cy sent") || strings.Contains(session, "fresh") {
		t.Error("a command or a path has left its machine, a refused steer is called sent, or the session has another's events")
	}
	wantResult(t, ana.Run("history", "--line", "zz"), 1, "no steer in the history")
	day := time.Now().Format(time.DateOnly)
	wantResult(t, ana.Run("history", "--since", "yesterday", "--until", day), 0, "the database is back")

	// Its part stays when a member is revoked, though it was out of reach by then.
	c.Wait("ana has a copy of ben's part", func() bool {
		return strings.Contains(copiesOn(ana), `"session":"fresh"`) && strings.Contains(copiesOn(ana), `"how":"resumed"`)
	})
	ben.Stop()
	ana.Must("members", "revoke", "ben")
	for _, n := range []*testbed.Node{ana, cy} {
		waitHistory(c, n, nil, "ana revoked ben, who had the role steer\n", "fresh on ben had 3 calls", "culprit on ben had 2 processes")
	}
	if strings.Contains(copiesOn(ana), "secret") {
		t.Error("the copy has a command or a path")
	}
}

func TestARevocationFetchesTheLastOfItsMembersHistory(t *testing.T) {
	_, ana, ben := pair(t)
	ana.Steer("pause", "all", "--also-new")
	ben.Generic(testbed.Event{Event: "pre-tool", Session: "last"})
	ana.Must("members", "revoke", "ben")
	wantResult(t, ana.Run("history"), 0, "last on ben had 1 call")
}

func TestAFolderThatIsMadePrivateLeavesTheAdminsCopy(t *testing.T) {
	c, ana, ben := pair(t)
	ana.Steer("pause", "all", "--also-new")
	ben.Generic(testbed.Event{Event: "pre-tool", Session: "diary", Cwd: "/personal"})
	ben.Generic(testbed.Event{Event: "pre-tool", Session: "work", Cwd: "/work"})
	c.Wait("ana has a copy", func() bool { return strings.Contains(copiesOn(ana), "diary") })
	ben.WriteFile("config.toml", `private_paths = ["/personal"]`)
	c.Wait("ana has a new copy", func() bool {
		text := copiesOn(ana)
		return !strings.Contains(text, "diary") && strings.Contains(text, `"session":"work"`)
	})
}

// copiesOn returns what an admin has kept of the others' history.
func copiesOn(n *testbed.Node) (text string) {
	paths, _ := filepath.Glob(n.Store + "/history/copy*.jsonl")
	for _, path := range paths {
		text += n.ReadFile("history/" + filepath.Base(path))
	}
	return text
}

func TestAGuestsEventsOutlastIt(t *testing.T) {
	c, ana, ben := pair(t)
	wantResult(t, applyRules(ana, "push watch git push"), 0, `"changed":true`)
	pass := passFrom(ana)
	c.Wait("ben knows of the pass", func() bool { return strings.Contains(ben.Must("members").Stdout, "a pass") })
	const push = `echo '{"event":"pre-tool","session":"inner","tool":"shell","command":"git push secret-remote"}' | meshd-hook generic`
	job := startJob(c, c.Node("runner"), pass, push+"; echo pushed; "+idle)
	c.Wait("the job has pushed", func() bool { return strings.Contains(job.Stdout(), "pushed") && len(guestsOf(ben)) == 1 })
	stop := ben.Send("stop", "ci", "--kill")
	job.Wait()
	for _, n := range []*testbed.Node{ana, ben} {
		story := waitHistory(c, n, []string{"--line", stop.ID}, `on ci/\w+\n.* had 1 process \(sleep\).* killed`, `ci/\w+ confirmed`)
		hits := waitHistory(c, n, []string{"--rule", "Push"}, `on ci/\w+ made 1 call of shell`)
		wantWords(t, "the rules", n.Must("rules", "--json").Stdout, `"hits":1`)
		if strings.Contains(story+hits, "secret") || strings.Contains(hits, "stop") {
			t.Errorf("got %s%s", story, hits)
		}
	}
}

func TestALossIsInTheHistoryAndInDoctor(t *testing.T) {
	_, ana, ben := pair(t)
	ana.Steer("pause", "all", "--also-new")
	call := func() { ben.Generic(testbed.Event{Event: "pre-tool", Session: "flood"}) }
	call()
	for _, day := range []time.Time{time.Now(), time.Now().Add(time.Minute)} {
		name := "history/calls-" + day.UTC().Format(time.DateOnly) + ".jsonl"
		ben.WriteFile(name, ben.ReadFile(name))
		if err := os.Truncate(filepath.Join(ben.Store, name), 17<<20); err != nil {
			t.Fatal(err)
		}
	}
	call()
	resume := ben.Steer("resume", "all")
	wantWords(t, "the history", ana.Must("history").Stdout, "ben's history of its refused and matched calls", "lost 1 later event")
	wantWords(t, "doctor", ben.Run("doctor").Stdout, "lost 1 later event")
	if !slices.ContainsFunc(historyOn(ana, "sent"), func(h testbed.Happening) bool { return h.Line == resume.ID }) {
		t.Error("the flood has pushed out a steer")
	}
}

func TestAnswersUnderAMachinesOwnRulesStayOnIt(t *testing.T) {
	c, ana, ben := pair(t)
	applyFile(ana, `rule = [{name = "deploy", commands = ["helm"], action = "ask"}]`)
	applyFile(ana, `rule = [{name = "secret-rule", commands = ["wget"], action = "ask"}]`, "--here")
	ana.Steer("veto", "here", "mine", "--key", "secret-key", "--command", "curl", "--ask")
	for _, command := range []string{"wget", "curl", "helm"} {
		call := tryAndWait(ana, "s", ana.Home, command)
		ana.Steer("allow", ana.WaitRequests(1)[0].ID)
		call.Wait()
		ana.Generic(testbed.Event{Event: "post-tool", Session: "s", Tool: "sh", Command: command})
		ana.WaitRequests(0)
	}
	waitHistory(c, ana, nil, "under secret-rule, and it ran", "under secret-key, and it ran")
	if all := waitHistory(c, ben, nil, "under deploy, and it ran"); strings.Contains(all, "secret") {
		t.Error(all)
	}
	id := historyOn(ben, "asked")[0].Line
	waitHistory(c, ben, []string{"--line", "[" + id[:8] + "]"}, "allowed by ana under deploy")
}

func TestTheStoriesOfALimitAndOfAKillThatWasNotAccepted(t *testing.T) {
	c, ana, ben := pair(t)
	ben.Must("install", "claude")
	agent, _ := atWork(ben, "loop")
	applyFile(ana, `rule = [{name = "runaway", repeats = 3}]`)
	for range 3 {
		agent.Fire("PostToolUseFailure", "loop")
	}
	waitHistory(c, ana, nil, "reached a limit")
	resume := ana.Send("resume", "all")
	const freed = "was freed from the limit of the rule runaway"
	waitHistory(c, ben, []string{"--line", historyOn(ana, "limit")[0].Line}, "3 repeats", freed+" by ana's resume of all")
	waitHistory(c, ana, []string{"--line", resume.ID}, "loop on ben\n.*"+freed)
	waitHistory(c, ana, []string{"--session", "loop"}, "ana sent a resume to all")

	stop := ana.Send("stop", "all", "--kill", "--key", "alert")
	waitHistory(c, ana, []string{"--line", stop.ID}, "ben confirmed .*, but its owner lets a teammate's stop suspend commands, and not kill them")
	waitHistory(c, ana, []string{"--rule", "Alert"}, "ana sent a stop", "ben confirmed .*not kill them")
	wantResult(t, ana.Run("history", "--since", "2020-01-01", "--until", "2020-02-01"), 0, "nothing is kept from before")
}

func TestALeaverIsInTheHistoryWithItsLastEvents(t *testing.T) {
	c, ana, ben := pair(t)
	ana.Steer("pause", "all", "--also-new")
	ben.Generic(testbed.Event{Event: "pre-tool", Session: "last"})
	ben.Must("leave")
	waitHistory(c, ana, nil, "ben, who had the role steer, told the team that it had left", "last on ben had 1 call")
	c.Wait("it is on record", func() bool { return strings.Contains(ana.ReadFile("history/state.json"), `"how":"left"`) })
	if r := ana.Must("history"); r.Stderr != "" {
		t.Error(r.Stderr)
	}
}

func TestASenderThatLosesItsRoleSeesItsStopLapseOnTheOthers(t *testing.T) {
	for _, change := range [][]string{{"members", "set", "ben", "member"}, {"members", "revoke", "ben"}} {
		t.Run(change[1], func(t *testing.T) {
			c, ana, ben := pair(t)
			line := []string{"--line", ben.Steer("stop", "all").ID}
			waitHistory(c, ben, line, "ana confirmed")
			ana.Must(change...)
			for _, n := range []*testbed.Node{ana, ben} {
				waitHistory(c, n, line, "Ended: .* lapsed .*; that did not end it on ben")
			}
		})
	}
}
