package store_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"meshd/internal/store"
)

func TestAWriteMakesItsFoldersButNotTheStores(t *testing.T) {
	for name, write := range map[string]func(path string) error{
		"touch":   store.Touch,
		"replace": func(path string) error { return store.Replace(path, nil) },
		"lock": func(path string) error {
			unlock, _, err := store.TryLock(path)
			unlock()
			return err
		},
	} {
		for _, file := range []string{store.WriterLock, store.StopLock, store.Calls + "/session/call"} {
			dir := store.Dir(t.TempDir() + "/moved")
			err := write(dir.Path(file))
			if _, there := os.Stat(string(dir)); !errors.Is(err, fs.ErrNotExist) || there == nil {
				t.Errorf("%s of %s made the store's folder, with the error %v", name, file, err)
			}
			if err := errors.Join(dir.Make(), write(dir.Path(file))); err != nil {
				t.Errorf("%s of %s: %v", name, file, err)
			}
		}
	}
}
