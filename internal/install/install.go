// Package install wires meshd-hook into the harnesses' settings, takes it out
// again, and reports on what is there. A [Setup] describes the harness, and
// package setups lists those. The formats that several harnesses share are here.
//
// [Env.Install] and [Env.Uninstall] only read, and return a [Plan] to show or
// to apply. A plan changes one store's entries and no other byte. Nothing here
// grants trust on the user's behalf: that is left as a step for them.
package install

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/session"
)

// Env is all that this package knows of the machine. Paths are absolute.
type Env struct {
	Getenv  func(string) string
	Home    string
	Project string // if set, the project's settings are meant and not the user's
	Folder  string // where a session would run, if not in Project: its settings can switch the hook off
	Hook    string // the meshd-hook program
	Store   string
	Root    string // where an administrator's settings are looked for; nowhere if empty
	// From is set if an administrator's settings are meant, or those of one run.
	From string
	// Reads, if set, is told of each file or folder that an inspection depends on, before it is read.
	Reads func(path string)

	// backup is the file as it was before meshd, while its entries are being removed.
	backup []byte
}

// from returns what the entries say of where they are, so that one event is acted on once.
func (env Env) from() string {
	if env.From == "" && env.Project != "" && !SameFile(env.Project, env.Home) {
		return session.FromProject
	}
	return env.From
}

// Read is [Read] for a file that an inspection depends on.
func (env Env) Read(path string) ([]byte, error) {
	env.dependOn(path)
	return Read(path)
}

func (env Env) dependOn(path string) {
	if env.Reads != nil {
		env.Reads(path)
	}
}

// open reads a harness's file into a plan that changes nothing yet.
func (env Env) open(h Setup) (p Plan, err error) {
	if h.Format == nil {
		return Plan{}, fmt.Errorf("unknown harness %q", h.Name)
	}
	p = Plan{Harness: h.Name, Path: h.Path(env)}
	if !filepath.IsAbs(p.Path) {
		return Plan{}, fmt.Errorf("the settings of %s would be at %s, which is not an absolute path\nhint: check $HOME and $%s", h.Name, p.Path, h.Folders.Variable)
	}
	if env.Project != "" && !h.TakesProject() {
		return p, nil
	}
	p.Old, err = env.Read(p.Path)
	p.New = p.Old
	return p, err
}

// Install plans to add meshd's entries after the user's, or to bring them up
// to date where they are.
func (env Env) Install(h Setup) (Plan, error) {
	if !filepath.IsAbs(env.Hook) || !filepath.IsAbs(env.Store) {
		return Plan{}, fmt.Errorf("the hook %q and the store %q must be absolute paths", env.Hook, env.Store)
	}
	p, err := env.open(h)
	if err != nil {
		return Plan{}, err
	}
	if env.Project != "" && !h.TakesProject() {
		return Plan{}, fmt.Errorf("%s takes no hooks from a project\nhint: leave out --project, and see only_paths in docs/commands.md", h.Name)
	}
	if p.New, err = h.Add(env, p.Old); err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	p.Warnings, err = env.warnings(h, p)
	if err != nil || !p.Changed() {
		return p, err
	}
	p.Steps = slices.Clone(h.Steps)
	if !env.isManaged() && env.HasManaged(h) {
		p.Steps = nil
	}
	if env.Project != "" {
		p.Steps = append(p.Steps, "keep these entries out of version control: their paths hold on this machine only")
	}
	users, err := h.Format.Remove(env, p.Old)
	if err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	// A backup is of the user's file, and must not be replaced by one that
	// has meshd's entries in it.
	all, _ := h.Format.Entries(env, p.Old)
	if _, err := os.Lstat(backupPath(p.Path)); users != nil && len(env.others(all)) == 0 && (err != nil || same(users, p.Old)) {
		p.Backup = backupPath(p.Path)
	}
	return p, nil
}

// warnings says why no pause would hold once a plan is applied.
func (env Env) warnings(h Setup, p Plan) ([]string, error) {
	// Managed settings are judged once all their files are written, and where they hold, the user's do not matter.
	if env.isManaged() || env.HasManaged(h) {
		return nil, nil
	}
	before, errBefore := env.inspect(h, p.Old)
	after, errAfter := env.inspect(h, p.New)
	var warnings []string
	switch {
	case !p.Changed() || !before.Installed || len(after.Untrusted) == 0:
	case !h.RequiresAny(after.Untrusted):
		warnings = append(warnings, fmt.Sprintf("%s will ask you to trust the new entry for %s; a pause holds meanwhile", h.Title, strings.Join(after.Untrusted, ", ")))
	default:
		warnings = append(warnings, fmt.Sprintf("this change needs %s's trust again, and until it has that no pause holds in %[1]s", h.Title))
	}
	for _, given := range before.Stores {
		if call := (Invocation{Store: given}); given != "" && !env.owns(call) {
			warnings = append(warnings, "this replaces the entries for "+string(env.storeOf(call))+", where there is no store")
		}
	}
	return append(warnings, after.Hindrances()...), cmp.Or(errBefore, errAfter)
}

// Uninstall plans to remove meshd's entries. A file that is as Install left it
// gets its original bytes back, and goes if Install made it.
func (env Env) Uninstall(h Setup) (Plan, error) {
	p, err := env.open(h)
	if err != nil {
		return Plan{}, err
	}
	backup, unread := Read(backupPath(p.Path))
	env.backup = backup
	if p.New, err = h.Format.Remove(env, p.Old); err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	left, err := h.Format.Entries(env, p.New)
	if err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	// The backup is for the last store that leaves.
	if p.Changed() && len(env.others(left)) == 0 {
		if unread != nil {
			return Plan{}, unread
		}
		if original, ok := env.original(h, backup, p.New); ok {
			p.New = original
		}
		p.dropsBackup = true
	} else if !p.Changed() && backup != nil && same(backup, p.Old) {
		p.dropsBackup = true // A run that was killed has left it.
	}
	if p.Changed() && !env.isManaged() && env.HasManaged(h) {
		p.Warnings = append(p.Warnings, "the hook still runs, from an administrator's settings")
	}
	for _, e := range env.Ours(left) {
		p.Steps = append(p.Steps, fmt.Sprintf("your own %s command still runs through meshd-hook: edit it in %s before you delete that program", e.Event, p.Path))
	}
	return p, nil
}

// original returns the file as it was before Install, provided that the user
// has not edited it since. Removing entries cannot tell an empty list that was
// there before from one that Install made; the backup can.
func (env Env) original(h Setup, backup, stripped []byte) ([]byte, bool) {
	if backup == nil {
		return nil, false
	}
	installed, err := h.Add(env, backup)
	if err != nil {
		return nil, false
	}
	if undone, err := h.Format.Remove(env, installed); err != nil || !same(undone, stripped) {
		return nil, false
	}
	original, err := h.Format.Remove(env, backup)
	return original, err == nil
}

func unusable(path string, err error) error {
	return fmt.Errorf("cannot use %s: %w\nhint: meshd left the file alone; fix it and try again", path, err)
}

// same tells a missing file from an empty one.
func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
