package harness

import (
	"cmp"
	"strings"
	"time"
)

// droid adapts Factory's Droid, whose events and answers are Claude's.
type droid struct{ claude }

func droidProgram() Program {
	return Program{
		Name: "droid", adapter: droid{}, others: []string{"search", "find", "plugin", "computer"},
		ByDescent: true, NeedsFolder: true, KillsAfter: time.Minute,
		// Another hook's answer beats one that would end the turn.
		EndsTurns: true, holdsAt: Stop,
		stopHooks: func(getenv func(string) string, project string) []string {
			return []string{cmp.Or(getenv("FACTORY_HOME_OVERRIDE"), getenv("HOME")) + "/.factory/hooks.json", project + "/.factory/hooks.json"}
		},
		// It has no variable of its own, but keeps its commands from asking for input.
		mark: func(getenv func(string) string, _ []string) Mark {
			return Mark{Command: getenv("GCM_INTERACTIVE") == "never" && getenv("GIT_SEQUENCE_EDITOR") == "true" && getenv("TERM") == "dumb"}
		},
	}
}

func (d droid) parse(event string, in object) (Event, error) {
	e := claudeEvent(in, "droid", d, event)
	e.Phase = claudePhase(e.name)
	return e, nil
}

// IsWatchdog reports whether a command line is that of the shell that Droid puts around
// a command. A second one under it only sleeps, and watches over Droid.
func IsWatchdog(args []string) bool {
	return len(args) > 2 && strings.HasPrefix(args[2], "owner_is_alive()")
}
