package client

import (
	"context"
	"errors"
	"slices"

	"meshd/internal/agents/guard"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
)

// A Wiring is what install or uninstall did to one harness's file, or would do.
type Wiring struct {
	Harness string `json:"harness"`
	Path    string `json:"path"`
	Changed bool   `json:"changed"`
	Backup  string `json:"backup,omitempty"`
	Diff    string `json:"diff,omitempty"`
	// Content is the whole file, in a dry run for the managed settings.
	Content string   `json:"content,omitempty"`
	Steps   []string `json:"steps"`
	// Warnings say why no pause holds in the harness after the change.
	Warnings []string `json:"warnings"`
	Error    string   `json:"error,omitempty"`
}

// wire goes on past a harness that fails, since each of the others is worth having.
func wire(env install.Env, chosen []install.Setup, remove, dryRun bool) (done []Wiring, failed error) {
	plan := env.Install
	if remove {
		plan = env.Uninstall
	}
	done = []Wiring{}
	for _, h := range chosen {
		p, err := plan(h)
		if err == nil && !dryRun {
			err = p.Apply()
		}
		if err == nil && !dryRun && (!remove || p.Changed()) {
			_ = guard.Note(env, h, remove) // A store that cannot be written is for doctor to name.
		}
		w := Wiring{Harness: h.Name, Path: p.Path, Steps: []string{}, Warnings: append([]string{}, p.Warnings...)}
		switch {
		case err != nil:
			w.Error, failed = err.Error(), errors.Join(failed, err)
		case dryRun:
			w.Changed, w.Diff = p.Changed(), p.Diff()
		default:
			w.Changed, w.Backup, w.Steps = p.Changed(), p.Backup, append(w.Steps, p.Steps...)
		}
		done = append(done, w)
	}
	return done, failed
}

// Install puts the hook into harnesses, or with dryRun only says what that would change.
func Install(env install.Env, chosen []install.Setup, dryRun bool) ([]Wiring, error) {
	return wire(env, chosen, false, dryRun)
}

// Uninstall takes the hook out of harnesses, and lets their suspended commands go on.
// If none is chosen it means all, and leaves out of its result those that had no hook.
func Uninstall(ctx context.Context, env install.Env, chosen []install.Setup, dryRun bool) ([]Wiring, error) {
	all := len(chosen) == 0
	if all {
		chosen = setups.All()
	}
	done, failed := wire(env, chosen, true, dryRun)
	if c, err := OpenAnyway(store.Dir(env.Store), env.Home); err == nil && !dryRun {
		var names []string
		for _, h := range chosen {
			names = append(names, h.Name)
		}
		if all {
			names = append(names, session.Fired(c.Dir())...)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return env.HasManaged(setups.Named(name)) })
		failed = errors.Join(failed, c.Release(ctx, names))
	}
	hadNoHook := func(w Wiring) bool { return !w.Changed && w.Error == "" && len(w.Steps) == 0 }
	if all {
		done = slices.DeleteFunc(done, hadNoHook)
	}
	return done, failed
}
