// Package repo finds the git repository that holds a path, its names, and where a push
// from it would land, all from git's own files.
// It runs no program, and is light enough for the hook.
package repo

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	// maxFile is the most that is read of one of git's files.
	maxFile = 1 << 20
	// maxHops bounds a chain of links.
	maxHops = 8
	// maxIncluded bounds the files of one clone's configuration, and maxSettings what is added to it.
	maxIncluded = 32
	maxSettings = 10_000
	maxNames    = 32
	maxRefs     = 2000
)

// A Finder remembers what it has looked up. Its zero value is ready, for one goroutine.
type Finder struct {
	// Getenv gives HOME and git's own variables. If it is nil, they are this process's.
	Getenv func(string) string

	roots, resolved map[string]string
	clones          map[string]*Clone
}

// A Clone is a working tree or a bare repository, with the configuration that holds in it.
// Outside any repository it has only the user's configuration.
type Clone struct {
	// Root is its top folder, and Branch the one that is checked out. Either may be empty.
	Root, Branch string

	finder *Finder
	// git is its own folder of git's files, and common the one that it shares with other worktrees.
	git, common string
	settings    []setting
	included    int
	names, refs []string
}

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

// Root returns the top folder of the clone, worktree or bare repository that holds an absolute path, or "".
func (f *Finder) Root(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return remember(&f.roots, path, func() string {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil || isBare(path) {
			return path
		}
		if parent := filepath.Dir(path); parent != path {
			return f.Root(parent)
		}
		return ""
	})
}

func isBare(path string) bool {
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, err := os.Lstat(filepath.Join(path, name)); err != nil {
			return false
		}
	}
	return !strings.Contains(path+"/", "/.git/")
}

// Names returns the names of the repository that holds an absolute path. See [Clone.Names].
func (f *Finder) Names(path string) []string {
	if !filepath.IsAbs(path) || f.Root(f.Resolve(path)) == "" {
		return nil
	}
	return f.Clone(path).Names()
}

// Name returns the first of Names, or "", and then the others.
func (f *Finder) Name(path string) (name string, others []string) {
	switch names := f.Names(path); len(names) {
	case 0:
		return "", nil
	case 1:
		return names[0], nil
	default:
		return names[0], names[1:]
	}
}

// Clone returns the one that holds a path. It is the same value each time.
func (f *Finder) Clone(path string) *Clone {
	var root string
	if filepath.IsAbs(path) {
		root = f.Root(f.Resolve(path))
	}
	if f.clones[root] == nil {
		c := &Clone{Root: root, finder: f}
		if root != "" {
			c.locate()
		}
		c.load()
		f.keep(c)
	}
	return f.clones[root]
}

func (f *Finder) keep(c *Clone) {
	if f.clones == nil {
		f.clones = map[string]*Clone{}
	}
	f.clones[c.Root] = c
}

// locate finds git's files. In a worktree or a submodule .git is a file that names
// a folder, which may name the one that is shared.
func (c *Clone) locate() {
	c.git = filepath.Join(c.Root, ".git")
	if info, err := os.Stat(c.git); err != nil {
		c.git = c.Root
	} else if !info.IsDir() {
		c.git = from(c.Root, strings.TrimSpace(strings.TrimPrefix(read(c.git), "gitdir:")))
	}
	c.common = from(c.git, read(filepath.Join(c.git, "commondir")))
	if branch, ok := strings.CutPrefix(read(filepath.Join(c.git, "HEAD")), "ref: refs/heads/"); ok {
		c.Branch = branch
	}
}

// Assume makes the finder take a folder for a clone like the given one, which a command is about to put there.
func (f *Finder) Assume(folder string, like *Clone) *Clone {
	c := *like
	c.Root, c.names = f.Resolve(folder), nil
	f.keep(&c)
	for path := range f.roots {
		if strings.HasPrefix(path, c.Root+"/") {
			delete(f.roots, path)
		}
	}
	for _, path := range []string{folder, c.Root} {
		delete(f.roots, path)
		remember(&f.roots, path, func() string { return path })
	}
	return &c
}

// read returns "" for what is no regular file, which might never end.
func read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
}
