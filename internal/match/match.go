// Package match decides whether a tool call falls under some patterns, and in which repositories it acts.
//
// A pattern and a call go through one reader into one form, by what package programs
// knows of each program. Of the disk it reads git's files, the scripts that the call
// runs and the folders that it removes, all within bounds. It runs nothing.
package match

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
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
	// Getenv gives the other variables by which git and gh are set up. It may be nil.
	Getenv func(string) string
}

func (c Call) getenv(name string) string {
	switch {
	case name == "HOME":
		return c.Home
	case c.Getenv == nil:
		return ""
	}
	return c.Getenv(name)
}

// A Part is a piece of a call that a pattern matches: a simple command, a redirection, an edit or the tool itself.
type Part struct {
	// Pattern is the one that it matches, as that was given.
	Pattern string
	// Words are the command's, without their quotes. An edit and a tool have none.
	Words []string
	// Source is the script or the alias that has the command, and Line its line there.
	// They are empty if the call itself has it.
	Source string
	Line   int
}

// Origin returns a sentence that names the line which matched, or "" if the call itself has it.
func (p Part) Origin() string {
	if p.Source == "" {
		return ""
	}
	place := p.Source
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	return fmt.Sprintf("It would run `%.200s`, from %.200s.", strings.Join(p.Words, " "), place)
}

// A Checker holds one call against any number of standing vetoes. It parses the
// call's shell text once, and only if a pattern needs it.
type Checker struct {
	call   Call
	finder repo.Finder
	disk   disk
	walked func() *walker
	files  func() []*file
	links  map[string]map[string]string
	// listed counts the entries of folders that have been looked at.
	listed int
}

// NewChecker returns the checker for a call.
func NewChecker(c Call) *Checker {
	k := &Checker{call: c, disk: newDisk(c.SearchPath), links: map[string]map[string]string{}}
	k.finder.Getenv = c.getenv
	k.files = sync.OnceValue(k.filesOf)
	k.walked = sync.OnceValue(func() *walker {
		w := &walker{
			start: k.dir(), getenv: c.getenv, finder: &k.finder, disk: &k.disk,
			found: map[string][]write{}, texts: map[string]string{}, functions: map[string]function{},
		}
		if c.Command != "" {
			w.script(c.Command, scope{dir: k.dir()})
			w.readFurther()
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
	_, ok := k.First(veto)
	return ok
}

// First returns the first part of the call that falls under a standing veto.
func (k *Checker) First(veto *steer.Order) (part Part, ok bool) {
	for part := range k.Parts(Of(veto), veto.To.Repo) {
		return part, true
	}
	return Part{}, false
}

// Match returns a pattern that the call falls under, as it was given.
func (p Patterns) Match(c Call) (pattern string, ok bool) {
	for part := range NewChecker(c).Parts(p, "") {
		return part.Pattern, true
	}
	return "", false
}

// Parts returns each part of the call that a pattern matches, once for each such pattern. If repo is not
// empty, the part must act in it. A pattern that Check would refuse does not keep the others from matching.
func (k *Checker) Parts(p Patterns, repo string) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		found := func(part Part, pattern string) bool {
			part.Pattern = pattern
			return yield(part)
		}
		for _, pattern := range p.Tools {
			if k.isTool(strings.ToLower(strings.TrimSpace(pattern))) && (repo == "" || k.ActsIn(repo)) && !found(Part{}, pattern) {
				return
			}
		}
		for _, pattern := range p.Paths {
			if strings.TrimSpace(pattern) == "" || len(k.files()) == 0 {
				continue
			}
			parsed := parsePathPattern(pattern)
			var last *Part
			for _, f := range k.files() {
				if f.by != last && k.writesUnder(parsed, f, repo) {
					if last = f.by; !found(*f.by, pattern) {
						return
					}
				}
			}
		}
		for i := 0; k.call.Command != "" && i < len(p.Commands); i++ {
			parsed, _ := parseCommandPattern(p.Commands[i])
			for _, c := range k.walked().commands {
				if k.runsAny(parsed, c) && (repo == "" || k.commandActsIn(c, repo)) && !found(c.Part, p.Commands[i]) {
					return
				}
			}
		}
	}
}

func (k *Checker) runsAny(p commandPattern, c *command) bool {
	for i := range p {
		if k.runs(&p[i], c) {
			return true
		}
	}
	return false
}

func (k *Checker) isTool(pattern string) bool {
	c := k.call
	return pattern == shellTools && c.Command != "" || pattern == editTools && len(c.Paths) > 0 || c.Tool != "" && glob(pattern, strings.ToLower(c.Tool))
}

func among(names []string, repo string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return steer.SameRepo(name, repo) })
}

// isIn reports whether a path is in a repository, under any of its names. Every path is in the one called "".
func (k *Checker) isIn(path, repo string) bool {
	return repo == "" || among(k.finder.Names(path), repo)
}

func (k *Checker) commandActsIn(c *command, repo string) bool {
	return among(c.urls, repo) || among(c.repos, repo) || c.repos == nil && k.isIn(c.dir, repo) ||
		slices.ContainsFunc(c.writes, func(f write) bool { return k.isIn(f.path, repo) })
}

// ActsIn reports whether any part of the call acts in a repository. One that names no place acts where it runs.
func (k *Checker) ActsIn(repo string) bool {
	commands := k.walked().commands
	switch {
	case strings.Contains(k.call.Repo, "/") && !filepath.IsAbs(k.call.Repo):
		return steer.SameRepo(cleanRepo(k.call.Repo), repo)
	case len(commands)+len(k.files()) == 0:
		return k.isIn(k.dir(), repo)
	}
	return slices.ContainsFunc(k.files(), func(f *file) bool { return k.isIn(f.path, repo) }) ||
		slices.ContainsFunc(commands, func(c *command) bool { return c.name != "cd" && k.commandActsIn(c, repo) })
}
