package cli

import (
	"errors"
	"os"
	"strings"

	"meshd/internal/client"
	"meshd/internal/install"
	"meshd/steer"
)

// wireSystem is install or uninstall with --system.
func (a *app) wireSystem(env install.Env, chosen []install.Setup, remove, dryRun bool) (err error) {
	if !dryRun && os.Geteuid() != 0 {
		return errors.New("only root can change the managed settings\nhint: use sudo, or add --dry-run to see the files")
	}
	env.Hook = install.UsualHook
	if !remove {
		if env.Hook, err = a.sharedHook(dryRun); err != nil {
			return err
		}
	}
	done, failed := client.WireSystem(env, chosen, remove, dryRun)
	return errors.Join(failed, emit(a, done, func() {
		switch {
		case remove && len(done) == 0:
			a.say("the hook is in no harness's managed settings")
		case remove:
			a.printWiring(done, "removed from", "nothing to remove from")
		case dryRun:
			a.printFiles(done)
		default:
			a.printWiring(done, "installed in", "already installed in")
		}
	}))
}

// sharedHook returns a hook that every user can run. Files that are only printed may be for other machines, and then name the usual one.
func (a *app) sharedHook(dryRun bool) (string, error) {
	hook, err := a.program("meshd-hook")
	if err == nil {
		err = install.CheckShared(hook)
	}
	if err != nil && dryRun {
		why, _, _ := strings.Cut(err.Error(), "\n")
		a.warn(steer.Printable(why) + "; these files name " + install.UsualHook)
		return install.UsualHook, nil
	}
	return hook, err
}

// printFiles prints each file whole, under its path.
func (a *app) printFiles(files []client.Wiring) {
	for _, w := range files {
		switch {
		case w.Path != "":
			a.say("==> " + steer.Printable(w.Path) + " <==")
			a.printDiff(strings.TrimSuffix(w.Content, "\n") + "\n")
		case w.Error == "":
			a.warn(w.Harness + " is left out: " + strings.Join(append(w.Warnings, w.Steps...), "; "))
		}
	}
}
