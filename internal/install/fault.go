package install

import (
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/store"
)

// Untrusted is the fault of entries that the harness has yet to be told to trust.
func (h Setup) Untrusted() string { return h.Title + " does not trust its hook" }

// Fault says in a few words why the settings hold no pause for env's store, if
// they hold none, and when they were last written.
func (env Env) Fault(h Setup) (fault string, written time.Time) {
	s, err := env.Inspect(h)
	mine := func(given string) bool { return env.owns(Invocation{Store: given}) }
	missing := func(program string) bool { return filepath.IsAbs(program) && !Runnable(program) }
	isPreTool := func(event string) bool { return event == h.Format.Required()[0] }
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
		trust := filepath.Join(h.ConfigDir(env), h.TrustFile)
		return h.Untrusted(), time.Unix(0, max(store.StampOf(s.Path).Modified, store.StampOf(trust).Modified))
	}
	return fault, time.Unix(0, store.StampOf(s.Path).Modified)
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
