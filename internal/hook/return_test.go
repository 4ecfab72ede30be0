package hook_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"meshd/internal/hook"
	"meshd/internal/limit"
	"meshd/internal/session"
)

func TestAPersonWhoComesBackToALaneIsNoLoop(t *testing.T) {
	for name, c := range map[string]struct {
		idle       time.Duration
		id, source string
		held       bool
	}{
		"a new session":      {15 * time.Hour, "next", "startup", false},
		"a resumed session":  {15 * time.Hour, "s", "resume", false},
		"a cleared session":  {15 * time.Hour, "next", "clear", false},
		"a loop that clears": {50 * time.Minute, "next", "clear", true},
		"a loop's next turn": {50 * time.Minute, "next", "startup", true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t).rule("working_for = '45m'")
			send := func(id, event, source string) string {
				var out strings.Builder
				input := fmt.Sprintf(`{"session_id":%q,"hook_event_name":%q,"source":%q,"tool_name":"Read"}`, id, event, source)
				p := m.Process(strings.NewReader(input), &out, "claude")
				p.Getenv = func(name string) string { return map[string]string{"MESHD_LANE": "shop"}[name] }
				hook.Run(m.Context(), p)
				return out.String()
			}
			for _, event := range []string{"SessionStart", "UserPromptSubmit", "Stop"} {
				send("s", event, "")
			}
			m.later(c.idle)
			send("s", "SessionEnd", "")
			send(c.id, "SessionStart", c.source)
			send(c.id, "UserPromptSubmit", "")
			if out := send(c.id, "PreToolUse", ""); strings.Contains(out, "reached a limit") != c.held {
				t.Errorf("its first call is answered with %q", out)
			}
		})
	}
}

func TestTheWaitAtADialogIsNoWork(t *testing.T) {
	const build = `,"tool_name":"Bash","tool_input":{"command":"make"}`
	for name, dialog := range map[string][2]func(*desk){
		"claude": {
			func(m *desk) { m.send("claude", "PermissionRequest", build) },
			func(m *desk) { m.send("claude", "PostToolUse", build) },
		},
		"generic": {func(m *desk) { m.fire("dialog", act{Session: "s", Needs: "question"}) }, func(*desk) {}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t).rule("working_for = '1h'")
			m.fire("prompt", act{Session: "s"})
			m.later(30 * time.Minute)
			dialog[0](m)
			m.later(15 * time.Hour)
			// The daemon may look between the answer and its event.
			r, _ := session.Read(m.Store, "s")
			r.Seen = m.now().UnixMilli()
			sweeper := limit.Sweeper{Dir: m.Store, AtWork: func(*session.Record) bool { return true }}
			m.Must(sweeper.Sweep(m.Context(), []*session.Record{r}, m.now()))
			dialog[1](m)
			m.wantLoop(func(i int) act {
				a := giving(fmt.Sprint("step ", i), "ok")
				a.takes = 10 * time.Minute
				return a
			}, 3, 1)
		})
	}
}
