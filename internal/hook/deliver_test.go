package hook_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"meshd/internal/hook"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/steer"
)

func TestSteersComeFirstAndEachLineOnce(t *testing.T) {
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"} {
		m := started(t)
		m.Steer(order(steer.Tell, "tell-1"), order(steer.Veto, "veto-1"), order(steer.Tell, "tell-2"), order(steer.Veto, "veto-2"))
		m.reads("PreToolUse")
		m.reads(event, "veto-1", "veto-2", "tell-1", "tell-2")
		m.reads(event)
		// A rebuilt index moves every cursor.
		m.Must(os.RemoveAll(m.Store.Path("index")))
		m.Steer(order(steer.Veto, "veto-3"))
		if got := m.claude(event); strings.Count(got, "[meshd]") != 1 || !strings.Contains(got, "veto-3") {
			t.Errorf("%s: got %q", event, got)
		}
	}
}

func TestOnlyTheLatestPauseOrResumeIsShown(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "p1"), order(steer.Resume, "r1"), order(steer.Pause, "p2"), order(steer.Resume, "r2"))
	if got := m.claude("PostToolUse"); strings.Count(got, "[meshd]") != 1 || !strings.HasSuffix(got, "r2") {
		t.Errorf("got %q", got)
	}
	m.reads("PostToolUse")
}

func TestSessionIsToldOnceThatItsPauseLapsed(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Pause, "stop"))
	m.reads("PostToolUse", "pause from ana", "stop")
	m.reads("PostToolUse")
	m.Must(os.Remove(m.Store.Path(store.Admitted)))
	m.reads("UserPromptSubmit", "has ended")
	m.reads("PostToolUse")
}

func TestHooksAtOneMomentShowALineOnce(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Veto, "once"))
	answers := make([]string, 16)
	var hooks sync.WaitGroup
	for i := range answers {
		hooks.Go(func() { answers[i] = m.claude("PostToolUse") })
	}
	hooks.Wait()
	if n := strings.Count(strings.Join(answers, ""), "once"); n != 1 {
		t.Errorf("shown %d times", n)
	}
}

type brokenPipe struct{}

func (brokenPipe) Write([]byte) (int, error) { return 0, errors.New("broken pipe") }

func TestLineThatCouldNotBeWrittenStaysDue(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Tell, "hello"))
	hook.Run(t.Context(), m.Process(strings.NewReader(m.payload("PostToolUse")), brokenPipe{}, "claude"))
	m.reads("PostToolUse", "hello")
}

func TestLaterSessionGetsOnlyWhatWasSentForIt(t *testing.T) {
	m := newDesk(t)
	m.Steer(order(steer.Tell, "old"), order(steer.Veto, "old"), order(steer.Resume, "old"),
		steer.Order{Kind: steer.Tell, Text: "old", AlsoNew: true, ForMS: 1000}, steer.Order{Kind: steer.Tell, Text: "for all", AlsoNew: true})
	m.later(time.Minute)
	if got := m.claude("SessionStart"); strings.Contains(got, "old") || !strings.Contains(got, "for all") {
		t.Errorf("got %q", got)
	}
}

func TestSubagentsAndLateEventsClaimNothing(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Veto, "for the session"))
	for _, event := range []string{"SubagentStart", "PostToolUse.in-subagent", "SubagentStop", "SessionEnd", "PostToolUse", "Stop"} {
		m.reads(event)
	}
	m.reads("UserPromptSubmit", "for the session")
}

func TestWhatDoesNotFitStaysDue(t *testing.T) {
	m := started(t)
	for i := range 5 {
		m.Steer(order(steer.Tell, fmt.Sprint("tell-", i, strings.Repeat("x", 3000))))
	}
	var all string
	for range 3 {
		got := m.claude("PostToolUse")
		if all += got; len(got) > 8000 {
			t.Errorf("an answer of %d bytes", len(got))
		}
	}
	for i := range 5 {
		if n := strings.Count(all, fmt.Sprint("tell-", i)); n != 1 {
			t.Errorf("tell %d was shown %d times", i, n)
		}
	}
	m.reads("PostToolUse")
}

func TestStopIsBlockedOnceATurn(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Resume, "no reason to block"))
	m.reads("Stop")
	m.Steer(order(steer.Tell, "first"))
	m.reads("Stop", "first")
	m.Steer(order(steer.Tell, "second"))
	m.reads("Stop.continued")
	m.reads("UserPromptSubmit", "second")
	m.Steer(order(steer.Tell, "third"))
	m.reads("Stop", "third")
}

func TestInnerStopCommand(t *testing.T) {
	m := started(t)
	stop := m.payload("Stop")
	inner := func(input string, args ...string) (ran bool) {
		t.Helper()
		out, status := m.Hook(input, append(args, "--", "sh", "-c", "cat; exit 2")...)
		if ran = status == 2; ran && out != input {
			t.Errorf("the command printed %q", out)
		}
		return ran
	}
	if !inner(stop, "claude") || !inner("junk", "claude") || !inner(stop, "--bogus", "claude") {
		t.Error("the command did not run at a stop that meshd leaves alone")
	}
	if inner(m.payload("PostToolUse"), "claude") {
		t.Error("the command ran at another event")
	}
	m.Steer(order(steer.Tell, "one more thing"))
	if inner(stop, "claude") {
		t.Error("the command ran although the stop was answered")
	}
	m.Steer(order(steer.Pause, ""), order(steer.Veto, "waits"))
	if inner(stop, "claude") {
		t.Error("the command ran in a paused session")
	}
	m.reads("Stop")
	m.Must(os.RemoveAll(string(m.Store)))
	if !inner(stop, "claude") {
		t.Error("the command did not run without a store")
	}
}

func TestExpiredPauseDoesNotUncoverAnOldResume(t *testing.T) {
	m := started(t)
	m.Steer(order(steer.Resume, "long ago"), steer.Order{Kind: steer.Pause, ForMS: 1000})
	m.reads("PreToolUse", "paused by")
	m.later(time.Second)
	m.reads("PostToolUse", "has ended")
	m.reads("PostToolUse")
}

func TestAVetoSentAgainUnchangedIsNoNews(t *testing.T) {
	freeze := steer.Order{Kind: steer.Veto, Text: "freeze", Key: "k", Commands: []string{"git push"}, ForMS: (5 * steer.TTL).Milliseconds()}
	m := started(t)
	m.Steer(freeze)
	m.Steer(freeze)
	m.reads("PostToolUse", "freeze")
	for range 3 {
		again := m.Steer(freeze)[0]
		m.reads("PostToolUse")
		if r := m.receipt(again); len(r.Sessions) != 1 || r.Sessions[0].State != status.Shown {
			t.Errorf("the receipt has %+v", r.Sessions)
		}
		m.later(2 * steer.TTL)
		m.Must(session.Expire(t.Context(), m.Store, m.now()))
	}
	freeze.Commands = []string{"git push", "git tag"}
	changed := m.Steer(freeze)[0]
	m.reads("PostToolUse", "git tag")
	m.Steer(steer.Order{Kind: steer.Lift, Lifts: changed.ID})
	m.Steer(freeze)
	m.reads("PostToolUse", "git tag")
}
