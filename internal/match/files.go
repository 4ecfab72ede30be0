package match

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/sys"
)

// The bounds on looking at the disk for what one call writes.
const (
	// maxGlobbed is how many of its targets are looked up for the files that their stars stand for.
	maxGlobbed     = 16
	maxGlobMatches = 1000
	// maxListed is how many entries of folders are looked at, the nearest first.
	maxListed = 20_000
)

// A file is one that a call writes, under one of its paths.
type file struct {
	write
	// root is the top of its repository or else the session's project, and inside its path from there, or "" if it is outside.
	root, inside string
	// contents has the files that it takes in, once they have been listed.
	contents []file
}

// filesOf returns each file that the call writes, as it is named and with its links followed.
func (k *Checker) filesOf() (files []*file) {
	add := func(w write) {
		for _, path := range slices.Compact([]string{w.path, k.finder.Resolve(w.path)}) {
			f, folder := &file{write: w}, filepath.Dir(path)
			f.path = path
			if w.reach == selected {
				folder = path
			}
			f.root = cmp.Or(k.finder.Root(folder), k.project(path))
			f.inside, _ = sys.Within(f.root, path)
			if filepath.IsLocal(path) { // The call names no folder, so the path is all that is known.
				f.inside = path
			}
			files = append(files, f)
		}
	}
	for _, path := range k.call.Paths {
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(k.dir(), path)
		}
		if path != "" {
			add(write{path: filepath.Clean(path), by: &Part{}})
		}
	}
	globbed := 0
	for _, w := range k.walked().writes {
		add(w)
		// Each folder with a star multiplies the work.
		if !strings.ContainsAny(w.path, "*?") || strings.Count(filepath.Dir(w.path), "*") > 1 || globbed == maxGlobbed {
			continue
		}
		globbed++
		paths, _ := filepath.Glob(w.path)
		namesHidden := strings.HasPrefix(filepath.Base(w.path), ".")
		for _, w.path = range paths[:min(len(paths), maxGlobMatches)] {
			if namesHidden || !strings.HasPrefix(filepath.Base(w.path), ".") {
				add(w)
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

// A filter selects some of the files under a folder. A nil one selects all.
type filter struct {
	// names are globs of which a file's name needs one, and paths the same for its path. No part of that may match one of except.
	names, paths, except []string
	// depth, if not 0, is one more than the levels that it goes down.
	depth int
	// withContents is set if all that is in a selected folder is selected.
	withContents bool
}

func (f *filter) takesAll() bool {
	return f == nil || len(f.names)+len(f.paths)+len(f.except)+f.depth == 0
}

func likeAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		return like(glob, path) || like(glob, "./"+path)
	})
}

func nameMatches(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(path.Base(file)))
		return ok
	})
}

func (f *filter) skips(path string) bool {
	return f != nil && (likeAny(f.except, path) || nameMatches(f.except, path))
}

func (f *filter) selects(path, absolute string) bool {
	return f == nil || (f.names == nil || nameMatches(f.names, path)) && (f.paths == nil || likeAny(f.paths, path) || likeAny(f.paths, absolute))
}

// isInstalled reports whether a folder holds what a tool has put there, and none of the project's files.
func isInstalled(name string) bool {
	return name == ".git" || name == "node_modules" || name == ".venv" || name == "venv" || name == "__pycache__"
}

// contents lists the files under a folder that a write takes in. It leaves out other worktrees.
func (k *Checker) contents(top *file) []file {
	if top.contents != nil || isInstalled(filepath.Base(top.path)) {
		return top.contents
	}
	type folder struct {
		path, root string
		depth      int
		// selected is set if all that is in it is.
		selected bool
	}
	top.contents = []file{}
	only := top.only
	for queue := []folder{{path: top.path, root: top.root}}; len(queue) > 0 && k.listed < maxListed; queue = queue[1:] {
		at := queue[0]
		entries, _ := os.ReadDir(at.path)
		if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" }); i >= 0 && at.path != at.root {
			at.root = at.path
			if !entries[i].IsDir() {
				continue
			}
		}
		k.listed += len(entries)
		for _, entry := range entries {
			f := file{write: write{path: filepath.Join(at.path, entry.Name())}, root: at.root}
			typed := strings.TrimPrefix(f.path, top.base+"/")
			if isInstalled(entry.Name()) || only.skips(typed) {
				continue
			}
			taken := at.selected || only.selects(typed, f.path)
			goesDown := only == nil || only.depth == 0 || at.depth+2 < only.depth
			withContents := taken && only != nil && only.withContents && len(only.except) == 0
			if entry.IsDir() && (goesDown || withContents) {
				queue = append(queue, folder{f.path, at.root, at.depth + 1, withContents})
			} else if taken && !entry.IsDir() {
				f.inside, _ = sys.Within(f.root, f.path)
				top.contents = append(top.contents, f)
			}
		}
	}
	return top.contents
}
