// Package match decides whether a tool call falls under a standing veto, and in which repositories it acts.
//
// It reads the call, and of the disk only links, git's files and whether letter
// case matters. So it sees the commands that the shell text spells out, but not an
// alias, a variable that was set elsewhere, or what a script does.
package match

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"meshd/internal/repo"
	"meshd/steer"
)

// The tool patterns that mean the same in every harness.
const (
	shellTools = "shell"
	editTools  = "edit"
)

// Patterns are what a standing veto blocks. Any one of them is enough.
type Patterns struct {
	// Commands name a program and the words that follow. Only * is special.
	Commands []string
	// Paths read as in .gitignore, from the root of the file's repository, or are absolute.
	Paths []string
	// Tools are globs for the harness's name for the tool, in any case, or shell or edit.
	Tools []string
}

// Of returns an order's patterns.
func Of(o *steer.Order) Patterns {
	return Patterns{Commands: o.Commands, Paths: o.Paths, Tools: o.Tools}
}

// A Call is a tool call that is about to run.
type Call struct {
	Tool, Command string
	Paths         []string // the files that it writes, absolute or relative to where it runs
	Project, Cwd  string   // absolute; each stands in for the other if that is empty
	// Dir is where it runs, if not in Cwd, and Repo the repository that it names, if any.
	Dir, Repo string
	// Home is what ~ means, and SearchPath is $PATH.
	Home, SearchPath string
}

// A Checker holds one call against any number of standing vetoes. It parses the
// call's shell text once, and only if a pattern needs it.
type Checker struct {
	call   Call
	finder repo.Finder
	disk   disk
	walked func() *walker
	files  func() []file
	links  map[string]map[string]string
}

// NewChecker returns the checker for a call.
func NewChecker(c Call) *Checker {
	k := &Checker{call: c, disk: newDisk(c.SearchPath), links: map[string]map[string]string{}}
	k.files = sync.OnceValue(k.filesOf)
	k.walked = sync.OnceValue(func() *walker {
		w := &walker{home: c.Home, finder: &k.finder, disk: &k.disk}
		if c.Command != "" {
			w.script(c.Command, scope{dir: k.dir()})
		}
		return w
	})
	return k
}

func (k *Checker) dir() string {
	if filepath.IsAbs(k.call.Dir) {
		return k.call.Dir
	}
	return filepath.Join(cmp.Or(k.call.Cwd, k.call.Project), k.call.Dir)
}

// Blocks reports whether the call falls under a standing veto, in its repository if it is addressed to one.
func (k *Checker) Blocks(veto *steer.Order) bool {
	_, ok := k.match(Of(veto), veto.To.Repo)
	return ok
}

// Match returns a pattern that the call falls under, as it was given. A
// pattern that Check would refuse does not keep the others from matching.
func (p Patterns) Match(c Call) (pattern string, ok bool) { return NewChecker(c).match(p, "") }

func (k *Checker) match(p Patterns, repo string) (pattern string, ok bool) {
	for _, pattern := range p.Tools {
		if k.isTool(strings.ToLower(strings.TrimSpace(pattern))) && (repo == "" || k.ActsIn(repo)) {
			return pattern, true
		}
	}
	for _, pattern := range p.Paths {
		if strings.TrimSpace(pattern) == "" || len(k.files()) == 0 {
			continue
		}
		parsed := parsePathPattern(pattern)
		if slices.ContainsFunc(k.files(), func(f file) bool { return k.under(parsed, f) && (repo == "" || k.finder.Name(f.path) == repo) }) {
			return pattern, true
		}
	}
	for _, pattern := range p.Commands {
		if k.call.Command != "" && k.runs(pattern, repo) {
			return pattern, true
		}
	}
	return "", false
}

func (k *Checker) isTool(pattern string) bool {
	c := k.call
	return pattern == shellTools && c.Command != "" || pattern == editTools && len(c.Paths) > 0 || c.Tool != "" && glob(pattern, strings.ToLower(c.Tool))
}

func (k *Checker) runs(pattern, repo string) bool {
	parsed, err := parseCommandPattern(pattern)
	for i := 0; err == nil && i < len(k.walked().commands); i++ {
		c := &k.walked().commands[i]
		if (parsed.matchesCommand(c) || k.disk.runsInAnyCase(parsed, c)) && (repo == "" || k.commandActsIn(c, repo)) {
			return true
		}
	}
	return false
}

func (k *Checker) commandActsIn(c *command, repo string) bool {
	return slices.Contains(c.urls, repo) || slices.ContainsFunc(c.repos, func(name string) bool { return names(name, repo) }) ||
		len(c.repos) == 0 && k.finder.Name(c.dir) == repo || slices.ContainsFunc(c.writes, func(f write) bool { return k.finder.Name(f.path) == repo })
}

// names reports whether a name that a call gives, with or without its host, is a repository's.
func names(given, repo string) bool {
	name, _ := steer.CleanRepo(given)
	return strings.HasSuffix("/"+name, "/"+repo)
}

// ActsIn reports whether any part of the call acts in a repository. One that names no place acts where it runs.
func (k *Checker) ActsIn(repo string) bool {
	commands := k.walked().commands
	switch {
	case strings.Contains(k.call.Repo, "/") && !filepath.IsAbs(k.call.Repo):
		return names(k.call.Repo, repo)
	case len(commands)+len(k.files()) == 0:
		return k.finder.Name(k.dir()) == repo
	}
	return slices.ContainsFunc(k.files(), func(f file) bool { return k.finder.Name(f.path) == repo }) ||
		slices.ContainsFunc(commands, func(c command) bool { return c.name != "cd" && k.commandActsIn(&c, repo) })
}
