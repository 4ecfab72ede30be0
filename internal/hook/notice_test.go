package hook_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"meshd/steer"
)

// notice runs the hook on a recorded event, and returns what the person would see.
func (m *desk) notice(name string) string {
	out, _ := m.Hook(m.payload(name), "claude")
	var answer struct{ SystemMessage string }
	_ = json.Unmarshal([]byte(out), &answer) // Silence is no notice.
	return answer.SystemMessage
}

func TestThePersonIsToldOfAPauseOnce(t *testing.T) {
	for _, first := range []string{"PostToolUse", "PreToolUse", "UserPromptSubmit"} {
		m := started(t)
		m.Steer(order(steer.Pause, "db is \x1b[2Jdown"))
		want := regexp.MustCompile(`^meshd: "db is \\x1b\[2Jdown" - paused by ana until .*\d\d:\d\d\. When that ends, prompt .*meshd resume here --store '/.*'$`)
		if got := m.notice(first); !want.MatchString(got) {
			t.Errorf("at %s: %q", first, got)
		}
		for _, later := range []string{"PreToolUse", "PostToolUse", "Stop", "UserPromptSubmit", "PreToolUse"} {
			if got := m.notice(later); got != "" {
				t.Errorf("after %s, again at %s: %q", first, later, got)
			}
		}
		m.Steer(order(steer.Resume, "all is well"))
		if got := m.notice("PostToolUse"); got != `meshd: "all is well" - resumed by ana.` {
			t.Errorf("at the resume: %q", got)
		}
	}
}

func TestCallsRefusedAtOnceGiveOneNotice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := started(t)
		m.Steer(order(steer.Pause, ""))
		var calls sync.WaitGroup
		var notices atomic.Int32
		for range 4 {
			calls.Go(func() { notices.Add(int32(strings.Count(m.notice("PreToolUse"), "paused by"))) })
		}
		if calls.Wait(); notices.Load() != 1 {
			t.Errorf("%d notices", notices.Load())
		}
	})
}

func TestASessionThatWasNeverPausedHearsOfNoResume(t *testing.T) {
	m := newDesk(t)
	m.Steer(order(steer.Pause, "before the session"))
	m.reads("SessionStart")
	m.Steer(steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "other"}}, order(steer.Resume, "go on"))
	m.reads("UserPromptSubmit")
	m.reads("PostToolUse")
}
