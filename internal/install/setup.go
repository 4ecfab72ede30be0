package install

import (
	"os"
	"path/filepath"
	"slices"

	"meshd/internal/harness"
)

// A Setup says where one harness keeps its hooks, in what form, and what can
// keep them from running.
type Setup struct {
	harness.Program
	// Sign is the folder under home that shows it to be in use, if that is not its folder of settings.
	Sign string
	// File holds the entries, in the user's folder or a project's.
	File   string
	Format Format
	// Steps are what only the user can do.
	Steps []string
	// FiresAtPrompt is set if no hook runs before a session's first prompt.
	FiresAtPrompt bool
	// TrustFile, in the user's folder, is set if the harness runs only the entries that the user
	// has trusted there. TrustFlag is its flag that waives that.
	TrustFile, TrustFlag string
	// Examine notes in the status whatever would keep an installed hook from holding a pause.
	Examine func(*Inspection)
	// HookRun hooks one run, without a change to the user's files.
	HookRun func(*OneRun) error
	// Managed is nil if it has no settings for all of a machine's users.
	Managed *Managed
}

// A Format is the way that one harness's file holds meshd's entries. A missing
// file is nil.
type Format interface {
	// Add adds the entries of env's store, or brings them up to date.
	Add(h Setup, env Env, content []byte) ([]byte, error)
	// Remove returns nil if nothing of the user's is left.
	Remove(env Env, content []byte) ([]byte, error)
	// Entries returns those of every store.
	Entries(env Env, content []byte) ([]Entry, error)
	// Required returns the events that must have an entry, starting with the one before a tool call.
	Required() []string
}

// Add returns a file's content with the entries of env's store.
func (h Setup) Add(env Env, content []byte) ([]byte, error) { return h.Format.Add(h, env, content) }

// TakesProject reports whether the harness reads hooks from a project's own settings.
func (h Setup) TakesProject() bool { return h.Folders.Project != "" }

// ConfigDir returns the user's folder of settings.
func (h Setup) ConfigDir(env Env) string { return h.Folders.User(env.Getenv, env.Home) }

// Path returns the file that has, or is to have, the entries of env's store.
func (h Setup) Path(env Env) string {
	all := h.plugins(env)
	if ours := env.Ours(all); len(ours) > 0 {
		return ours[0].file
	}
	path := h.usualPath(env)
	if slices.ContainsFunc(all, func(e Entry) bool { return e.file == path }) {
		return filepath.Join(filepath.Dir(path), env.OwnName()+filepath.Ext(path))
	}
	return path
}

func (h Setup) usualPath(env Env) string {
	if env.isManaged() {
		return env.ManagedPath(h, h.File)
	}
	if env.Project != "" {
		return filepath.Join(env.Project, h.Folders.Project, h.File)
	}
	return filepath.Join(h.ConfigDir(env), h.File)
}

// Sign returns the folder whose presence shows that the user has a harness.
func (env Env) Sign(h Setup) string {
	if h.Sign != "" {
		return filepath.Join(env.Home, h.Sign)
	}
	return h.ConfigDir(env)
}

// Has reports whether the harness has a folder of settings or a program on $PATH.
func (env Env) Has(h Setup) bool {
	info, err := os.Stat(env.Sign(h))
	return err == nil && info.IsDir() || LookPath(h.Name, env.Getenv) != ""
}
