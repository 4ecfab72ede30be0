package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/privacy"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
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

// env returns the machine as a harness is taken to see it. An administrator's entries find the store by
// the harness's variables: those lead here if such an entry has run here, and are else like this process's.
func (w Wiring) env(dir store.Dir) install.Env {
	getenv := func(name string) string {
		switch {
		case name == "HOME":
			return w.Home
		case name == "MESHD_HOME" && session.EntryRan(dir, session.FromSystem, w.Harness):
			return string(dir)
		case name == "MESHD_HOME" || name == "XDG_DATA_HOME":
			return os.Getenv(name)
		}
		return w.Variables[name]
	}
	return install.Env{Getenv: getenv, Home: w.Home, Project: w.Project, Store: string(dir), Root: "/"}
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

// hooks are the places in which a store's hook was installed, and that still exist.
type hooks struct {
	dir      store.Dir
	sessions []*session.Record
	places   []Wiring
}

func findHooks(dir store.Dir, home string, sessions []*session.Record) hooks {
	places := wirings(dir)
	for _, name := range session.Fired(dir) {
		// The loss of an administrator's entries counts where no others are left, as that of the ones that were uninstalled does.
		isUsers := func(w Wiring) bool { return w.Harness == name && w.Project == "" }
		if session.EntryRan(dir, session.FromSystem, name) && !slices.ContainsFunc(places, isUsers) {
			places = append(places, Wiring{Harness: name, Home: home, Removed: true})
		}
	}
	return hooks{dir, sessions, slices.DeleteFunc(places, func(w Wiring) bool {
		_, err := os.Stat(cmp.Or(w.Project, w.Home))
		return err != nil
	})}
}

// check reports whether the hook in a place works for a session in a folder, which may be "", or else is lost.
// It is neither if it has yet to be trusted for the first time.
func (h hooks) check(w Wiring, folder string) (works, lost bool) {
	env := w.env(h.dir)
	env.Folder = folder
	s := env.Standing(setups.Named(w.Harness))
	if s.State != harness.HookUntrusted {
		return s.Fault == "", s.Fault != ""
	}
	// A harness can be started with a flag that waives trust, and then the hook fires under these very settings.
	waived := slices.ContainsFunc(h.sessions, func(r *session.Record) bool { return r.Harness == w.Harness && r.Started > s.Written.UnixMilli() })
	return false, !waived && slices.Contains(session.Fired(h.dir), w.Harness)
}

// lostHarnesses returns those whose hook no longer works where it was put. One that was uninstalled counts only if no hook is left.
func (h hooks) lostHarnesses() (names []string) {
	var removed []string
	var anyWorks bool
	for _, w := range h.places {
		switch works, lost := h.check(w, ""); {
		case works:
			anyWorks = true
		case w.Removed:
			removed = append(removed, w.Harness)
		case lost:
			names = append(names, w.Harness)
		}
	}
	if !anyWorks {
		names = append(names, removed...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lostSessions returns the ids of the live sessions that have lost their hook.
func (h hooks) lostSessions() (ids []string) {
	lost := map[[2]string]bool{}
	for _, r := range h.sessions {
		if r.Ended != 0 {
			continue
		}
		at := [2]string{r.Harness, r.Cwd}
		if _, known := lost[at]; !known {
			lost[at] = h.lostIn(r.Harness, r.Cwd)
		}
		if lost[at] {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// lostIn reports whether a harness's sessions in a folder have lost their hook. Nothing
// says which of a user's settings a session reads, so the loss of any of those counts.
func (h hooks) lostIn(name, folder string) bool {
	var anyWorks, anyLost, usersLost bool
	for _, w := range h.places {
		if w.Harness != name || w.Project != "" && !inProject(folder, w.Project) {
			continue
		}
		works, lost := h.check(w, folder)
		if works && w.Project != "" {
			return false
		}
		anyWorks, anyLost = anyWorks || works, anyLost || lost
		usersLost = usersLost || lost && w.Project == "" && !w.Removed
	}
	return usersLost || anyLost && !anyWorks
}

func inProject(folder, project string) bool {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if sys.SamePath(folder, project) {
			return true
		}
	}
	return false
}
