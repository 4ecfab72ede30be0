package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Make makes the folder that is to hold a new store.
func (d Dir) Make() error { return os.MkdirAll(string(d), dirMode) }

// makeFolder makes a folder in a store, and never the store's own. A write would
// otherwise put one in the way of a backup, between the two moves that restore it.
func makeFolder(path string) error {
	_, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) || !isInStore(path) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, dirMode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// isInStore goes by the names of a store's folders, of which none is more than three deep.
func isInStore(folder string) bool {
	for range 3 {
		if slices.Contains([]string{"messages", "index", Sessions, "hook", "stop", History, "web", "daemon"}, filepath.Base(folder)) {
			return true
		}
		folder = filepath.Dir(folder)
	}
	return false
}
