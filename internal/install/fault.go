package install

import (
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/store"
)

// Untrusted is the fault of entries that Codex has yet to be told to trust.
const Untrusted = "Codex does not trust its hook"

// Fault says in a few words why the settings hold no pause for env's store, if
// they hold none, and when they were last written.
func (env Env) Fault(name string) (fault string, written time.Time) {
	s, err := env.Inspect(name)
	mine := func(given string) bool { return env.owns(invocation{store: given}) }
	missing := func(program string) bool { return filepath.IsAbs(program) && !Runnable(program) }
	isPreTool := func(event string) bool {
		return slices.Contains([]string{"PreToolUse", "preToolUse", "BeforeTool"}, event)
	}
	switch {
	case err != nil:
		fault = "its settings cannot be read"
	case !s.Installed && len(s.Others) > 0, s.Installed && !slices.ContainsFunc(s.Stores, mine):
		fault = "its hook reads another store"
	case !s.Installed || slices.ContainsFunc(s.Missing, isPreTool):
		fault = "its hook is not installed"
	case slices.ContainsFunc(s.Programs, missing):
		fault = "its hook's program is missing"
	case len(s.Disabled) > 0:
		fault = "its hook is switched off by " + s.Disabled[0]
	case len(s.Obstacles) > 0:
		fault = s.Obstacles[0].Text
	case slices.ContainsFunc(s.Untrusted, isPreTool):
		trust := filepath.Join(codex().configDir(env), "config.toml")
		return Untrusted, time.Unix(0, max(store.StampOf(s.Path).Modified, store.StampOf(trust).Modified))
	}
	return fault, time.Unix(0, store.StampOf(s.Path).Modified)
}

// Variables returns those that are set, of the variables that move a harness's settings.
func (env Env) Variables(name string) map[string]string {
	set := map[string]string{}
	for _, h := range harnesses() {
		for _, variable := range []string{h.variable, h.dirVariable} {
			if h.name == name && variable != "" && env.Getenv(variable) != "" {
				set[variable] = env.Getenv(variable)
			}
		}
	}
	return set
}
