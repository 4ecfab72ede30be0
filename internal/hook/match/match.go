// Package match decides whether a tool call falls under a standing veto.
//
// It reads the call and nothing else: no file, variable or alias. So it sees
// the commands that the shell text spells out, but not those inside a script
// that the text runs.
package match

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"meshd/steer"
)

// Patterns are what a standing veto blocks. Any one of them is enough.
type Patterns struct {
	// Commands are matched against each simple command, from the program's
	// name on. Only * is special, and it matches any text.
	Commands []string
	// Paths are globs, with **, relative to the project or absolute.
	Paths []string
	// Tools are globs for the harness's name for the tool, in any case.
	Tools []string
}

// A Call is a tool call that is about to run.
type Call struct {
	Tool, Command string
	Paths         []string // the files that it writes, absolute or relative to Cwd
	Project, Cwd  string   // absolute; each stands in for the other if that is empty
}

// A Checker holds one call against any number of standing vetoes. It parses the
// call's shell text once, and only if a pattern needs it.
type Checker struct {
	sieve
	commands func() []command
}

// NewChecker returns the checker for a call.
func NewChecker(c Call) *Checker {
	return &Checker{newSieve(c), sync.OnceValue(func() []command { return commandsIn(c.Command) })}
}

// Blocks reports whether the call falls under a standing veto.
func (k *Checker) Blocks(veto *steer.Order) bool {
	_, ok := k.match(Of(veto))
	return ok
}

// Of returns an order's patterns.
func Of(o *steer.Order) Patterns {
	return Patterns{Commands: o.Commands, Paths: o.Paths, Tools: o.Tools}
}

// Check refuses a pattern that is malformed or could never match.
func (p Patterns) Check() error {
	return cmp.Or(
		checkEach("command", p.Commands, func(s string) error { _, err := parseCommandPattern(s); return err }),
		checkEach("path", p.Paths, checkPath),
		checkEach("tool", p.Tools, checkGlob),
	)
}

func checkEach(kind string, patterns []string, check func(string) error) error {
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return fmt.Errorf("bad %s pattern %q: it is empty", kind, pattern)
		}
		if err := check(strings.TrimSpace(pattern)); err != nil {
			return fmt.Errorf("bad %s pattern %q: %w", kind, pattern, err)
		}
	}
	return nil
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return errors.New("a bracket, brace or backslash is left open")
	}
	if alternatives(pattern) == nil {
		return fmt.Errorf("its braces spell out more than %d patterns", maxAlternatives)
	}
	return nil
}

// Match returns a pattern that the call falls under, as it was given. A
// pattern that Check would refuse does not keep the others from matching.
func (p Patterns) Match(c Call) (pattern string, ok bool) { return NewChecker(c).match(p) }

func (k *Checker) match(p Patterns) (pattern string, ok bool) {
	c := k.call
	for _, pattern := range p.Tools {
		if c.Tool != "" && glob(strings.ToLower(strings.TrimSpace(pattern)), strings.ToLower(c.Tool)) {
			return pattern, true
		}
	}
	for _, pattern := range p.Paths {
		if writes(c, pattern) {
			return pattern, true
		}
	}
	for _, given := range p.Commands {
		if parsed, err := parseCommandPattern(given); c.Command != "" && err == nil && slices.ContainsFunc(k.commands(), parsed.matchesCommand) {
			return given, true
		}
	}
	return "", false
}
