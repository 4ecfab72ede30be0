package hook_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/history"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// entries are the flags of an administrator's, a user's, a project's and one run's.
var entries = [][]string{{"--from", "system"}, nil, {"--from", "project"}, {"--from", "run"}}

// toAll gives an event to every entry at once, and returns the answers that are not empty.
func (m *desk) toAll(event string) []string {
	answers := make([]string, len(entries))
	var running sync.WaitGroup
	for i, flags := range entries {
		running.Go(func() { answers[i] = m.claude(event, flags...) })
	}
	running.Wait()
	return slices.DeleteFunc(answers, func(a string) bool { return a == "" })
}

// inTurn gives a command to one entry after another until one refuses it, as a plugin's harness does.
func (m *desk) inTurn(event, command string, args ...string) (refusal string) {
	for _, flags := range entries {
		if refusal = m.shell(event, command, append(args, flags...)...); refusal != "" {
			break
		}
	}
	return refusal
}

func (m *desk) counted(event string) (n int) {
	events, err := history.Read(m.Store, history.Window{}, history.Calls)
	m.Must(err)
	for _, e := range events {
		if e.Event == event {
			n += max(e.Count, 1)
		}
	}
	return n
}

func TestEntriesThatRunTogetherActOnceOnEachOfManyLikeCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newDesk(t)
		m.toAll("SessionStart")
		m.toAll("UserPromptSubmit")
		const calls = 5
		for range calls {
			m.Steer(order(steer.Tell, "news"))
			if refusals, told := m.toAll("PreToolUse"), m.toAll("PostToolUse"); len(refusals) > 0 || len(told) != 1 {
				t.Errorf("the refusals are %q, and it was told %q", refusals, told)
			}
		}
		r, err := session.Read(m.Store, "s")
		m.Must(err)
		if n, _ := r.Calls(m.Store, m.now()); n != calls {
			t.Errorf("%d calls are counted, want %d", n, calls)
		}
		m.Steer(order(steer.Pause, "wait"))
		for range calls {
			if len(m.toAll("PreToolUse")) == 0 {
				t.Error("a call passed the pause")
			}
		}
		if n := m.counted(history.Blocked); n != calls {
			t.Errorf("the history has %d refusals, want %d", n, calls)
		}
	})
}

func TestEntriesThatRunInTurnAskOnceAndUseOneAllow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newDesk(t).deafen()
		m.inTurn("start", "")
		m.freeze(steer.Ask, "git push")
		for _, kind := range []steer.Kind{steer.Allow, steer.Deny, steer.Allow} {
			answer := make(chan string, 1)
			go func() { answer <- m.inTurn("pre-tool", hotfix, "--timeout", "1h") }()
			time.Sleep(time.Minute)
			m.later(time.Minute)
			open := m.requests()
			if len(open) != 1 || len(answer) > 0 {
				t.Fatalf("the requests are %+v", open)
			}
			m.answer(kind, open[0], "")
			if got := <-answer; (got == "") != (kind == steer.Allow) {
				t.Errorf("after the %s, the call got %q", kind, got)
			}
		}
		if n := m.counted(history.Asked); n != 3 {
			t.Errorf("3 calls asked %d times", n)
		}
	})
}

func TestAnEntryThatComesLateRepeatsTheRefusal(t *testing.T) {
	m := newDesk(t)
	m.toAll("SessionStart")
	m.Steer(order(steer.Pause, "wait"))
	for _, flags := range entries {
		if got := m.claude("PreToolUse", flags...); !strings.Contains(got, "wait") {
			t.Errorf("%q answers %q", flags, got)
		}
	}
}

func TestAnEntryThatIsLeftAloneActsOnEveryEvent(t *testing.T) {
	m := newDesk(t)
	m.toAll("SessionStart")
	m.freeze(steer.Block, "git push")
	m.claude("PreToolUse", entries[0]...)
	m.Steer(order(steer.Pause, "wait"))
	m.later(time.Minute)
	m.reads("PreToolUse", "wait")
	m.reads("PreToolUse", "wait")
}

func TestDamagedClaimsLetNoCallPass(t *testing.T) {
	m := newDesk(t)
	m.toAll("SessionStart")
	m.Steer(order(steer.Pause, "wait"))
	m.toAll("PreToolUse")
	files, err := os.ReadDir(m.Store.Path(store.Claims))
	m.Must(err)
	for _, damage := range []string{"[null]", "[{", "\x00"} {
		for _, f := range files {
			m.WriteFile(store.Claims+"/"+f.Name(), damage)
		}
		m.reads("PreToolUse", "wait")
	}
	m.Must(os.RemoveAll(m.Store.Path(store.Claims)))
	m.WriteFile(store.Claims, "in the way")
	m.reads("PreToolUse", "wait")
}

func TestAUserWithNoStoreGetsNoneFromTheManagedHook(t *testing.T) {
	m, nowhere := newDesk(t), t.TempDir()+"/meshd"
	for _, event := range []string{"start", "pre-tool", "post-tool"} {
		input, _ := json.Marshal(map[string]string{"event": event, "session": "s"})
		if out, status := m.Hook(string(input), "--store", nowhere, "--from", "system", "generic"); out != "" || status != 0 {
			t.Errorf("%s: exit %d with %q", event, status, out)
		}
	}
	if _, err := os.Stat(nowhere); err == nil {
		t.Error("the hook has made a folder")
	}
}

func TestTheManagedEntryHoldsACallThatAnUnheededEntryHasClaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newDesk(t).deafen()
		m.inTurn("start", "")
		m.freeze(steer.Ask, "git push")
		users, managed := m.waits(hotfix, "1h"), make(chan string, 1)
		m.later(time.Minute)
		go func() { managed <- m.shell("pre-tool", hotfix, "--timeout", "1h", "--from", "system") }()
		time.Sleep(time.Minute)
		open := m.requests()
		if len(managed) > 0 || len(open) != 1 {
			t.Fatalf("the managed entry has answered, or the requests are %+v", open)
		}
		m.answer(steer.Deny, open[0], "not today")
		if first, second := <-users, <-managed; !strings.Contains(first, "not today") || second != first {
			t.Errorf("they answer %q and %q", first, second)
		}
	})
}

func TestTheClaimOfAnEntryThatWasKilledIsVoid(t *testing.T) {
	m := newDesk(t)
	m.toAll("SessionStart")
	m.Steer(order(steer.Pause, "wait"))
	m.reads("PreToolUse", "wait")
	files, err := os.ReadDir(m.Store.Path(store.Claims))
	m.Must(err)
	for _, f := range files {
		var claims []session.Claim
		m.Must(json.Unmarshal([]byte(m.ReadFile(store.Claims+"/"+f.Name())), &claims))
		for i := range claims {
			claims[i].Refusal = ""
			self, _ := sys.Read(os.Getpid())
			claims[i].Deciding = self.ID
			claims[i].Deciding.Start++ // Another process had this number.
		}
		data, _ := json.Marshal(claims)
		m.WriteFile(store.Claims+"/"+f.Name(), string(data))
	}
	if got := m.claude("PreToolUse", entries[0]...); !strings.Contains(got, "wait") {
		t.Errorf("the managed entry answers %q", got)
	}
}
