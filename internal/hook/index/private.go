package index

import (
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/store"
)

// Private is the folders whose sessions are private, so that the hook need not
// parse the settings.
type Private []string

// SavePrivate writes the list of private folders.
func SavePrivate(dir store.Dir, folders Private) error {
	return keep(dir.Path(store.Private), []byte(strings.Join(folders, "\n")))
}

// ReadPrivate reads the list of private folders.
func ReadPrivate(dir store.Dir) Private {
	data, _ := store.Read(dir.Path(store.Private))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// Holds reports whether path is one of the folders or under one, as it stands or once links are followed.
func (p Private) Holds(path string) bool {
	if len(p) == 0 || p.lists(path) {
		return len(p) > 0
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && p.lists(target)
}

func (p Private) lists(path string) bool {
	return slices.ContainsFunc(p, func(folder string) bool {
		return strings.HasPrefix(filepath.Clean(path)+"/", strings.TrimSuffix(folder, "/")+"/")
	})
}
