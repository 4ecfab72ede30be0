// Package repo finds the git repository that holds a path, from git's own files.
// It runs no program, and is light enough for the hook.
package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"meshd/steer"
)

const (
	// maxFile is the most that is read of one of git's files.
	maxFile = 1 << 20
	// maxHops bounds a chain of clones of clones, or of links.
	maxHops = 8
)

// A Finder remembers what it has looked up. Its zero value is ready, for one goroutine.
type Finder struct{ roots, names, resolved map[string]string }

func remember(memo *map[string]string, key string, find func() string) string {
	value, known := (*memo)[key]
	if !known {
		if value = find(); *memo == nil {
			*memo = map[string]string{}
		}
		(*memo)[key] = value
	}
	return value
}

// Resolve follows the links in an absolute path, of which the end need not exist.
func (f *Finder) Resolve(path string) string { return f.resolve(filepath.Clean(path), 0) }

func (f *Finder) resolve(path string, hops int) string {
	parent := filepath.Dir(path)
	if parent == path || hops > maxHops {
		return path
	}
	return remember(&f.resolved, path, func() string {
		parent = f.resolve(parent, hops)
		direct := filepath.Join(parent, filepath.Base(path))
		if target, err := os.Readlink(direct); err == nil {
			return f.resolve(from(parent, target), hops+1)
		}
		return direct
	})
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Root returns the top folder of the clone or worktree that holds an absolute path, or "".
func (f *Finder) Root(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return remember(&f.roots, path, func() string {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		if parent := filepath.Dir(path); parent != path {
			return f.Root(parent)
		}
		return ""
	})
}

// Name returns the name of the repository that holds an absolute path, or "". It
// is that of its origin, and if that gives none, of its main folder.
func (f *Finder) Name(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	root := f.Root(f.Resolve(path))
	if root == "" {
		return ""
	}
	return remember(&f.names, root, func() string { return nameOf(root, 0) })
}

func nameOf(root string, hops int) string {
	// In a worktree or a submodule .git is a file that names a folder, which may name the one that is shared.
	git := filepath.Join(root, ".git")
	if dir, ok := strings.CutPrefix(read(git), "gitdir:"); ok {
		git = from(root, strings.TrimSpace(dir))
	}
	if common := read(filepath.Join(git, "commondir")); common != "" {
		git = from(git, common)
	}
	main := git
	if strings.HasPrefix(filepath.Base(git), ".") {
		main = filepath.Dir(git)
	}
	url := originIn(read(filepath.Join(git, "config")))
	return cmp.Or(originName(url, main, hops), clean(strings.ReplaceAll(filepath.Base(main), ":", "-")))
}

// originName returns the name that the origin of the repository in main gives it, or "".
func originName(url, main string, hops int) string {
	path, isFile := strings.CutPrefix(url, "file://")
	before, _, hasColon := strings.Cut(url, ":")
	if url == "" || hasColon && !isFile && !strings.Contains(before, "/") {
		return clean(url)
	}
	// The origin is on this disk: another clone, or a bare repository.
	path = strings.TrimSuffix(from(main, path), "/.git")
	if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil && hops < maxHops {
		return nameOf(path, hops+1)
	}
	if name := clean(originIn(read(filepath.Join(path, "config")))); name != "" {
		return name
	}
	if _, err := os.Lstat(path); err != nil {
		path = clean("file:" + path) // It may be a mistyped URL, with a password in it.
	}
	segments := strings.Split(path, "/")
	lastTwo := strings.Join(segments[max(0, len(segments)-2):], "/")
	return clean(strings.ReplaceAll(lastTwo, ":", "-"))
}

func clean(text string) string {
	name, _ := steer.CleanRepo(text)
	return name
}

// read returns "" for what is no regular file, which might never end.
func read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
}

// originIn returns the first URL of the remote called origin in a config file.
func originIn(config string) string {
	inOrigin := false
	for line := range strings.Lines(config) {
		line = strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(line, "["); ok {
			header, line, _ = strings.Cut(header, "]")
			section := strings.Join(strings.Fields(header), " ")
			inOrigin = strings.EqualFold(section, `remote "origin"`) || strings.EqualFold(section, "remote.origin")
		}
		if key, value, _ := strings.Cut(line, "="); inOrigin && strings.EqualFold(strings.TrimSpace(key), "url") {
			if quoted, ok := strings.CutPrefix(strings.TrimSpace(value), `"`); ok {
				value, _, _ = strings.Cut(quoted, `"`)
			} else if comment := strings.IndexAny(value, "#;"); comment >= 0 {
				value = value[:comment]
			}
			return strings.TrimSpace(value)
		}
	}
	return ""
}
