package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/store"
	"meshd/steer"
)

// wirer completes install or uninstall.
func (a *app) wirer(cmd *cobra.Command, run func(context.Context, install.Env, []install.Setup, bool) error) *cobra.Command {
	project := cmd.Flags().String("project", "", "edit the settings of the project in this `folder`, and not the user's")
	dryRun := cmd.Flags().Bool("dry-run", false, "print the change as a diff, and write nothing")
	system := cmd.Flags().Bool("system", false, "as root, edit the managed settings, which hold for every user; with --dry-run, install prints those files whole")
	cmd.MarkFlagsMutuallyExclusive("system", "project")
	cmd.Args = arity(0, math.MaxInt)
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		chosen, err := setups.Choose(args)
		if err != nil {
			return usageError{err}
		}
		env, err := a.installEnv(*project)
		if err != nil {
			return err
		}
		if *system && cmd.Flags().Changed("store") {
			return usagef("%s takes no --store: the hook then finds each user's own", "--system")
		} else if *system {
			return a.wireSystem(env, chosen, cmd.Name() == "uninstall", *dryRun)
		}
		return run(ctx, env, chosen, *dryRun)
	})
	return cmd
}

func (a *app) install() *cobra.Command {
	return a.wirer(&cobra.Command{
		Use:   "install [HARNESS]...",
		Short: "Wire the hook into the harnesses",
		Long: `Add meshd-hook to the settings of each harness named, or else of each one found.
Your own entries stay as they are, and the file is backed up first.

HARNESS is one of: ` + strings.Join(setups.Names(), ", "),
		Example: "  meshd install\n  meshd install codex --dry-run\n  meshd install claude --project .\n  sudo meshd install --system",
	}, func(ctx context.Context, env install.Env, chosen []install.Setup, dryRun bool) (err error) {
		if len(chosen) == 0 {
			chosen = setups.Found(env)
			if len(chosen) == 0 {
				return fmt.Errorf("found no harness on this machine\nhint: name one of %s", strings.Join(setups.Names(), ", "))
			}
		}
		if env.Hook, err = a.program("meshd-hook"); err != nil {
			return err
		}
		if !dryRun {
			if err := a.ensureStore(ctx, store.Dir(env.Store)); err != nil {
				return err
			}
		}
		done, failed := client.Install(env, chosen, dryRun)
		return errors.Join(failed, emit(a, done, func() { a.printWiring(done, "installed in", "already installed in") }))
	})
}

func (a *app) uninstall() *cobra.Command {
	return a.forPeople(a.wirer(&cobra.Command{
		Use:     "uninstall [HARNESS]...",
		Short:   "Take the hook out of the harnesses",
		Long:    "Remove meshd's entries from the settings of each harness named, or else of all. The store and the service stay, and suspended commands go on.",
		Example: "  meshd uninstall\n  meshd uninstall claude --project . --dry-run",
	}, func(ctx context.Context, env install.Env, chosen []install.Setup, dryRun bool) error {
		done, failed := client.Uninstall(ctx, env, chosen, dryRun)
		return errors.Join(failed, emit(a, done, func() {
			if a.printWiring(done, "removed from", "nothing to remove from"); len(done) == 0 {
				a.say("the hook is not installed in any harness")
			}
		}))
	}))
}

func (a *app) installEnv(project string) (install.Env, error) {
	dir, err := a.dir()
	if err != nil {
		return install.Env{}, err
	}
	if project != "" {
		if info, err := os.Stat(project); err != nil || !info.IsDir() {
			return install.Env{}, usagef("--project is %q, which is not a folder", project)
		}
		project, err = filepath.Abs(project)
	}
	return install.Env{Getenv: a.Getenv, Home: a.Getenv("HOME"), Project: project, Store: string(dir), Root: "/"}, err
}

// program finds one of meshd's programs, by a path that will last.
func (a *app) program(name string) (string, error) {
	self, _ := os.Executable() // $PATH may have it all the same
	return install.FindProgram(name, self, a.Getenv)
}

// ensureStore makes a local store if there is none, and does not mind a damaged one.
func (a *app) ensureStore(ctx context.Context, dir store.Dir) error {
	made, err := client.Create(ctx, dir, "")
	if made && err == nil && !a.json {
		a.say("made a store for this machine alone in " + steer.Printable(string(dir)))
	}
	return err
}

func (a *app) printWiring(done []client.Wiring, changed, unchanged string) {
	for _, w := range done {
		switch path := steer.Printable(w.Path); {
		case w.Error != "":
			a.say(w.Harness + ": left alone, because of the error below")
		case w.Path == "":
			a.say(w.Harness + ": left out")
		case w.Diff != "":
			a.printDiff(w.Diff)
		case w.Changed:
			a.say(w.Harness + ": " + changed + " " + path)
		default:
			a.say(w.Harness + ": " + unchanged + " " + path)
		}
		if w.Backup != "" {
			a.say("  your file is kept as " + filepath.Base(w.Backup))
		}
		for _, warning := range w.Warnings {
			if w.Diff != "" {
				a.warn(steer.Printable(warning)) // Not among the lines for patch(1).
			} else {
				a.say("  warning: " + steer.Printable(warning))
			}
		}
		for _, step := range w.Steps {
			a.say("  to do: " + steer.Printable(step))
		}
	}
}

// printDiff keeps the bytes for patch(1), unless a terminal would act on them.
func (a *app) printDiff(diff string) {
	if !a.terminal() {
		fmt.Fprint(a.Stdout, diff)
		return
	}
	for line := range strings.Lines(diff) {
		a.say(steer.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
}
