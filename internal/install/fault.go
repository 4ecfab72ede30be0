package install

import (
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/store"
)

// Untrusted is the fault of entries that the harness has yet to be told to trust.
func (h Setup) Untrusted() string { return h.Title + " does not trust its hook" }

// RequiresAny reports whether a pause depends on the entry of any of some events.
func (h Setup) RequiresAny(events []string) bool {
	return slices.ContainsFunc(h.Format.Required(), func(event string) bool { return slices.Contains(events, event) })
}

// Fault says in a few words why the settings hold no pause for env's store, if
// they hold none, and when they were last written.
func (env Env) Fault(h Setup) (fault string, written time.Time) {
	s, err := env.Inspect(h)
	state, fault := env.judge(h, s, err)
	modified := store.StampOf(s.Path).Modified
	if state == harness.HookUntrusted {
		modified = max(modified, store.StampOf(filepath.Join(h.ConfigDir(env), h.TrustFile)).Modified)
	}
	return fault, time.Unix(0, modified)
}

// State is Fault in one word that teammates may see. It also tells apart the entries that run, and are not as they should be.
func (env Env) State(h Setup) (state harness.HookState, runs bool) {
	s, err := env.Inspect(h)
	if state, _ = env.judge(h, s, err); state != harness.HookWorks {
		return state, false
	}
	if len(s.Missing) > 0 {
		return harness.HookIncomplete, true
	}
	env.Hook, env.Store = s.Programs[0], s.Stores[0]
	if s, _ = env.Inspect(h); !s.Current {
		return harness.HookOutdated, true
	}
	return state, true
}

func (env Env) judge(h Setup, s Status, unread error) (state harness.HookState, fault string) {
	mine := func(given string) bool { return env.owns(Invocation{Store: given}) }
	missing := func(program string) bool {
		env.dependOn(program)
		return filepath.IsAbs(program) && !Runnable(program)
	}
	isPreTool := func(event string) bool { return event == h.Format.Required()[0] }
	switch {
	case unread != nil:
		return harness.HookUnreadable, "its settings cannot be read"
	case !s.Installed && len(s.Others) > 0, s.Installed && !slices.ContainsFunc(s.Stores, mine):
		return harness.HookElsewhere, "its hook reads another store"
	case !s.Installed || slices.ContainsFunc(s.Missing, isPreTool):
		return harness.HookMissing, "its hook is not installed"
	case slices.ContainsFunc(s.Programs, missing):
		return harness.HookNoProgram, "its hook's program is missing"
	case len(s.Disabled) > 0:
		return harness.HookOff, "its hook is switched off by " + s.Disabled[0]
	case len(s.Obstacles) > 0:
		return harness.HookIgnored, s.Obstacles[0].Text
	case slices.ContainsFunc(s.Untrusted, isPreTool):
		return harness.HookUntrusted, h.Untrusted()
	}
	return harness.HookWorks, ""
}

// Variables returns those that are set, of the variables that move a harness's settings.
func (env Env) Variables(h Setup) map[string]string {
	set := map[string]string{}
	for _, variable := range []string{h.Folders.Variable, h.Folders.DirVariable} {
		if variable != "" && env.Getenv(variable) != "" {
			set[variable] = env.Getenv(variable)
		}
	}
	return set
}
