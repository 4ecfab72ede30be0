package install

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/store"
)

// A Standing says whether a harness's settings hold a pause for one store.
type Standing struct {
	// State is the word that teammates may see, and Fault says in a few more why no pause holds, if none does.
	State harness.HookState
	Fault string
	// Written is when the settings were last changed.
	Written time.Time
	// Managed is set if this is about an administrator's entries, and the other two as in [Status].
	Managed, ByHand, Enforced bool
	// Program is the one that the entries run.
	Program string
}

// Standing judges the administrator's entries if those run or are the only ones, and else the user's or the project's.
func (env Env) Standing(h Setup) Standing {
	own := env.OwnStanding(h)
	s, err := env.InspectManaged(h)
	if !s.Installed && len(s.Others) == 0 {
		return own
	}
	managedEnv, managedSetup := env.managed(h)
	managed := managedEnv.standing(managedSetup, s, err)
	if managed.Fault != "" && own.State != harness.HookMissing {
		return own
	}
	if own.Fault == "" && own.Written.Before(managed.Written) {
		managed.Written = own.Written
	}
	return managed
}

// OwnStanding leaves out an administrator's entries.
func (env Env) OwnStanding(h Setup) Standing {
	s, err := env.Inspect(h)
	return env.standing(h, s, err)
}

func (env Env) standing(h Setup, s Status, unread error) Standing {
	state, fault := env.judge(h, s, unread)
	modified := store.StampOf(s.Path).Modified
	if state == harness.HookUntrusted {
		modified = max(modified, store.StampOf(filepath.Join(h.ConfigDir(env), h.TrustFile)).Modified)
	}
	return Standing{state, fault, time.Unix(0, modified), env.isManaged(), s.ByHand, s.Enforced && fault == "", cmp.Or(s.Programs...)}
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
		return harness.HookNoProgram, "its hook's program is missing or cannot be run"
	case len(s.Disabled) > 0:
		return harness.HookOff, "its hook is switched off by " + s.Disabled[0]
	case len(s.Obstacles) > 0:
		return harness.HookIgnored, s.Obstacles[0].Text
	case slices.ContainsFunc(s.Untrusted, isPreTool):
		return harness.HookUntrusted, h.Title + " does not trust its hook"
	case len(s.Missing) > 0:
		return harness.HookIncomplete, ""
	case !s.Current:
		return harness.HookOutdated, ""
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

// RequiresAny reports whether a pause depends on the entry of any of some events.
func (h Setup) RequiresAny(events []string) bool {
	return slices.ContainsFunc(h.Format.Required(), func(event string) bool { return slices.Contains(events, event) })
}
