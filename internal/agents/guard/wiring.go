package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/privacy"
	"meshd/internal/session"
	"meshd/internal/store"
)

// A Wiring is a place in which the hook was installed, so that its loss is noticed.
type Wiring struct {
	Harness string `json:"harness"`
	Home    string `json:"home"`
	Project string `json:"project,omitempty"`
	// Variables are those that moved the harness's settings.
	Variables map[string]string `json:"variables,omitempty"`
	// Removed is set if meshd itself took the hook out.
	Removed bool `json:"removed,omitempty"`
}

// Note records that the hook was put into a harness's settings, or taken out.
func Note(env install.Env, h install.Setup, removed bool) error {
	dir := store.Dir(env.Store)
	if !dir.Exists() {
		return nil
	}
	w := Wiring{Harness: h.Name, Home: env.Home, Project: env.Project, Variables: env.Variables(h), Removed: removed}
	data, err := json.Marshal(w)
	if err != nil {
		return err
	}
	place := sha256.Sum256(fmt.Append(nil, w.Home, "\n", w.Project, "\n", w.Variables))
	err = store.Replace(dir.Path(store.Wirings, fmt.Sprintf("%s-%x", h.Name, place[:8])), data)
	for _, other := range env.Neighbours(h) {
		err = errors.Join(err, privacy.Meet(dir, store.Dir(other), env.Home))
	}
	return err
}

func wirings(dir store.Dir) (all []Wiring) {
	files, _ := os.ReadDir(dir.Path(store.Wirings))
	for _, f := range files {
		var w Wiring
		if data, _ := store.Read(dir.Path(store.Wirings, f.Name())); json.Unmarshal(data, &w) == nil {
			all = append(all, w)
		}
	}
	return all
}

// unhooked returns the harnesses whose hook no longer works where it was put. One
// that was uninstalled is let go once it is out of use, unless no hook is left.
func unhooked(dir store.Dir, sessions []*session.Record) (names []string) {
	var removed []string
	sound := map[string]bool{}
	for _, w := range wirings(dir) {
		if _, err := os.Stat(cmp.Or(w.Project, w.Home)); err != nil {
			continue
		}
		env := install.Env{Getenv: func(name string) string { return w.Variables[name] }, Home: w.Home, Project: w.Project, Store: string(dir), Root: "/"}
		h := setups.Named(w.Harness)
		fault, written := env.Fault(h)
		// A harness may be started with a flag that waives trust, and then the hook fires under these very settings.
		waived := slices.ContainsFunc(sessions, func(r *session.Record) bool { return r.Harness == w.Harness && r.Started > written.UnixMilli() })
		switch {
		case fault == "":
			sound[w.Harness] = true
		case w.Removed:
			removed = append(removed, w.Harness)
		case fault != h.Untrusted() || slices.Contains(session.Fired(dir), w.Harness) && !waived:
			names = append(names, w.Harness)
		}
	}
	for _, name := range removed {
		inUse := slices.ContainsFunc(sessions, func(r *session.Record) bool { return r.Harness == name })
		if len(sound) == 0 || inUse && !sound[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
