// Package setup says how the hook is installed in Kimi Code, and what keeps it from running there.
//
// The hook can be switched off by any hook with a timeout over 600, an unknown key or an unknown
// event. One run is hooked by a config folder of links to the user's.
package setup

import (
	"bytes"
	"fmt"
	"slices"

	"meshd/internal/harness/kimi"
	"meshd/internal/install"
)

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program:       kimi.Program(),
		File:          "config.toml",
		Format:        tables{},
		Steps:         []string{"restart the Kimi Code sessions that are running"},
		FiresAtPrompt: true,
		Examine:       examine,
		HookRun:       install.InMirror,
	}
}

// A hook is one [[hooks]] table.
type hook struct {
	Event   string `toml:"event"`
	Matcher string `toml:"matcher,omitempty"`
	Command string `toml:"command"`
	Timeout int    `toml:"timeout,omitempty"`
}

// examine looks for a hook of anyone's that makes Kimi Code drop them all.
func examine(in *install.Inspection) {
	found, _ := parseTables(in.Content) // Its entries were found, so it parses.
	events := append(tables{}.Required(), "PermissionRequest", "PermissionResult", "UserPromptQueued", "TurnStarted", "SessionHeartbeat",
		"SubagentStart", "SubagentStop", "TaskStarted", "PreCompact", "PostCompact", "Notification")
	for _, t := range found {
		line := 1 + bytes.Count(in.Content[:t.start], []byte("\n"))
		switch {
		case t.unknownKey != "":
			in.Ignored(fmt.Sprintf("the hook at line %d has the unknown key %q", line, t.unknownKey))
		case t.Timeout > int(kimi.LongestHold.Seconds()):
			in.Ignored(fmt.Sprintf("the hook at line %d has a timeout of over %.0f", line, kimi.LongestHold.Seconds()))
		case t.Command == "" || !slices.Contains(events, t.Event):
			in.Ignored(fmt.Sprintf("the hook at line %d lacks a command, or an event that Kimi Code knows", line))
		}
	}
}
