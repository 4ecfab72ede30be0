package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Status is what a harness's files say of meshd's hook. They cannot say
// that it fires.
type Status struct {
	Harness string
	Path    string
	// Installed is set if the file has any entry of this store's.
	Installed bool
	// Current is set if Install would change nothing, the paths of the program and the store aside.
	Current bool
	// Managed is set if the file is an administrator's, and ByHand if meshd did not write its entries.
	// Enforced is set if they run whatever flag or setting of the user's would switch hooks off.
	Managed, ByHand, Enforced bool
	// Missing are the events that have no entry, of a hook that is installed.
	Missing []string
	// Lacks are the events that a pause holds without, if to add their entries is all that Install would do.
	Lacks []string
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
	// Untrusted are the events whose entries, as they are now, the harness does not trust.
	Untrusted []string
	// Unchecked are the settings in the file whose values meshd cannot vouch
	// for, in a harness that drops the whole file over one that it rejects.
	Unchecked []string
	// FirstStep is what the user has to do before an installed hook fires, and
	// Trigger what then makes it fire.
	FirstStep, Trigger string
}

// Hindrances returns a sentence for each thing that keeps the hook from running.
func (s Status) Hindrances() (all []string) {
	for _, setting := range s.Disabled {
		all = append(all, "the hook is switched off by "+setting)
	}
	for _, o := range s.Obstacles {
		all = append(all, o.Text)
	}
	return all
}

// A Problem is something wrong, and how to mend it.
type Problem struct{ Text, Mend string }

// An Inspection is the work on one Status.
type Inspection struct {
	Status
	Env   Env
	setup Setup
	// Content is that of the file at Path, and Entries are the store's in it.
	Content []byte
	Entries []Entry
}

// Inspect reads a harness's settings.
func (env Env) Inspect(h Setup) (Status, error) {
	p, err := env.open(h)
	if err != nil {
		return Status{}, err
	}
	return env.inspect(h, p.Old)
}

// inspect is Inspect as it would be if the harness's file had this content.
func (env Env) inspect(h Setup, content []byte) (Status, error) {
	in := &Inspection{Env: env, setup: h, Content: content}
	in.Status = Status{Harness: h.Name, Path: h.Path(env), FirstStep: h.Steps[0], Trigger: "start a session"}
	if h.FiresAtPrompt {
		in.Trigger = "start a session and send a prompt"
	}
	all, err := h.Format.Entries(env, content)
	if err != nil {
		return in.Status, unusable(in.Path, err)
	}
	in.Entries, in.Others = env.Ours(all), env.others(append(all, h.plugins(env)...))
	in.Managed = env.isManaged()
	if in.Managed {
		in.Entries, in.Others = env.managedEntries(all)
		in.ByHand = len(env.Ours(all)) == 0 || h.File != h.Managed.File
	}
	in.Installed = len(in.Entries) > 0
	if !in.Installed {
		return in.Status, nil
	}
	in.Current = in.ByHand
	if !in.ByHand {
		like := env
		like.Hook, like.Store = in.Entries[0].Program, cmp.Or(in.Entries[0].Store, env.Store)
		wanted, err := h.Add(like, content)
		if err != nil {
			return in.Status, unusable(in.Path, err)
		}
		in.Current = same(wanted, content)
		entries, _ := h.Format.Entries(env, wanted) // Add has parsed it.
		if added := onlyAdded(in.Entries, env.Ours(entries)); !h.RequiresAny(added) {
			in.Lacks = added
		}
	}
	in.Missing = slices.DeleteFunc(h.Format.Required(), func(event string) bool {
		return slices.ContainsFunc(in.Entries, func(e Entry) bool { return e.Event == event && !e.Narrowed })
	})
	for _, e := range in.Entries {
		in.Programs, in.Stores = append(in.Programs, e.Program), append(in.Stores, e.Store)
	}
	slices.Sort(in.Programs)
	slices.Sort(in.Stores)
	in.Programs, in.Stores = slices.Compact(in.Programs), slices.Compact(in.Stores)
	if in.Managed {
		in.checkReadable()
	}
	h.Examine(in)
	return in.Status, nil
}

// onlyAdded returns the events that have gained an entry, if nothing else has changed.
func onlyAdded(before, after []Entry) (events []string) {
	for _, e := range after {
		if !slices.ContainsFunc(before, e.sameAs) {
			events = append(events, e.Event)
		}
	}
	if len(before)+len(events) != len(after) {
		return nil
	}
	return events
}

// Ignored notes why the harness drops the file that holds the hook.
func (in *Inspection) Ignored(why string) {
	in.Obstacles = append(in.Obstacles, Problem{in.Harness + " does not load " + in.Path + ", and so runs no hook: " + why, "correct that file"})
}

// SwitchedOff notes a setting that switches the hook off, and where it is set.
func (in *Inspection) SwitchedOff(setting, where string) {
	in.Disabled = append(in.Disabled, setting+" in "+where)
}

// UserFile returns the path of a file in the harness's config folder.
func (in *Inspection) UserFile(name string) string {
	return filepath.Join(in.setup.ConfigDir(in.Env), name)
}

// SystemFiles returns an administrator's files that match the patterns, in order.
func (env Env) SystemFiles(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		if env.Root != "" {
			fixed, _, _ := strings.Cut(pattern, "[") // the file, or the folder of a pattern
			env.dependOn(filepath.Join(env.Root, fixed))
			found, _ := filepath.Glob(filepath.Join(env.Root, pattern))
			paths = append(paths, found...)
		}
	}
	return paths
}

// SystemFile is SystemFiles for one that a variable can move.
func (env Env) SystemFile(variable string, patterns ...string) []string {
	if path := env.Getenv(variable); path != "" {
		return []string{path}
	}
	return env.SystemFiles(patterns...)
}

// Folder returns the folder in which a session would run, or "" if none is given.
func (in *Inspection) Folder() string { return cmp.Or(in.Env.Folder, in.Env.Project) }

// ProjectFolders returns the folders from the root of the repository down to
// the session's, or that one alone outside a repository.
func (in *Inspection) ProjectFolders() []string {
	if in.Folder() == "" {
		return nil
	}
	var folders []string
	for dir := in.Folder(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = slices.Insert(folders, 0, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return folders
		}
	}
	return []string{in.Folder()}
}

// ProjectFiles returns the paths of these files in each of the project's folders.
func (in *Inspection) ProjectFiles(names ...string) (paths []string) {
	for _, dir := range in.ProjectFolders() {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// Within reports whether a path is a folder or lies under it, once links are followed.
func Within(path, folder string) bool {
	rel, err := filepath.Rel(Resolved(folder), Resolved(path))
	return err == nil && filepath.IsLocal(rel)
}

// Resolved returns a path with its links followed, if it exists.
func Resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
