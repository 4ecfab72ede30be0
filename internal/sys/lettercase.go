package sys

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IgnoresCase reports whether the disk finds the names in a folder in any letter
// case, as a Mac's does by default. It writes nothing: it asks for one of the
// folder's names in the other case. A folder that has no name to ask for, or does
// not exist, is judged by the one above it.
//
// It lists the folder, so call it only for names that differ by case alone.
func IgnoresCase(folder string) bool {
	names := namesIn(folder)
	for _, name := range names {
		switch other := otherCase(name); {
		case other == name:
		case exists(folder, other):
			return !slices.Contains(names, other)
		case exists(folder, name): // Otherwise it has just been removed, and proves nothing.
			return false
		}
	}
	parent := filepath.Dir(folder)
	return parent != folder && IgnoresCase(parent)
}

func exists(folder, name string) bool {
	_, err := os.Lstat(filepath.Join(folder, name))
	return err == nil
}

func namesIn(folder string) []string {
	f, err := os.Open(folder + "/") // With the slash, a named pipe fails and does not block.
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	return names
}

// otherCase changes only the ASCII letters, on which all disks agree.
func otherCase(name string) string {
	const caseBit = 'a' - 'A'
	letters := []byte(name)
	for i, c := range letters {
		if 'a' <= c|caseBit && c|caseBit <= 'z' {
			letters[i] ^= caseBit
		}
	}
	return string(letters)
}

// Within returns the way from a folder down to a path, which is "." for the folder
// itself, and reports whether there is one. Neither has to exist, and links are not
// followed. The disk is asked only if letter case is all that stands in the way.
func Within(folder, path string) (rest string, ok bool) {
	if folder == "" || path == "" {
		return "", false
	}
	folder, path = filepath.Clean(folder), filepath.Clean(path)
	// respelt has where each folder is whose name the two spell differently.
	var respelt []string
	rest = path
	for want := range strings.SplitSeq(strings.TrimSuffix(folder, "/"), "/") {
		above := path[:len(path)-len(rest)]
		var got string
		if got, rest, _ = strings.Cut(rest, "/"); !strings.EqualFold(got, want) {
			return "", false
		}
		if got != want {
			respelt = append(respelt, filepath.Clean(above))
		}
	}
	if slices.ContainsFunc(respelt, func(above string) bool { return !IgnoresCase(above) }) {
		return "", false
	}
	return filepath.Clean(rest), true
}

// SamePath reports whether two paths are the same but for any letter case that their disk ignores.
func SamePath(a, b string) bool {
	rest, _ := Within(a, b)
	return a == b || rest == "."
}
