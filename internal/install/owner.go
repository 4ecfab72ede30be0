package install

import (
	"slices"

	"meshd/internal/store"
)

// storeOf returns the store that an entry's hook reads.
func (env Env) storeOf(call invocation) store.Dir {
	dir, _ := store.Locate(call.store, func(name string) string {
		if name == "HOME" {
			return env.Home
		}
		return env.Getenv(name)
	})
	return dir
}

func (env Env) owns(call invocation) bool { return SameFile(string(env.storeOf(call)), env.Store) }

// ours picks the entries that env's store may change. An entry belongs to the store
// that it names. One whose store has gone, as after a move, falls to a store that has none at its event.
func (env Env) ours(all []entry) []entry {
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool {
		hasOwn := slices.ContainsFunc(all, func(own entry) bool { return own.event == e.event && env.owns(own.invocation) })
		return !env.owns(e.invocation) && (hasOwn || env.storeOf(e.invocation).Exists())
	})
}

// others returns the other stores that have entries, and exist.
func (env Env) others(all []entry) (stores []string) {
	for _, e := range all {
		if dir := env.storeOf(e.invocation); !env.owns(e.invocation) && dir.Exists() && !slices.Contains(stores, string(dir)) {
			stores = append(stores, string(dir))
		}
	}
	return stores
}

// Neighbours returns the other stores whose hooks run in the same sessions of a harness.
func (env Env) Neighbours(name string) []string {
	here, _ := env.Inspect(name)
	env.Project = ""
	user, _ := env.Inspect(name)
	return append(here.Others, user.Others...)
}
