package index

import (
	"path/filepath"
	"strings"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// Private says which sessions are private, so that the hook need not parse the
// settings. It has the folders whose sessions are, and, each after [Outside],
// those outside of which all are.
type Private []string

// Outside marks a folder of only_paths.
const Outside = "!"

// SavePrivate writes the list of private folders.
func SavePrivate(dir store.Dir, folders Private) error {
	return keep(dir.Path(store.Private), []byte(strings.Join(folders, "\n")))
}

// ReadPrivate reads the list of private folders.
func ReadPrivate(dir store.Dir) Private {
	data, _ := store.Read(dir.Path(store.Private))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// Holds reports whether a session in path is private. A path counts as under a
// folder if it is so as it stands, or once links are followed, in any letter case that the disk ignores.
func (p Private) Holds(path string) bool {
	if len(p) == 0 {
		return false
	}
	target, _ := filepath.EvalSymlinks(path)
	limited, inside := false, false
	for _, entry := range p {
		folder, only := strings.CutPrefix(entry, Outside)
		under := isUnder(path, folder) || isUnder(target, folder)
		if under && !only {
			return true
		}
		limited, inside = limited || only, inside || under
	}
	return limited && !inside
}

func isUnder(path, folder string) bool {
	_, ok := sys.Within(folder, path)
	// The root takes in even a session whose folder is not known.
	return ok || folder == "/"
}
