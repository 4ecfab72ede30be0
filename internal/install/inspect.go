package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// A Status is what a harness's files say of meshd's hook. They cannot say
// that it fires.
type Status struct {
	Harness string
	Path    string
	// Installed is set if the file has any entry of this store's.
	Installed bool
	// Current is set if Install would change nothing, and Former if the entries
	// are as an earlier release wrote them, and so still work.
	Current, Former bool
	// Missing are the events that have no entry, of a hook that is installed.
	Missing []string
	// Programs and Stores are the distinct ones that the entries point at. An
	// entry without --store has the store "".
	Programs, Stores []string
	// Others are the other stores that have entries in the same place.
	Others []string
	// Disabled names each setting, with its file, that switches the hook off.
	Disabled []string
	// Obstacles are whatever else keeps the harness from running the hook, and
	// Doubts what may, for all that the files can tell.
	Obstacles, Doubts []Problem
	// Untrusted are the events whose entries, as they are now, Codex does not trust.
	Untrusted []string
	// Unchecked are the settings in the file whose values meshd cannot vouch
	// for, in a harness that drops the whole file over one that it rejects.
	Unchecked []string
	// FirstStep is what the user has to do before an installed hook fires, and
	// Trigger what then makes it fire.
	FirstStep, Trigger string
}

// A Problem is something wrong, and how to mend it.
type Problem struct{ Text, Mend string }

// An inspection is the work on one Status.
type inspection struct {
	Status
	env     Env
	harness harness
	content []byte
	entries []entry
}

// Inspect reads a harness's settings.
func (env Env) Inspect(name string) (Status, error) {
	h, p, err := env.open(name)
	if err != nil {
		return Status{}, err
	}
	return env.inspect(h, p.Old)
}

// inspect is Inspect as it would be if the harness's file had this content.
func (env Env) inspect(h harness, content []byte) (Status, error) {
	in := &inspection{env: env, harness: h, content: content}
	in.Status = Status{Harness: h.name, Path: h.path(env), FirstStep: h.steps[0], Trigger: "start a session"}
	if h.firesAtPrompt {
		in.Trigger = "start a session and send a prompt"
	}
	all, err := h.format.entries(env, content)
	if err != nil {
		return in.Status, unusable(in.Path, err)
	}
	in.entries, in.Others = env.ours(all), env.others(append(all, h.plugins(env)...))
	if in.Installed = len(in.entries) > 0; !in.Installed {
		return in.Status, nil
	}
	wanted, err := h.format.add(env, content)
	if err != nil {
		return in.Status, unusable(in.Path, err)
	}
	in.Current = same(wanted, content)
	in.Former = !in.Current && h.format.isFormer(env, content)
	in.Missing = slices.DeleteFunc(h.format.required(), func(event string) bool {
		return slices.ContainsFunc(in.entries, func(e entry) bool { return e.event == event && !e.narrowed })
	})
	for _, e := range in.entries {
		in.Programs, in.Stores = append(in.Programs, e.program), append(in.Stores, e.store)
	}
	slices.Sort(in.Programs)
	slices.Sort(in.Stores)
	in.Programs, in.Stores = slices.Compact(in.Programs), slices.Compact(in.Stores)
	h.examine(in)
	return in.Status, nil
}

// ignored notes why the harness drops the file that holds the hook.
func (in *inspection) ignored(why string) {
	in.Obstacles = append(in.Obstacles, Problem{in.Harness + " does not load " + in.Path + ", and so runs no hook: " + why, "correct that file"})
}

// switchedOff notes a setting that switches the hook off, and where it is set.
func (in *inspection) switchedOff(setting, where string) {
	in.Disabled = append(in.Disabled, setting+" in "+where)
}

// userFile returns the path of a file in the harness's config folder.
func (in *inspection) userFile(name string) string {
	return filepath.Join(in.harness.configDir(in.env), name)
}

// systemFiles returns an administrator's files that match the patterns, in order.
func (env Env) systemFiles(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		if env.Root != "" {
			found, _ := filepath.Glob(filepath.Join(env.Root, pattern))
			paths = append(paths, found...)
		}
	}
	return paths
}

// systemFile is systemFiles for one that a variable can move.
func (env Env) systemFile(variable string, patterns ...string) []string {
	if path := env.Getenv(variable); path != "" {
		return []string{path}
	}
	return env.systemFiles(patterns...)
}

// folder returns the folder in which a session would run, or "" if none is given.
func (in *inspection) folder() string { return cmp.Or(in.env.Folder, in.env.Project) }

// projectFolders returns the folders from the root of the repository down to
// the session's, or that one alone outside a repository.
func (in *inspection) projectFolders() []string {
	if in.folder() == "" {
		return nil
	}
	var folders []string
	for dir := in.folder(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = slices.Insert(folders, 0, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return folders
		}
	}
	return []string{in.folder()}
}

// projectFiles returns the paths of these files in each of the project's folders.
func (in *inspection) projectFiles(names ...string) (paths []string) {
	for _, dir := range in.projectFolders() {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// within reports whether a path is a folder or lies under it, once links are followed.
func within(path, folder string) bool {
	rel, err := filepath.Rel(resolved(folder), resolved(path))
	return err == nil && filepath.IsLocal(rel)
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
