// Package claude describes Claude Code. Other harnesses took its hooks as their
// model, so it also exports the form of their input and answers.
package claude

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

// Name is what meshd calls it.
const Name = "claude"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Claude Code", Folders: folders(),
		Metering: metering(), Signs: signs(),
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"Write", "Edit", "MultiEdit", "NotebookEdit"},
			// A scheduled prompt looks like one that a person typed, so none may be refused.
			TakesEnd: true, HoldsAt: harness.Prompt,
			StopHooks: harness.Patterns{User: SettingsFile, Project: "settings*.json"},
			Waking:    harness.Waking{Possible: wakeable, Wake: wake},
		},
		Silent: 10 * time.Second, ReloadsHooks: true, EndsTurns: true, MovedFrom: movedFrom,
		Hookless: []string{"--bare", "--safe-mode"}, HooksOff: hooksOff, OneRunSurvives: []string{withoutUserSettings},
		Spares: []string{"bg-spare"}, SpareInUse: spareInUse, Daemons: []string{"daemon", "bg-pty-host"},
		Others:     []string{"daemon", "bg-pty-host", "agents", "attach", "logs", "setup-token", "plugin", "install", "remote-control"},
		IsHeadless: func(args []string) bool { return slices.Contains(args, "-p") || slices.Contains(args, "--print") },
		Shell:      []string{"CLAUDE_CODE_SESSION_ID"}, Mark: mark,
	}
}

// SettingsFile lists the hooks, in the user's folder or a project's.
const SettingsFile = "settings.json"

func folders() harness.Folders {
	return harness.Folders{Variable: "CLAUDE_CONFIG_DIR", UnderHome: ".claude", Project: ".claude"}
}

func mark(getenv func(string) string, _ []string) harness.Mark {
	if !strings.HasSuffix(getenv("AI_AGENT"), "_agent") {
		return harness.Mark{}
	}
	return harness.Naming(getenv("CLAUDE_CODE_SESSION_ID"))
}

const withoutUserSettings = "--setting-sources without user"

func hooksOff(_, flag, value string) string {
	switch {
	case flag == "--setting-sources" && !strings.Contains(value, "user"):
		return withoutUserSettings
	case flag == "--settings" && gjson.Get(value, "disableAllHooks").Bool():
		return "disableAllHooks in " + flag
	}
	return ""
}

func spareInUse(i harness.Instance) bool {
	_, err := os.Stat(statusFile(folders().User(i.Env.Get, i.Env.Get("HOME")), i.Process.PID))
	return err == nil
}

// movedFrom returns the session that Claude Code moved to the background under a new id, if it did.
func movedFrom(session string, getenv func(string) string) string {
	job, _ := os.ReadFile(filepath.Join(folders().User(getenv, getenv("HOME")), "jobs", fmt.Sprintf("%.8s", filepath.Base(session)), "state.json"))
	return gjson.GetBytes(job, "movedFromSessionId").Str
}

// wakeable is false without a person, where a waiter would keep the run from ending.
func wakeable(host func() harness.Host, getenv func(string) string) bool {
	return getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" && !host().Headless
}

// rewake is the exit status with which a waiter has Claude Code start a turn.
const rewake = 2

func wake(s harness.Sleeper, words string) (status int, err error) {
	_, err = io.WriteString(s.Stderr, words+"\n")
	return rewake, err
}
