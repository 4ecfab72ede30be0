package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// alone returns a machine in no team, with the hook installed in two harnesses.
func alone(t *testing.T) *testbed.Node {
	t.Parallel()
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "--local", "--name", "ana")
	n.Must("install", "claude", "gemini")
	return n
}

func stateOf(n *testbed.Node, id string) string {
	for _, s := range testbed.JSON[[]testbed.Session](n, "sessions", "--all") {
		if s.ID == id {
			return s.State
		}
	}
	return ""
}

func TestASessionEndsWithItsProcessAndIsStillPausedIfItComesBack(t *testing.T) {
	n := alone(t)
	first := n.Launch("claude", "shop")
	first.Fire("SessionStart", "s")
	first.Fire("UserPromptSubmit", "s")
	pause := n.Steer("pause", "here")
	if r := n.Run("receipts", pause.ID, "--watch", "--timeout", "300ms"); r.Code != 3 {
		t.Errorf("want exit 3 while the session works: %v", r)
	}
	first.Kill()
	n.Must("receipts", pause.ID, "--watch")
	if got := stateOf(n, "s"); got != "ended" {
		t.Errorf("the killed session is %s", got)
	}
	again := n.Launch("claude", "shop")
	if !again.Refused("s") || stateOf(n, "s") != "blocked" {
		t.Errorf("it came back, and is %s", stateOf(n, "s"))
	}
}

func TestAPauseFollowsTheTerminal(t *testing.T) {
	for _, to := range []string{"here", "old"} {
		t.Run("to "+to, func(t *testing.T) {
			n := alone(t)
			terminal, bystander := n.Launch("claude", "shop"), n.Launch("claude", "blog")
			terminal.Fire("SessionStart", "old", `"source":"startup"`)
			bystander.Fire("SessionStart", "bystander", `"source":"startup"`)
			n.Steer("pause", to)

			terminal.Fire("SessionEnd", "old", `"reason":"clear"`)
			terminal.Fire("SessionStart", "cleared", `"source":"clear"`)
			forked, launched := n.Launch("claude", "shop"), n.Launch("claude", "shop")
			forked.Fire("SessionStart", "forked", `"source":"fork"`)
			launched.Fire("SessionStart", "launched", `"source":"startup"`)
			got := []bool{terminal.Refused("cleared"), forked.Refused("forked"), launched.Refused("launched"), bystander.Refused("bystander")}
			if want := []bool{true, true, false, to == "here"}; !slices.Equal(got, want) {
				t.Errorf("of the cleared, the forked, the launched and the bystander, refused are %v, want %v", got, want)
			}
			n.Steer("resume", to)
			if terminal.Refused("cleared") || forked.Refused("forked") {
				t.Error("the resume did not follow the pause")
			}
		})
	}
}

func TestASuccessorIsShownWhatItsPredecessorWasNot(t *testing.T) {
	n := alone(t)
	terminal := n.Launch("claude", "shop")
	terminal.Fire("SessionStart", "old")
	n.Steer("tell", "here", "read before")
	wantWords(t, "the context", terminal.Fire("PostToolUse", "old"), "read before")
	n.Steer("tell", "old", "for the session")
	n.Steer("tell", "here", "for the machine")
	terminal.Fire("SessionEnd", "old")
	got := terminal.Fire("SessionStart", "new", `"source":"clear"`)
	if wantWords(t, "the context", got, "for the session", "for the machine"); strings.Contains(got, "read before") {
		t.Errorf("it is shown a line again: %s", got)
	}
}

func TestTheFirstPromptInAnOpenTerminalIsCovered(t *testing.T) {
	n := alone(t)
	server, _ := n.Launch("codex", "", "app-server"), n.Launch("codex", "shop")
	n.Send("pause", "here")
	n.Launch("codex", "blog")
	for folder, want := range map[string]bool{"shop": true, "blog": false} {
		input := fmt.Sprintf(`{"hook_event_name":"SessionStart","session_id":%q,"source":"startup","cwd":%q}`, folder, filepath.Join(n.Home, folder))
		server.Do("echo '" + input + "' | meshd-hook codex")
		if got := server.Refused(folder); got != want {
			t.Errorf("the session in %s is refused: %v", folder, got)
		}
	}
}

func TestASessionWorksWhileItsBackgroundSubagentDoes(t *testing.T) {
	n := alone(t)
	a := n.Claude("s", "")
	for _, step := range [][2]string{{"Stop.background", "working"}, {"Stop", "idle"}, {"PostToolUse.in-subagent", "working"}, {"SubagentStop", "idle"}} {
		if a.Play(step[0]); stateOf(n, "s") != step[1] {
			t.Errorf("after %s it is %s", step[0], stateOf(n, "s"))
		}
	}
}

func TestOldSessionsAreRemovedWithNoDaemon(t *testing.T) {
	n := alone(t)
	n.Claude("old", "")
	records, _ := filepath.Glob(n.Store + "/sessions/*")
	name := "sessions/" + filepath.Base(records[0])
	n.WriteFile(name, regexp.MustCompile(`"seen":\d+`).ReplaceAllString(n.ReadFile(name), `"seen":1`))
	if err := os.Remove(n.Store + "/hook/swept"); err != nil { // as if an hour had passed
		t.Fatal(err)
	}
	if n.Claude("new", ""); stateOf(n, "old") != "" {
		t.Error("the old session is still there")
	}
}
