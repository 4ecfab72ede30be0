package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

const crashKills = 40

// killAtVariedPoints runs commands, and kills each a little later in its life
// than the last. The steps follow the time of a whole run, however busy the machine.
func killAtVariedPoints(t *testing.T, n *testbed.Node, command func(i int) testbed.Command, after func(i int, r testbed.Result)) {
	t.Helper()
	life, killed := time.Hour, 0
	for i := range crashKills {
		start := time.Now()
		p := n.Spawn(command(i))
		if i >= 3 {
			time.Sleep(life*time.Duration(i)/(crashKills*3/4) - time.Since(start))
			p.Kill()
		}
		r := p.Wait()
		if i < 3 {
			life = min(life, time.Since(start))
		}
		if r.Code < 0 {
			killed++
		}
		after(i, r)
	}
	if killed == 0 {
		t.Error("no command was killed before its end")
	}
}

func wantInLog(t *testing.T, n *testbed.Node, ids ...string) {
	t.Helper()
	log := n.ReadFile("messages.jsonl")
	for _, id := range ids {
		if id == "" || strings.Count(log, `{"id":"`+id+`"`) != 1 {
			t.Fatalf("the line %q is not once in the log of %s", id, n.Name)
		}
	}
}

func TestAKilledCommandLosesNothingThatItReported(t *testing.T) {
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	s := n.Claude("session", "")
	reported := []string{n.Send("pause", "here", "hold on").ID}
	killAtVariedPoints(t, n, func(i int) testbed.Command {
		return testbed.Command{Args: []string{"veto", "here", fmt.Sprint("veto ", i), "--json"}}
	}, func(_ int, r testbed.Result) {
		if r.Stdout != "" {
			reported = append(reported, testbed.Decode[testbed.Report](r).ID)
		}
		wantInLog(t, n, reported...)
		wantWords(t, "the refusal", s.Try(), "hold on")
	})
	lines := n.Log()
	if wantInLog(t, n, reported...); len(n.Admitted()) != len(lines) {
		t.Errorf("%d of %d lines are admitted after the next command", len(n.Admitted()), len(lines))
	}
}

// With a daemon, a command only appends its line, and leaves the rest to that.
func TestAKilledCommandLosesNothingThatItHandedToTheDaemon(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana", "--round", "100ms")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	var reported []string
	killAtVariedPoints(t, ana, func(i int) testbed.Command {
		return testbed.Command{Args: []string{"veto", "all", fmt.Sprint("veto ", i), "--json"}}
	}, func(_ int, r testbed.Result) {
		if r.Stdout != "" {
			reported = append(reported, testbed.Decode[testbed.Report](r).ID)
		}
		wantInLog(t, ana, reported...)
	})
	lines := len(ana.Log())
	c.Wait("every line in the log counts on both", func() bool { return len(ana.Admitted()) == lines && len(ben.Admitted()) == lines })
}

func TestAKilledFirstCommandLeavesAStoreThatWorks(t *testing.T) {
	n := testbed.Local(t, programs).Node("ana")
	killAtVariedPoints(t, n, func(int) testbed.Command {
		return testbed.Command{Args: []string{"pause", "here"}}
	}, func(int, testbed.Result) {
		key := n.ReadFile("key")
		wantInLog(t, n, n.Send("pause", "here").ID)
		if key != "" && n.ReadFile("key") != key {
			t.Fatal("the key was replaced")
		}
		if err := os.RemoveAll(n.Store); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAKilledHookLosesNoLine(t *testing.T) {
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	s := n.Claude("session", "")
	killAtVariedPoints(t, n, func(i int) testbed.Command {
		n.Send("tell", "here", fmt.Sprintf("note %d.", i))
		return s.Command("PostToolUse")
	}, func(i int, r testbed.Result) {
		wantWords(t, "what was shown", r.Stdout+s.Play("PostToolUse").Context, fmt.Sprintf("note %d.", i))
	})
}

func TestAKilledDaemonHasOnDiskWhatItConfirmed(t *testing.T) {
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	var sent []string
	for i := range 6 {
		c.WaitConnected(ana, ben)
		wantInLog(t, ben, ana.Steer("veto", "all", "confirmed").ID)
		p := ana.Spawn(testbed.Command{Args: []string{"veto", "all", "under way", "--json"}})
		c.Wait("the line is on its sender's disk", func() bool { return strings.Count(ana.ReadFile("messages.jsonl"), "under way") > i })
		victim := []*testbed.Node{ben, ana}[i%2]
		victim.Kill()
		report := testbed.Decode[testbed.Report](p.Wait())
		if sent = append(sent, report.ID); report.Machine("ben").State == "confirmed" {
			wantInLog(t, ben, report.ID)
		}
		victim.Start()
	}
	c.Wait("ben admits every line", func() bool { return len(ben.Admitted()) == 2*len(sent) })
	wantInLog(t, ben, sent...)
}

func TestAPauseHoldsThroughATornLineAndADeletedIndex(t *testing.T) {
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local")
	s := n.Claude("session", "")
	pause := n.Send("pause", "here", "hold on")
	n.WriteFile("messages.jsonl", n.ReadFile("messages.jsonl")+`{"id":"12`)
	if err := os.RemoveAll(n.Store + "/index"); err != nil {
		t.Fatal(err)
	}
	wantWords(t, "the refusal", s.Try(), "hold on")
	wantInLog(t, n, pause.ID, n.Send("resume", "here").ID)
	if s.Try() != "" || len(testbed.Records[testbed.Record](n, "messages.jsonl")) != 2 || n.ReadFile("index/steers") == "" {
		t.Error("the next command did not repair the store")
	}
}

func TestAStoreRestoredFromAnOldBackupCatchesUp(t *testing.T) {
	for _, running := range []bool{false, true} {
		t.Run(fmt.Sprint("daemon running: ", running), func(t *testing.T) {
			c := testbed.Local(t, programs)
			ana := c.Found("ana", "--round", "100ms")
			ben := c.Join(ana, "ben", "steer", "--round", "100ms")
			c.WaitConnected()
			s := ben.Claude("session", "")
			ana.Steer("pause", "all", "long ago")
			files := []string{"edits.jsonl", "edits-seen.jsonl", "messages/arrivals", "messages/admitted.jsonl", "index/steers", "messages.jsonl"}
			backup := map[string]string{}
			for _, file := range files {
				backup[file] = ben.ReadFile(file)
			}
			resume := ben.Steer("resume", "all")
			ana.Must("members", "set", "ben", "admin")
			waitForRole(c, "ben", "admin", ben)

			if !running {
				ben.Stop()
			}
			for _, file := range files {
				ben.WriteFile(file, backup[file])
			}
			if !running {
				wantWords(t, "the refusal", s.Try(), "long ago")
				ben.Start("--round", "100ms")
			}
			c.Wait("ben has its own resume back", func() bool {
				return slices.ContainsFunc(ben.Log(), func(l testbed.Line) bool { return l.ID == resume.ID })
			})
			s.WaitFree()
			waitForRole(c, "ben", "admin", ben)
			c.WaitConnected()
			ana.Steer("pause", "all", "today")
			wantWords(t, "the refusal", s.Try(), "today")
		})
	}
}

func TestADamagedKeyOrRosterIsNamedAndNeverReplaced(t *testing.T) {
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "acme", "--name", "ana")
	s := n.Claude("session", "")
	n.Send("pause", "all", "hold on")
	log := n.ReadFile("messages.jsonl")
	for _, file := range []string{"key", "edits.jsonl", "collective.json"} {
		whole := n.ReadFile(file)
		for _, damaged := range []string{"", whole[:len(whole)/2], whole[:30] + "\x00" + whole[31:]} {
			n.WriteFile(file, damaged)
			for _, args := range [][]string{{"resume", "here"}, {"init", "acme"}, {"run", "--listen", "/ip4/127.0.0.1/tcp/0"}} {
				if r := n.Run(args...); r.Code == 0 || !strings.Contains(r.Stderr, n.Store+"/"+file) {
					t.Errorf("with %s damaged: %v", file, r)
				}
			}
			if n.ReadFile(file) != damaged || n.ReadFile("messages.jsonl") != log {
				t.Fatalf("with %s damaged, it or the log was replaced", file)
			}
			wantWords(t, "the refusal", s.Try(), "hold on")
		}
		n.WriteFile(file, whole)
	}
	n.Must("resume", "here")
}
