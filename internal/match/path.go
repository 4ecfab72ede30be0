package match

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"meshd/internal/sys"

	"github.com/bmatcuk/doublestar/v4"
)

// A file is one that a call writes, under one of its paths.
type file struct {
	write
	// root is the top of its repository or else the session's project, and inside its path from there, or "" if it is outside.
	root, inside string
}

// maxGlobbed is how many of a call's targets are looked up for the files that their stars stand for.
const maxGlobbed = 16

// filesOf returns each file that the call writes, as it is named and with its links followed.
func (k *Checker) filesOf() (files []file) {
	seen := map[write]bool{}
	add := func(w write) {
		for _, path := range []string{w.path, k.finder.Resolve(w.path)} {
			f := file{write: write{path, w.tree}, root: cmp.Or(k.finder.Root(filepath.Dir(path)), k.project(path))}
			if seen[f.write] {
				continue
			}
			f.inside, _ = sys.Within(f.root, path)
			if filepath.IsLocal(path) { // The call names no folder, so the path is all that is known.
				f.inside = path
			}
			seen[f.write], files = true, append(files, f)
		}
	}
	for _, path := range k.call.Paths {
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(k.dir(), path)
		}
		if path != "" {
			add(write{path: filepath.Clean(path)})
		}
	}
	globbed := 0
	for _, w := range k.walked().writes {
		add(w)
		if strings.ContainsAny(filepath.Base(w.path), "*?") && !strings.ContainsAny(filepath.Dir(w.path), "*?") && globbed < maxGlobbed {
			globbed++
			paths, _ := filepath.Glob(w.path)
			for _, path := range paths[:min(len(paths), 1000)] {
				add(write{path, w.tree})
			}
		}
	}
	return files
}

// relative returns the way from a folder to a path, which may lead out of it.
func relative(folder, path string) string {
	way, inside := sys.Within(folder, path)
	if !inside {
		way, _ = filepath.Rel(folder, path)
	}
	return way
}

// project returns the session's folder, in the form that a path begins with if there is one.
func (k *Checker) project(path string) string {
	project := cmp.Or(k.call.Project, k.call.Cwd)
	if _, inside := sys.Within(project, path); inside || project == "" {
		return project
	}
	return k.finder.Resolve(project)
}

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
func (p pathPattern) covers(pattern, path string, tree bool) bool {
	if !p.anchored {
		pattern = "**/" + pattern
	}
	if pattern == "." || glob(pattern+"/*/**", path) || (tree || !p.folders) && glob(pattern, path) {
		return true
	}
	// Removing a folder removes what the pattern names in it.
	fixed, _ := doublestar.SplitPattern(pattern + "/*")
	return tree && p.anchored && (path == "." || strings.HasPrefix(fixed+"/", path+"/"))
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
