package install

import (
	"cmp"
	"path/filepath"
	"slices"

	"meshd/internal/session"
	"meshd/internal/sys"
)

// Managed says how an administrator gives the hook to every user of a harness.
// The entries name no store, so each user's hook finds that user's own.
type Managed struct {
	// Linux and MacOS are the folder of its managed settings, from the root.
	Linux, MacOS string
	// File in that folder holds the entries, and Format is its form if that differs from the user's file's.
	File   string
	Format Format
	// Companions are the other files there that the entries need.
	Companions []Companion
	// Others match the files there in which an administrator may have written entries by hand.
	Others []string
	// Displaces is set if the harness no longer heeds a policy from its maker's service once File exists.
	Displaces bool
	// Steps are what is left to do.
	Steps []string
	// Examine is as the setup's own.
	Examine func(*Inspection)
}

// A Companion is a file that holds no entries, and that meshd adds something to.
type Companion struct {
	File string
	// Add and Remove are as a [Format]'s.
	Add    func(env Env, content []byte) ([]byte, error)
	Remove func(content []byte) ([]byte, error)
}

type companionFormat struct{ Companion }

func (c companionFormat) Add(_ Setup, env Env, content []byte) ([]byte, error) {
	return c.Companion.Add(env, content)
}
func (c companionFormat) Remove(_ Env, content []byte) ([]byte, error) {
	return c.Companion.Remove(content)
}
func (companionFormat) Entries(Env, []byte) ([]Entry, error) { return nil, nil }
func (companionFormat) Required() []string                   { return nil }

// folder returns that of this system.
func (m *Managed) folder() string { return sys.ManagedFolder(m.Linux, m.MacOS) }

// ManagedPath returns the path of a file in a harness's managed settings.
func (env Env) ManagedPath(h Setup, name string) string {
	return filepath.Join(env.Root, h.Managed.folder(), name)
}

// WouldDisplace reports whether making a harness's managed file would end a policy that it gets from elsewhere.
func (env Env) WouldDisplace(h Setup) bool {
	return h.Managed != nil && h.Managed.Displaces && len(env.SystemFiles(filepath.Join(h.Managed.folder(), h.Managed.File))) == 0
}

// ManagedFile is [Env.ManagedPath] in the harness that is inspected.
func (in *Inspection) ManagedFile(name string) string { return in.Env.ManagedPath(in.setup, name) }

// managed returns the machine and the harness as they are for its managed settings.
func (env Env) managed(h Setup) (Env, Setup) {
	m := h.Managed
	env.Folder, env.Project, env.From = cmp.Or(env.Folder, env.Project), "", session.FromSystem
	h.File, h.Examine, h.TrustFile = m.File, m.Examine, ""
	h.Steps = append([]string{"restart the " + h.Title + " sessions that are running"}, m.Steps...)
	if m.Format != nil {
		h.Format = m.Format
	}
	return env, h
}

// isManaged reports whether an administrator's settings are meant.
func (env Env) isManaged() bool { return env.From == session.FromSystem }

// InspectManaged reads a harness's managed settings, as they bear on env's user and store.
// Of several files with entries, it returns the first whose hook runs.
func (env Env) InspectManaged(h Setup) (found Status, err error) {
	if h.Managed == nil || env.Root == "" {
		return Status{Harness: h.Name}, nil
	}
	env, h = env.managed(h)
	var patterns []string
	for _, name := range append([]string{h.File}, h.Managed.Others...) {
		patterns = append(patterns, filepath.Join(h.Managed.folder(), name))
	}
	for _, path := range env.SystemFiles(patterns...) {
		h.File, _ = filepath.Rel(env.ManagedPath(h, ""), path)
		s, unread := env.Inspect(h)
		switch state, _ := env.judge(h, s, unread); {
		case state.Runs():
			return s, nil
		case found.Installed:
		case s.Installed || len(s.Others) > 0:
			found, err = s, unread
		}
	}
	return found, err
}

// HasManaged reports whether an administrator's entries hold a pause for env's store.
func (env Env) HasManaged(h Setup) bool {
	if s, _ := env.InspectManaged(h); !s.Installed {
		return false
	}
	s := env.Standing(h)
	return s.Managed && s.Fault == ""
}

// managedEntries picks those of an administrator's entries that reach env's store, and names the other stores.
func (env Env) managedEntries(all []Entry) (reaching []Entry, others []string) {
	for _, e := range all {
		if dir := string(env.storeOf(e.Invocation)); env.owns(e.Invocation) {
			reaching = append(reaching, e)
		} else if !slices.Contains(others, dir) {
			others = append(others, dir)
		}
	}
	return reaching, others
}
