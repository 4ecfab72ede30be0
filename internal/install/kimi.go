package install

import (
	"bytes"
	"fmt"
	"slices"
	"time"
)

// kimiPatience is the longest timeout that Kimi Code takes. With a longer one it runs no hook at all.
const kimiPatience = 10 * time.Minute

func kimi() harness {
	return harness{
		name:     "kimi",
		variable: "KIMI_CODE_HOME", underHome: ".kimi-code",
		file:          "config.toml",
		format:        tables{held: "Stop"},
		steps:         []string{"restart the Kimi Code sessions that are running"},
		firesAtPrompt: true,
		examine:       examineKimi,
		hookRun:       inMirror,
	}
}

// A kimiHook is one [[hooks]] table.
type kimiHook struct {
	Event   string `toml:"event"`
	Matcher string `toml:"matcher,omitempty"`
	Command string `toml:"command"`
	Timeout int    `toml:"timeout,omitempty"`
}

// examineKimi looks for a hook of anyone's that makes Kimi Code drop them all.
func examineKimi(in *inspection) {
	found, _ := parseTables(in.content) // Its entries were found, so it parses.
	events := append(tables{}.required(), "PermissionRequest", "PermissionResult", "UserPromptQueued", "TurnStarted", "SessionHeartbeat",
		"SubagentStart", "SubagentStop", "TaskStarted", "PreCompact", "PostCompact", "Notification")
	for _, t := range found {
		line := 1 + bytes.Count(in.content[:t.start], []byte("\n"))
		switch {
		case t.unknownKey != "":
			in.ignored(fmt.Sprintf("the hook at line %d has the unknown key %q", line, t.unknownKey))
		case t.Timeout > int(kimiPatience.Seconds()):
			in.ignored(fmt.Sprintf("the hook at line %d has a timeout of over %.0f", line, kimiPatience.Seconds()))
		case t.Command == "" || !slices.Contains(events, t.Event):
			in.ignored(fmt.Sprintf("the hook at line %d lacks a command, or an event that Kimi Code knows", line))
		}
	}
}
