package session

import (
	"errors"
	"os"

	"meshd/internal/store"
)

// Introduce notes in each of two stores that the other's hook runs in the same sessions.
func Introduce(a, b store.Dir) error {
	return errors.Join(
		store.Replace(a.Path(store.Neighbours, fileName(string(b))), []byte(b)),
		store.Replace(b.Path(store.Neighbours, fileName(string(a))), []byte(a)))
}

// Neighbours returns the other stores that know a session.
func Neighbours(dir store.Dir, id string) (dirs []store.Dir) {
	files, _ := os.ReadDir(dir.Path(store.Neighbours))
	for _, f := range files {
		path, _ := store.Read(dir.Path(store.Neighbours, f.Name()))
		if r, _ := Read(store.Dir(path), id); r != nil && store.Dir(path) != dir {
			dirs = append(dirs, store.Dir(path))
		}
	}
	return dirs
}
