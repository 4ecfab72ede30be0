package session

import (
	"errors"
	"os"
	"slices"

	"meshd/internal/store"
)

// Introduce notes in each of two stores that the other's hook runs in the same sessions.
func Introduce(a, b store.Dir) error {
	return errors.Join(
		store.Replace(a.Path(store.Neighbours, fileName(string(b))), []byte(b)),
		store.Replace(b.Path(store.Neighbours, fileName(string(a))), []byte(a)))
}

// Stores returns the other stores that a store has been introduced to.
func Stores(dir store.Dir) (dirs []store.Dir) {
	files, _ := os.ReadDir(dir.Path(store.Neighbours))
	for _, f := range files {
		if path, _ := store.Read(dir.Path(store.Neighbours, f.Name())); len(path) > 0 && store.Dir(path) != dir {
			dirs = append(dirs, store.Dir(path))
		}
	}
	return dirs
}

// Neighbours returns those of them that know a session.
func Neighbours(dir store.Dir, id string) []store.Dir {
	return slices.DeleteFunc(Stores(dir), func(other store.Dir) bool {
		r, _ := Read(other, id)
		return r == nil
	})
}
