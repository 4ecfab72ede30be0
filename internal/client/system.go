package client

import (
	"errors"
	"fmt"
	"slices"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
)

// WireSystem puts the hook into harnesses' managed settings or takes it out, or with dryRun only says how. None chosen means all.
// It returns a wiring for each file, and one with no path for a harness that is left out. To choose one that has no such settings is an error.
func WireSystem(env install.Env, chosen []install.Setup, remove, dryRun bool) (done []Wiring, failed error) {
	done = []Wiring{}
	all := len(chosen) == 0
	if all {
		chosen = setups.All()
	}
	for _, h := range chosen {
		w := Wiring{Harness: h.Name, Steps: []string{}, Warnings: []string{}}
		if why, step := leftOut(env, h); all && why != "" {
			w.Warnings, w.Steps = []string{why}, []string{step}
			if !remove {
				done = append(done, w)
			}
			continue
		}
		switch files, err := wireSystem(env, h, remove, dryRun); {
		case err != nil:
			w.Error, failed = err.Error(), errors.Join(failed, err)
			done = append(done, w)
		case all && remove:
			done = append(done, slices.DeleteFunc(files, func(w Wiring) bool { return !w.Changed })...)
		default:
			done = append(done, files...)
		}
	}
	return done, failed
}

// leftOut says why a harness gets no managed hook unless it is named, if that is so, and what to do instead.
func leftOut(env install.Env, h install.Setup) (why, step string) {
	step = "each of its users runs meshd install " + h.Name
	switch {
	case h.Managed == nil:
		why = h.Title + " has no managed settings"
	case env.WouldDisplace(h):
		why = "a managed file would take the place of any policy that " + h.Title + " gets from its maker's service"
		step = "if it gets none, run meshd install --system " + h.Name + "; or else " + step
	}
	return why, step
}

func wireSystem(env install.Env, h install.Setup, remove, dryRun bool) (files []Wiring, err error) {
	if h.Managed == nil {
		return nil, fmt.Errorf("%s has no managed settings\nhint: each of its users runs this command without --system", h.Name)
	}
	plan, err := env.PlanSystem(h, remove)
	if err == nil && !dryRun {
		err = plan.Apply()
	}
	if err != nil {
		return nil, err
	}
	for _, p := range plan.Files {
		w := Wiring{Harness: h.Name, Path: p.Path, Changed: p.Changed(), Steps: []string{}, Warnings: []string{}}
		if dryRun {
			w.Diff = p.Diff()
		} else {
			w.Backup = p.Backup
		}
		if dryRun && !remove {
			w.Content = string(p.New)
		}
		files = append(files, w)
	}
	if dryRun || remove {
		return files, nil
	}
	// What holds for all the files is said after the last.
	last := &files[len(files)-1]
	last.Steps = append(last.Steps, plan.Files[0].Steps...)
	env.Home = "" // Root's own settings say nothing of the users'.
	s, _ := env.InspectManaged(h)
	last.Warnings = append(last.Warnings, s.Hindrances()...)
	return files, nil
}
