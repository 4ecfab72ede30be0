// Package install wires meshd-hook into the harnesses' settings, takes it out
// again, and reports on what is there.
//
// [Env.Install] and [Env.Uninstall] only read, and return a [Plan] to show or
// to apply. A plan changes one store's entries and no other byte. Nothing here
// grants trust on the user's behalf: that is left as a step for them.
package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
}

// A format is the way that one harness's file holds meshd's entries. A missing
// file is nil.
type format interface {
	add(env Env, content []byte) ([]byte, error)
	// remove returns nil if nothing of the user's is left.
	remove(env Env, content []byte) ([]byte, error)
	// entries returns those of every store.
	entries(env Env, content []byte) ([]entry, error)
	// required returns the events that must have an entry.
	required() []string
	// isFormer reports whether the entries are as an earlier release wrote them.
	isFormer(env Env, content []byte) bool
}

// Names lists the harnesses that meshd can be installed into.
func Names() []string {
	var names []string
	for _, h := range harnesses() {
		names = append(names, h.name)
	}
	return names
}

// Found lists the harnesses that have a config folder or a program on $PATH.
func (env Env) Found() []string {
	var names []string
	for _, h := range harnesses() {
		dir := h.configDir(env)
		if h.sign != "" {
			dir = filepath.Join(env.Home, h.sign)
		}
		if info, err := os.Stat(dir); err == nil && info.IsDir() || LookPath(h.name, env.Getenv) != "" {
			names = append(names, h.name)
		}
	}
	return names
}

// TakesProject reports whether one of [Names] reads hooks from a project's own settings.
func TakesProject(name string) bool { return named(name).projectDir != "" }

// Check returns an error unless name is one of [Names].
func Check(name string) error {
	switch {
	case name == "cursor":
		return errors.New("cursor is not supported\nhint: docs/harnesses.md says what is known of it")
	case !slices.Contains(Names(), name):
		return fmt.Errorf("unknown harness %q\nhint: use one of %s", name, strings.Join(Names(), ", "))
	}
	return nil
}

// open reads the named harness's file into a plan that changes nothing yet.
func (env Env) open(name string) (harness, Plan, error) {
	if err := Check(name); err != nil {
		return harness{}, Plan{}, err
	}
	h := named(name)
	p := Plan{Harness: name, Path: h.path(env)}
	if !filepath.IsAbs(p.Path) {
		return harness{}, Plan{}, fmt.Errorf("the settings of %s would be at %s, which is not an absolute path\nhint: check $HOME and $%s", name, p.Path, h.variable)
	}
	if env.Project != "" && h.projectDir == "" {
		return h, p, nil
	}
	var err error
	p.Old, err = read(p.Path)
	p.New = p.Old
	return h, p, err
}

// Install plans to add meshd's entries after the user's, or to bring them up
// to date where they are.
func (env Env) Install(name string) (Plan, error) {
	if !filepath.IsAbs(env.Hook) || !filepath.IsAbs(env.Store) {
		return Plan{}, fmt.Errorf("the hook %q and the store %q must be absolute paths", env.Hook, env.Store)
	}
	h, p, err := env.open(name)
	if err != nil {
		return Plan{}, err
	}
	if env.Project != "" && h.projectDir == "" {
		return Plan{}, fmt.Errorf("%s takes no hooks from a project\nhint: leave out --project, and see only_paths in docs/commands.md", name)
	}
	if p.New, err = h.format.add(env, p.Old); err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	if p.Warnings, err = env.warnings(h, p); err != nil || !p.Changed() {
		return p, err
	}
	p.Steps = slices.Clone(h.steps)
	if env.Project != "" {
		p.Steps = append(p.Steps, "keep these entries out of version control: their paths hold on this machine only")
	}
	users, err := h.format.remove(env, p.Old)
	if err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	// A backup is of the user's file, and must not be replaced by one that
	// has meshd's entries in it.
	all, _ := h.format.entries(env, p.Old)
	if _, err := os.Lstat(backupPath(p.Path)); users != nil && len(env.others(all)) == 0 && (err != nil || same(users, p.Old)) {
		p.Backup = backupPath(p.Path)
	}
	return p, nil
}

// warnings says why no pause would hold once a plan is applied.
func (env Env) warnings(h harness, p Plan) ([]string, error) {
	before, errBefore := env.inspect(h, p.Old)
	after, errAfter := env.inspect(h, p.New)
	var warnings []string
	if p.Changed() && before.Installed && len(after.Untrusted) > 0 {
		warnings = append(warnings, "this change needs Codex's trust again, and until it has that no pause holds in Codex")
	}
	for _, given := range before.Stores {
		if call := (invocation{store: given}); given != "" && !env.owns(call) {
			warnings = append(warnings, "this replaces the entries for "+string(env.storeOf(call))+", where there is no store")
		}
	}
	for _, setting := range after.Disabled {
		warnings = append(warnings, "the hook is switched off by "+setting)
	}
	for _, o := range after.Obstacles {
		warnings = append(warnings, o.Text)
	}
	return warnings, cmp.Or(errBefore, errAfter)
}

// Uninstall plans to remove meshd's entries. A file that is as Install left it
// gets its original bytes back, and goes if Install made it.
func (env Env) Uninstall(name string) (Plan, error) {
	h, p, err := env.open(name)
	if err != nil {
		return Plan{}, err
	}
	if p.New, err = h.format.remove(env, p.Old); err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	left, err := h.format.entries(env, p.New)
	if err != nil {
		return Plan{}, unusable(p.Path, err)
	}
	// The backup is for the last store that leaves.
	if p.Changed() && len(env.others(left)) == 0 {
		backup, err := read(backupPath(p.Path))
		if err != nil {
			return Plan{}, err
		}
		if original, ok := env.original(h.format, backup, p.New); ok {
			p.New = original
		}
		p.dropsBackup = true
	}
	for _, e := range env.ours(left) {
		p.Steps = append(p.Steps, fmt.Sprintf("your own %s command still runs through meshd-hook: edit it in %s before you delete that program", e.event, p.Path))
	}
	return p, nil
}

// original returns the file as it was before Install, provided that the user
// has not edited it since. Removing entries cannot tell an empty list that was
// there before from one that Install made; the backup can.
func (env Env) original(f format, backup, stripped []byte) ([]byte, bool) {
	if backup == nil {
		return nil, false
	}
	installed, err := f.add(env, backup)
	if err != nil {
		return nil, false
	}
	if undone, err := f.remove(env, installed); err != nil || !same(undone, stripped) {
		return nil, false
	}
	original, err := f.remove(env, backup)
	return original, err == nil
}

func unusable(path string, err error) error {
	return fmt.Errorf("cannot use %s: %w\nhint: meshd left the file alone; fix it and try again", path, err)
}

// same tells a missing file from an empty one.
func same(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
