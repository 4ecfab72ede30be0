package match

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

func checkPath(pattern string) error {
	if strings.HasPrefix(pattern, "~/") {
		return errors.New("~ is not expanded\nhint: give a path relative to the project, or an absolute one")
	}
	return checkGlob(pattern)
}

// writes reports whether the call writes a file that the pattern covers.
func writes(c Call, pattern string) bool {
	pattern = strings.TrimSpace(pattern)
	if pattern == "" {
		return false
	}
	// Whoever names a folder means what is in it.
	if strings.HasSuffix(pattern, "/") || !strings.ContainsAny(pattern, "*?[{") {
		pattern += "/**"
	}
	pattern = filepath.Clean(pattern)
	return slices.ContainsFunc(c.Paths, func(path string) bool {
		if path == "" {
			return false
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(cmp.Or(c.Cwd, c.Project), path)
		}
		if rel, err := filepath.Rel(cmp.Or(c.Project, c.Cwd), path); err == nil && !filepath.IsAbs(pattern) {
			path = rel
		}
		return glob(pattern, filepath.Clean(path))
	})
}
