// Package droid describes Factory's Droid, whose events and answers are Claude Code's.
package droid

import (
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harness/claude"
)

// Name is what meshd calls it.
const Name = "droid"

// Program returns all that meshd knows of it, but for how it is installed.
func Program() harness.Program {
	return harness.Program{
		Name: Name, Title: "Droid",
		Folders:  harness.Folders{Variable: "FACTORY_HOME_OVERRIDE", UnderVariable: ".factory", UnderHome: ".factory", Project: ".factory"},
		Metering: harness.Metering{Read: usage, Whole: true},
		Protocol: harness.Protocol{
			Parse: parse, EditTools: []string{"Create", "Edit", "ApplyPatch"},
			// Another hook's answer beats one that would end the turn.
			HoldsAt:   harness.Stop,
			StopHooks: harness.Patterns{User: HooksFile, Project: HooksFile},
		},
		NeedsFolder: true, Unprompted: true, EndsTurns: true,
		Others: []string{"search", "find", "plugin", "computer"},
		Mark:   mark, ByDescent: true, KillsAfter: time.Minute,
		IsWatchdog: func(args []string) bool { return len(args) > 2 && strings.HasPrefix(args[2], "owner_is_alive()") },
	}
}

// HooksFile lists the hooks, in the user's folder or a project's.
const HooksFile = "hooks.json"

// mark goes by how Droid keeps its commands from asking for input, since it has no variable of its own.
func mark(getenv func(string) string, _ []string) harness.Mark {
	return harness.Mark{Command: getenv("GCM_INTERACTIVE") == "never" && getenv("GIT_SEQUENCE_EDITOR") == "true" && getenv("TERM") == "dumb"}
}

func parse(call harness.Call) (harness.Event, error) {
	e := claude.Read(call, claude.Dialect{})
	e.Log = summary(e.Log)
	e.Server = strings.Contains(e.Tool, "___")
	e.FailsUnreported = true
	return e, nil
}
