package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// A steering is a machine whose sessions are steered, and the one that steers them, which may be the same.
type steering struct {
	*testing.T
	*testbed.Cluster
	sender, worker *testbed.Node
}

func steeringAcrossTwo(t *testing.T) steering {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	c.WaitConnected()
	return steering{t, c, ana, ben}
}

func onOneMachineAndAcrossTwo(t *testing.T, situation func(steering)) {
	t.Parallel()
	t.Run("on one machine", func(t *testing.T) {
		t.Parallel()
		c := testbed.Local(t, programs)
		ben := c.Node("ben")
		ben.Must("init", "--local", "--name", "ben")
		situation(steering{t, c, ben, ben})
	})
	t.Run("across two", func(t *testing.T) { situation(steeringAcrossTwo(t)) })
}

// opens starts a session, whose opening context must have exactly these texts.
func (s steering) opens(id, lane string, texts ...string) *testbed.Agent {
	s.Helper()
	a := &testbed.Agent{Node: s.worker, ID: id, Lane: lane}
	s.reads(a, "SessionStart", texts...)
	return a
}

// reads wants an event to be answered with one label for each text.
func (s steering) reads(a *testbed.Agent, event string, texts ...string) {
	s.Helper()
	answer := a.Play(event)
	labels := strings.FieldsFunc(answer.Context+answer.Block, func(r rune) bool { return r == '\n' })
	if !slices.EqualFunc(labels, texts, strings.HasSuffix) {
		s.Fatalf("at %s, %s read %q, want %q", event, a.ID, labels, texts)
	}
}

// receiptSays waits for the report's state, followed by each session's id and state.
func (s steering) receiptSays(line testbed.Report, want ...string) testbed.Result {
	s.Helper()
	var r testbed.Result
	s.Wait(fmt.Sprintf("the receipts say %q", want), func() bool {
		r = s.sender.Run("receipts", line.ID[:8], "--json")
		report := testbed.Decode[testbed.Report](r)
		got := []string{report.State}
		for _, session := range report.Sessions {
			got = append(got, session.ID+" "+session.State)
		}
		return slices.Equal(got, want)
	})
	return r
}

// listed waits until the sender lists a session in a state.
func (s steering) listed(id, state string) (found testbed.Session) {
	s.Helper()
	s.Wait(id+" is listed as "+state, func() bool {
		return slices.ContainsFunc(testbed.JSON[[]testbed.Session](s.sender, "sessions", "--all"), func(session testbed.Session) bool {
			found = session
			return session.ID == id && session.State == state
		})
	})
	return found
}

func TestLineForReviewWaitsOutImplementAndItsRetry(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		implement := s.opens("implement", "OPS-152/implement")
		line := s.sender.Steer("tell", "lane:OPS-152/review", "check the retries")
		s.reads(implement, "PostToolUse")
		s.reads(implement, "Stop")
		s.reads(implement, "SessionEnd")
		s.reads(s.opens("retry", "OPS-152/implement"), "PostToolUse")
		s.receiptSays(line, "queued")
		s.opens("review", "OPS-152/review", "check the retries")
		s.receiptSays(line, "delivered", "review shown")
	})
}

func TestListedSessionThatHasDiedDoesNotUseALineUp(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		s.opens("dead", "OPS-152/review/1")
		other := s.opens("other", "OPS-152/review/2")
		s.listed("dead", "idle")
		line := s.sender.Steer("veto", "lane:OPS-152/review", "leave the schema alone")
		s.reads(other, "PostToolUse", "leave the schema alone")
		s.reads(other, "SessionEnd")
		s.opens("replacement", "OPS-152/review/1", "leave the schema alone")
		s.opens("retry-of-other", "OPS-152/review/2")
		s.receiptSays(line, "delivered", "dead due", "other shown", "replacement shown")
	})
}

func TestLineQueuedBeforeAFanOutReachesEveryArm(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		toAll := s.sender.Steer("tell", "lane:OPS-152/review", "for every arm")
		var arms []*testbed.Agent
		for _, n := range []string{"1", "2", "3"} {
			arms = append(arms, s.opens("arm-"+n, "OPS-152/review/"+n, "for every arm"))
		}
		toOne := s.sender.Steer("tell", "lane:OPS-152/review/2", "for the second")
		s.reads(arms[0], "PostToolUse")
		s.reads(arms[1], "PostToolUse", "for the second")
		s.reads(arms[2], "PostToolUse")
		s.reads(arms[0], "SessionEnd")
		s.opens("retry", "OPS-152/review/1")
		s.receiptSays(toAll, "delivered", "arm-1 shown", "arm-2 shown", "arm-3 shown")
		s.receiptSays(toOne, "delivered", "arm-2 shown")
	})
}

func TestLineToARunReachesTheLiveStageOrElseTheNext(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		implement := s.opens("implement", "OPS-152/implement")
		s.sender.Steer("tell", "lane:OPS-152", "during implement")
		s.reads(implement, "PostToolUse", "during implement")
		s.reads(implement, "SessionEnd")
		between := s.sender.Steer("tell", "lane:OPS-152@ben", "between the stages")
		s.opens("another-run", "OPS-1520/review")
		s.opens("review", "OPS-152/review", "between the stages")
		s.receiptSays(between, "delivered", "review shown")
	})
}

func TestLateEventOfAnEndedSessionClaimsNothing(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		ended := s.opens("ended", "OPS-152/review")
		line := s.sender.Steer("tell", "lane:OPS-152/review", "still wanted")
		for _, event := range []string{"SessionEnd", "PostToolUse", "Stop"} {
			s.reads(ended, event)
		}
		s.receiptSays(line, "queued")
		s.opens("next", "OPS-152/review", "still wanted")
		s.receiptSays(line, "delivered", "next shown")
	})
}

func TestLineForALaneThatNeverRunsIsQueuedAndThenExpired(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		lasting := s.sender.Steer("tell", "lane:OPS-152/deploy", "in time")
		brief := s.sender.Send("tell", "lane:OPS-152/deploy", "too late", "--for", "1s")
		s.receiptSays(brief, "expired")
		s.receiptSays(lasting, "queued")
		s.opens("deploy", "OPS-152/deploy", "in time")
		s.receiptSays(brief, "expired")
	})
}

func TestOwnersResumeHereTurnsTheReceiptToOverridden(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		a := s.opens("s", "")
		pause := s.sender.Steer("pause", "all", "migrating")
		crew{a}.refused(s.T, "migrating")
		s.receiptSays(pause, "delivered", "s blocked")
		s.worker.Must("resume", "here")
		crew{a}.free(s.T)
		if r := s.receiptSays(pause, "delivered", "s overridden"); r.Code != 1 {
			s.Errorf("want exit 1 from %v", r)
		}
	})
}

func TestPrivateSessionIsNotListedElsewhereAndObeysNobodyElse(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		s.worker.WriteFile("config.toml", `private_paths = ["~/personal"]`)
		s.worker.Status() // This has the daemon, if there is one, take up the settings.
		event := func(name, id, folder string) testbed.Answer {
			return s.worker.Generic(testbed.Event{Event: name, Session: id, Lane: "OPS-152", Cwd: s.worker.Home + folder})
		}
		event("start", "diary", "/personal/diary")
		event("start", "shop", "/personal-shop")
		s.listed("shop", "working")
		if s.sender != s.worker {
			pause := s.sender.Steer("pause", "all", "--also-new")
			s.sender.Steer("veto", "lane:OPS-152", "no tools", "--tool", "*")
			s.sender.Steer("tell", "ben", "hello")
			for _, name := range []string{"pre-tool", "post-tool"} {
				private, public := event(name, "diary", "/personal/diary"), event(name, "shop", "/personal-shop")
				if private != (testbed.Answer{}) || public == (testbed.Answer{}) {
					s.Errorf("at %s the private session got %+v, and the other %+v", name, private, public)
				}
			}
			s.receiptSays(pause, "delivered", "shop blocked")
			if r := s.sender.Must("sessions", "--all"); strings.Contains(r.Stdout, "diary") {
				s.Errorf("it is listed: %v", r)
			}
		}
		wantWords(s.T, "the owner's list", s.worker.Must("sessions").Stdout, "diary", "private")
		s.worker.Send("pause", "here", "my own") // The refused call above was reported as done, which is a doubt.
		wantWords(s.T, "the refusal", event("pre-tool", "diary", "/personal/diary").Deny, "my own")
	})
}

func TestLineToASessionThatEndsGoesToItsLaneOrIsDropped(t *testing.T) {
	onOneMachineAndAcrossTwo(t, func(s steering) {
		staged, loose := s.opens("staged", "OPS-152/review"), s.opens("loose", "")
		s.listed("loose", "idle")
		inherited, dropped := s.sender.Steer("tell", "stag", "inherited"), s.sender.Steer("tell", "loo@ben", "dropped")
		s.opens("beside", "OPS-152/review")
		s.reads(staged, "SessionEnd")
		s.reads(loose, "SessionEnd")
		s.opens("no-lane", "")
		s.opens("heir", "OPS-152/review", "inherited")
		s.receiptSays(inherited, "delivered", "heir shown")
		s.receiptSays(dropped, "queued", "loose dropped")
	})
}
