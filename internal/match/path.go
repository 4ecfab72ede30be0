package match

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// A pathPattern reads as a line of .gitignore does. It may also be absolute, and have braces.
type pathPattern struct {
	glob string
	// anchored is set if it is from the root, and folders if it matches only those.
	anchored, folders bool
}

func parsePathPattern(given string) pathPattern {
	given = strings.TrimSpace(given)
	name := strings.TrimRight(given, "/")
	p := pathPattern{glob: filepath.Clean(given), anchored: strings.Contains(name, "/") || name == "." || name == "", folders: name != given}
	if strings.Contains(given, "[") {
		segments := strings.Split(p.glob, "/")
		for i, segment := range segments {
			if isRouteParameter(segment) {
				segments[i] = strings.NewReplacer("[", `\[`, "]", `\]`).Replace(segment)
			}
		}
		p.glob = strings.Join(segments, "/")
	}
	return p
}

// isRouteParameter reports whether a segment is one such as [id], [...slug] or [id].tsx, and no class of characters.
func isRouteParameter(segment string) bool {
	end := strings.LastIndexByte(segment, ']')
	if !strings.HasPrefix(segment, "[") || end < 0 || end+1 < len(segment) && segment[end+1] != '.' {
		return false
	}
	name := strings.Trim(segment[:end], "[].")
	isRange := len(name) >= 3 && name[1] == '-'
	return len(name) > 1 && !isRange && unicode.IsLetter(rune(name[0]))
}

// covers reports whether the pattern matches a path, or a folder above it.
func (p pathPattern) covers(pattern, path string, f file) bool {
	if !p.anchored {
		pattern = "**/" + pattern
	}
	if pattern == "." || glob(pattern+"/*/**", path) || (f.reach != itself || !p.folders) && glob(pattern, path) {
		return true
	}
	// Removing a folder removes what the pattern names in it.
	fixed, rest := doublestar.SplitPattern(pattern + "/*")
	whole := f.reach != itself && f.only.takesAll() && strings.Trim(rest, "*/") == ""
	return whole && p.anchored && (path == "." || strings.HasPrefix(fixed+"/", path+"/"))
}

// writesUnder reports whether a write, or any file that it takes in, falls under a pattern and is in a repository.
func (k *Checker) writesUnder(p pathPattern, f *file, repo string) bool {
	if k.under(p, *f) && k.isIn(f.path, repo) {
		return true
	}
	if f.reach == itself || k.isBeside(p, f) {
		return false
	}
	return slices.ContainsFunc(k.contents(f), func(inner file) bool { return k.under(p, inner) && k.isIn(inner.path, repo) })
}

// isBeside reports whether a folder of a repository is neither above nor under what a pattern names, so that it need not be listed.
func (k *Checker) isBeside(p pathPattern, f *file) bool {
	fixed, _ := doublestar.SplitPattern(strings.ToLower(p.glob) + "/*")
	folder := strings.ToLower(f.inside)
	if !p.anchored || filepath.IsAbs(p.glob) || fixed == "." || folder == "." || folder == "" || k.finder.Root(f.root) != f.root {
		return false
	}
	return !strings.HasPrefix(fixed+"/", folder+"/") && !strings.HasPrefix(folder+"/", fixed+"/")
}

// under reports whether a file falls under a pattern.
func (k *Checker) under(p pathPattern, f file) bool {
	if filepath.IsAbs(p.glob) {
		fixed, rest := doublestar.SplitPattern(p.glob)
		if k.disk.covers(p, p.glob, f.path, f) || k.disk.covers(p, filepath.Join(k.finder.Resolve(fixed), rest), f.path, f) {
			return true
		}
	}
	if f.inside == "" {
		return false
	}
	fromRoot := strings.TrimPrefix(p.glob, "/")
	if k.disk.covers(p, fromRoot, f.inside, f) {
		return true
	}
	// The pattern may itself name a link.
	first, rest, _ := strings.Cut(fromRoot, "/")
	p.anchored = true
	for name, target := range k.linksIn(f.root) {
		named := name == first || strings.EqualFold(name, first) && k.disk.ignoresCase(f.root)
		if named && k.disk.covers(p, filepath.Join(target, rest), f.inside, f) {
			return true
		}
	}
	return false
}

// linksIn returns where each link at the top of a repository leads, from there.
func (k *Checker) linksIn(root string) map[string]string {
	if k.links[root] == nil {
		k.links[root] = map[string]string{}
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				k.links[root][entry.Name()] = relative(k.finder.Resolve(root), k.finder.Resolve(filepath.Join(root, entry.Name())))
			}
		}
	}
	return k.links[root]
}
