package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/steer"
	"meshd/test/internal/testbed"
)

func (s steering) prints(p *testbed.Process, text string) {
	s.Helper()
	s.Wait("the command prints "+text, func() bool { return strings.Contains(p.Stdout(), text) })
}

func TestSessionsFollowsASessionFromStartToEnd(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		event := func(name string) {
			s.worker.Generic(testbed.Event{Event: name, Session: "s", Harness: "mine", Lane: " OPS-152//review/", Cwd: "/src/shop"})
		}
		want := testbed.Session{ID: "s", Machine: "ben", Harness: "mine", Lane: "OPS-152/review", Project: "shop", State: "working", Running: []testbed.Running{}}
		event("prompt")
		if got := s.listed("s", "working"); !reflect.DeepEqual(got, want) {
			s.Errorf("got %+v, want %+v", got, want)
		}
		s.sender.Steer("pause", "lane:OPS-152")
		event("pre-tool")
		if got := s.listed("s", "blocked"); !got.Paused || !got.Interrupted {
			s.Errorf("got %+v, want it paused and interrupted", got)
		}
		event("end")
		s.listed("s", "ended")
		if got := s.sender.Sessions(); len(got) != 0 {
			s.Errorf("without --all: %+v", got)
		}
	})
}

func TestReceiptsWatchFollowsUntilNoSessionIsWorking(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		first, second := s.opens("first", ""), s.opens("second", "")
		s.reads(first, "UserPromptSubmit")
		s.reads(second, "UserPromptSubmit")
		watch := s.sender.Spawn(testbed.Command{Args: []string{"receipts", s.sender.Steer("pause", "ben").ID, "--watch"}})
		s.prints(watch, "2 sessions in mid-turn")
		first.WaitPaused()
		s.prints(watch, "1 session in mid-turn")
		second.WaitPaused()
		if r := watch.Wait(); r.Code != 0 || strings.Count(r.Stdout, "2 paused") != 3 {
			s.Error(r)
		}
	})
}

func TestWaitReturnsOnceANewSessionWouldNotBePaused(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		wait := func(lane string, code int) {
			s.Helper()
			if r := s.worker.Run("wait", lane, "--timeout", "50ms"); r.Code != code {
				s.Fatalf("want exit %d from %v", code, r)
			}
		}
		s.sender.Steer("pause", "all")
		wait("lane:OPS-152/review", 0)
		s.sender.Steer("pause", "lane:OPS-152", "rethinking")
		waiting := s.worker.Spawn(testbed.Command{Args: []string{"wait", "lane:OPS-152/review"}})
		wait("lane:OPS-152/review", 3)
		wait("lane:OPS-153", 0)
		wait("OPS-152", 2)
		crew{s.opens("later", "OPS-152/review", "rethinking")}.refused(s.T, "rethinking")
		if waiting.Done() {
			s.Fatalf("it did not wait: %v", waiting.Wait())
		}
		s.sender.Steer("resume", "lane:OPS-152")
		if r := waiting.Wait(); r.Code != 0 {
			s.Error(r)
		}
		s.sender.Steer("pause", "all", "--also-new")
		wait("lane:OPS-153", 3)
	})
}

func TestLogFollowPrintsEachLineOnceAsItComes(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		follow := s.worker.Spawn(testbed.Command{Args: []string{"log", "--follow"}})
		texts := []string{"the first", "the second", "the third"}
		for _, text := range texts {
			s.sender.Steer("tell", "all", text)
			s.prints(follow, text)
		}
		if got := strings.Split(strings.TrimSpace(follow.Stdout()), "\n"); !slices.EqualFunc(got, texts, strings.HasSuffix) {
			s.Errorf("got %q", got)
		}
	})
}

func TestAlsoNewReachesLaterSessionsUntilItIsLifted(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		s.sender.Steer("tell", "all", "for those here now")
		toAll := s.sender.Steer("tell", "all", "for all to come", "--also-new")
		s.sender.Steer("tell", "lane:OPS-152", "for each retry", "--also-new")
		s.reads(s.opens("first", "OPS-152", "for all to come", "for each retry"), "SessionEnd")
		s.reads(s.opens("second", "OPS-152", "for all to come", "for each retry"), "SessionEnd")
		s.sender.Steer("lift", toAll.ID)
		s.opens("third", "OPS-152", "for each retry")
	})
}

func TestAcceptTellsNarrowsWhoseTellsCount(t *testing.T) {
	s := steeringAcrossTwo(t)
	member := s.Join(s.sender, "cy", "member")
	s.WaitConnected()
	for setting, accepted := range map[string][]*testbed.Node{
		"members": {s.worker, s.sender, member}, "steerers": {s.worker, s.sender}, "none": {s.worker},
	} {
		s.worker.WriteFile("config.toml", `accept_tells = "`+setting+`"`)
		a := s.worker.Claude(setting, "")
		var want []string
		for _, from := range []*testbed.Node{s.worker, s.sender, member} {
			r := from.Run("tell", "ben", "from "+from.Name, "--timeout", "45s")
			if slices.Contains(accepted, from) {
				want = append(want, "from "+from.Name)
			} else if r.Code != 1 || !strings.Contains(r.Stdout, "accept_tells") {
				t.Errorf("under %s, want a refusal that names the setting from %v", setting, r)
			}
		}
		s.reads(a, "PostToolUse", want...)
	}
}

func TestReportSaysWhatAPersonWouldGetWrong(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		report := func(args ...string) string { return s.sender.Must(append(args, "--timeout", "45s")...).Stdout }
		wantWords(s.T, "the report", report("tell", "ben", "hello"), "no hook has ever run", "no session was there to be told, and later ones will not be")
		wantWords(s.T, "the report", report("tell", "lane:OPS-152@ben", "hello"), "queued", "it waits for the next one")
		wantWords(s.T, "the report", report("resume", "ben"), "no pause was in force")
		a := s.opens("stopped", "")
		s.reads(a, "UserPromptSubmit")
		wantWords(s.T, "the report", report("pause", "ben", "migrating"), "1 paused", "1 session in mid-turn", "sessions that start from now on are not paused")
		a.WaitPaused()
		s.reads(a, "Stop")
		wantWords(s.T, "the report", report("resume", "ben"), "ends "+s.sender.Name+"'s pause", "migrating", "need a prompt to go on: stopped@ben")
		if text := report("pause", "ben", "--also-new"); strings.Contains(text, "from now on") {
			s.Errorf("with --also-new: %s", text)
		}
	})
}

func TestReceiptsReachASenderWhoseDaemonWasDown(t *testing.T) {
	s := steeringAcrossTwo(t)
	line := s.sender.Steer("tell", "lane:OPS-152", "overnight")
	s.sender.Stop()
	s.opens("night", "OPS-152", "overnight")
	s.worker.Kill()
	s.worker.Start()
	s.receiptSays(line, "queued")
	s.sender.Start()
	s.receiptSays(line, "delivered", "night shown")
}

func TestOddSessionIDsAndLanesStayInTheStoreAndOutOfTheTerminal(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		odd := []string{"../../escaped", s.worker.Home + "/escaped", "..", "\x1b[2J\r\n\u009b\u202e\x00", strings.Repeat("long/", 20_000)}
		for _, text := range odd {
			s.worker.Generic(testbed.Event{Event: "start", Session: text, Harness: text, Lane: text, Cwd: "/src/" + text})
			s.worker.Generic(testbed.Event{Event: "post-tool", Session: "child" + text, Parent: text})
		}
		s.Wait("each is listed", func() bool { return len(s.sender.Sessions()) == len(odd) })
		pause := s.sender.Steer("pause", "all")
		for _, text := range odd {
			if s.worker.Generic(testbed.Event{Event: "pre-tool", Session: text}).Deny == "" {
				s.Errorf("%.40q is not paused", text)
			}
		}
		for _, args := range [][]string{{"sessions"}, {"receipts", pause.ID}, {"status"}, {"doctor"}, {"tell", "nobody", "hello"}} {
			r := s.sender.Run(args...)
			for line := range strings.SplitSeq(r.Stdout+r.Stderr, "\n") {
				if steer.Printable(line) != line || len(line) > 1000 {
					s.Errorf("%s printed %.300q", args[0], line)
				}
			}
		}
		if files, err := os.ReadDir(s.worker.Home); len(files) != 1 {
			s.Errorf("beside the store are %v: %v", files, err)
		}
	})
}

func TestScriptOnTheLanesPageRunsImplementAndThenAFanOut(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		page, err := os.ReadFile(filepath.Join(programs.Root, "docs", "lanes.md"))
		script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh.*?)```").FindSubmatch(page)
		if script == nil {
			s.Fatalf("the page has no script: %v", err)
		}
		// The agent is a function, which writes down the notes that it was given.
		const agent = `agent() { echo "$1 $(grep -o 'note for [a-z0-9]*' | tr '\n' ,)" >>"$MESHD_HOME/ran"; }` + "\n"
		s.sender.Steer("tell", "lane:OPS-152/implement", "note for implement")
		review := s.sender.Steer("tell", "lane:OPS-152/review", "note for review")
		s.sender.Steer("tell", "lane:OPS-152/review/2", "note for 2")
		s.sender.Steer("pause", "lane:OPS-152/review")

		ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
		defer cancel()
		var output strings.Builder
		cmd := exec.CommandContext(ctx, "sh", "-c", agent+string(script[1]), "pipeline", "OPS-152", "agent")
		cmd.Env = []string{"PATH=" + programs.Dir + ":/usr/bin:/bin", "HOME=" + s.worker.Home, "MESHD_HOME=" + s.worker.Store}
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
		if err := cmd.Start(); err != nil {
			s.Fatal(err)
		}
		s.Wait("implement has run and ended", func() bool { return s.worker.ReadFile("ran") != "" && len(s.worker.Sessions()) == 0 })
		s.receiptSays(review, "queued")
		s.sender.Steer("resume", "lane:OPS-152/review")
		if err := cmd.Wait(); err != nil {
			s.Fatalf("%v: %s", err, &output)
		}
		want := []string{"implement note for implement,\n", "review/1 note for review,\n", "review/2 note for review,note for 2,\n", "review/3 note for review,\n"}
		if got := slices.Sorted(strings.Lines(s.worker.ReadFile("ran"))); !slices.Equal(got, want) {
			s.Errorf("got %q, want %q", got, want)
		}
		if left := s.worker.Sessions(); len(left) != 0 {
			s.Errorf("these reported no end: %+v", left)
		}
	})
}
