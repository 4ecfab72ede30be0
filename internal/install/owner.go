package install

import (
	"slices"

	"meshd/internal/store"
)

// storeOf returns the store that an entry's hook reads.
func (env Env) storeOf(call Invocation) store.Dir {
	dir, _ := store.Locate(call.Store, func(name string) string {
		if name == "HOME" {
			return env.Home
		}
		return env.Getenv(name)
	})
	return dir
}

func (env Env) owns(call Invocation) bool { return SameFile(string(env.storeOf(call)), env.Store) }

// Ours picks the entries that env's store may change. An entry belongs to the store
// that it names. One whose store has gone, as after a move, falls to a store that has none at its event.
func (env Env) Ours(all []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(all), func(e Entry) bool {
		if env.isManaged() { // Those that an administrator wrote stay theirs.
			return e.From != env.From
		}
		hasOwn := slices.ContainsFunc(all, func(own Entry) bool { return own.Event == e.Event && env.owns(own.Invocation) })
		return !env.owns(e.Invocation) && (hasOwn || env.storeOf(e.Invocation).Exists())
	})
}

// others returns the other stores that have entries, and exist.
func (env Env) others(all []Entry) (stores []string) {
	if env.isManaged() {
		return nil
	}
	for _, e := range all {
		if dir := env.storeOf(e.Invocation); !env.owns(e.Invocation) && dir.Exists() && !slices.Contains(stores, string(dir)) {
			stores = append(stores, string(dir))
		}
	}
	return stores
}

// Neighbours returns the other stores whose hooks run in the same sessions of a harness.
func (env Env) Neighbours(h Setup) []string {
	here, _ := env.Inspect(h)
	env.Project = ""
	user, _ := env.Inspect(h)
	return append(here.Others, user.Others...)
}
