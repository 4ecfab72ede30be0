package setups

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/install"
)

// Names returns those of [All].
func Names() (names []string) {
	for _, h := range All() {
		names = append(names, h.Name)
	}
	return names
}

// Named returns the setup of a harness. For a name that is not one of [Names], every use of it is an error.
func Named(name string) install.Setup {
	for _, h := range All() {
		if h.Name == name {
			return h
		}
	}
	return install.Setup{Program: harness.Program{Name: name}}
}

// Found returns the harnesses that the machine has, less those that cannot take hooks from env's project.
func Found(env install.Env) []install.Setup {
	return slices.DeleteFunc(All(), func(h install.Setup) bool { return !env.Has(h) || env.Project != "" && !h.TakesProject() })
}

// Choose returns the setups for names as a person typed them, each once.
func Choose(typed []string) (chosen []install.Setup, err error) {
	for _, word := range typed {
		h := Named(strings.ToLower(strings.TrimSpace(word)))
		switch {
		case harnesses.IsEditor(h.Name):
			return nil, fmt.Errorf("%s is not supported\nhint: docs/harnesses.md says what is known of it", h.Name)
		case h.Format == nil:
			return nil, fmt.Errorf("unknown harness %q\nhint: use one of %s", h.Name, strings.Join(Names(), ", "))
		case !slices.ContainsFunc(chosen, func(other install.Setup) bool { return other.Name == h.Name }):
			chosen = append(chosen, h)
		}
	}
	return chosen, nil
}

// ErrNoHarness says that a command starts no agent of a harness that meshd knows.
var ErrNoHarness = errors.New("the command is no harness that meshd knows")

// HookRun is [install.HookRun] for the harness that the command line starts, or else returns the run unchanged with [ErrNoHarness].
func HookRun(args, environ []string, store, hook, scratch string) (install.Run, error) {
	program, role := harnesses.Identify(args)
	h := Named(program.Name)
	if role == harness.Other || h.Format == nil {
		return install.Run{Args: args, Env: environ}, ErrNoHarness
	}
	return install.HookRun(h, args, environ, store, hook, scratch)
}
