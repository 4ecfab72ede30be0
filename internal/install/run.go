package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/sys"
)

// hookedVariable names the harness and the store that a run was hooked for.
const hookedVariable = "MESHD_HOOKED"

// A Run is a command line and its whole environment.
type Run struct {
	// Harness is the one that it starts, or empty.
	Harness   string
	Args, Env []string
	mirrors   []mirror
}

// HookRun returns a run like the given one, in which the harness runs the hook on
// a store. It writes only under scratch, which must outlast the run, and the
// user's settings and login stay in force. The paths are absolute. A run that the
// user's settings already hook for that store comes back unchanged.
//
// So does a run with an error, which says why it cannot be hooked.
func HookRun(h Setup, args, environ []string, store, hook, scratch string) (Run, error) {
	given := Run{Harness: h.Name, Args: args, Env: environ}
	getenv := sys.Env(environ).Get
	folder, _ := filepath.Abs(".")
	r := &OneRun{
		Run:     Run{Harness: h.Name, Args: slices.Clone(args), Env: slices.Clone(environ)},
		Machine: Env{Getenv: getenv, Home: getenv("HOME"), Folder: folder, Hook: hook, Store: store, Root: "/"},
		Setup:   h, Scratch: filepath.Join(scratch, h.Name),
	}
	flag := h.HooklessFlag(args)
	standing := r.Machine.Standing(h)
	covered := flag == "" && r.isInstalled() || standing.Enforced
	// A policy from elsewhere can displace an administrator's entries, so the run relies on those only if it must. Two act once.
	if covered && (!standing.Managed || flag == "" && r.Machine.OwnStanding(h).Fault == "") {
		return given, nil
	}
	r.Machine.From = session.FromRun
	// A copy of the user's settings may hold a key.
	if err := cmp.Or(os.MkdirAll(r.Scratch, 0o700), r.hook(flag)); err != nil && covered {
		return given, nil
	} else if err != nil {
		return given, fmt.Errorf("%s cannot be hooked for this run: %w", h.Name, err)
	}
	r.Setenv(hookedVariable, h.Name+":"+store)
	return r.Run, nil
}

// HookedForOneRun reports whether [HookRun] made a harness's environment, for a store.
func HookedForOneRun(name, store string, getenv func(string) string) bool {
	return getenv(hookedVariable) == name+":"+store
}

// OneRun is the work on one Run.
type OneRun struct {
	Run
	Machine Env
	Setup   Setup
	Scratch string
}

func (r *OneRun) isInstalled() bool {
	inProject := r.Machine
	inProject.Project = r.Machine.Folder
	return slices.ContainsFunc([]Env{r.Machine, inProject}, func(env Env) bool {
		s, _ := env.Inspect(r.Setup)
		return env.Standing(r.Setup).Fault == "" && (env.Project == "" || len(s.Doubts) == 0)
	})
}

func (r *OneRun) hook(hooklessFlag string) error {
	if hooklessFlag != "" && !r.Setup.SparesOneRun(hooklessFlag) {
		return fmt.Errorf("it runs no hook with %s", hooklessFlag)
	}
	// What would switch off an installed hook does so to this one. A file that
	// meshd cannot use is the harness's to complain of.
	old, _ := Read(r.Setup.Path(r.Machine))
	if installed, err := r.Setup.Add(r.Machine, old); err == nil {
		if s, _ := r.Machine.inspect(r.Setup, installed); len(s.Disabled) > 0 {
			return fmt.Errorf("hooks are switched off by %s", s.Disabled[0])
		}
	}
	return r.Setup.HookRun(r)
}

// Write makes a file in the scratch folder, and returns its path.
func (r *OneRun) Write(name string, content []byte) (string, error) {
	path := filepath.Join(r.Scratch, name)
	return path, write(path, content, false)
}

// WriteHooks is Write for a file that has the hook's entries after what it starts with.
func (r *OneRun) WriteHooks(name string, start []byte) (string, error) {
	content, err := r.Setup.Add(r.Machine, start)
	if err != nil {
		return "", err
	}
	return r.Write(name, content)
}

// First returns the place in Args of the harness's first argument.
func (r *OneRun) First() int { return max(1, len(r.Args)-len(harness.Arguments(r.Args))) }

// AddFlags puts flags before the harness's first argument.
func (r *OneRun) AddFlags(flags ...string) { r.Args = slices.Insert(r.Args, r.First(), flags...) }

// Setenv sets a variable for the run.
func (r *OneRun) Setenv(name, value string) {
	r.Env = append(slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
}

// Mirror fills a folder in the scratch folder with links to what another has, but for one name.
func (r *OneRun) Mirror(name, from, except string) error {
	dir := filepath.Join(r.Scratch, name)
	r.mirrors = append(r.mirrors, mirror{dir, from, except})
	err := os.MkdirAll(dir, 0o700)
	files, _ := os.ReadDir(from) // There may be none yet.
	for _, f := range files {
		if f.Name() != except {
			err = errors.Join(err, os.Symlink(filepath.Join(from, f.Name()), filepath.Join(dir, f.Name())))
		}
	}
	return err
}

// Link makes a name in the scratch folder stand for a folder of the user's, which need not exist yet.
func (r *OneRun) Link(name, users string) error {
	path := filepath.Join(r.Scratch, name)
	r.mirrors = append(r.mirrors, mirror{temporary: path, users: users})
	if _, missing := os.Stat(users); missing != nil {
		return nil
	}
	return os.Symlink(users, path)
}

// InMirror hooks a harness by moving its config folder to one of links, in which only the hook's file is a copy.
func InMirror(r *OneRun) error {
	h := r.Setup
	dir := h.ConfigDir(r.Machine)
	users, err := Read(filepath.Join(dir, h.File))
	if h.Folders.UnderVariable != "" {
		err = errors.Join(err, r.Mirror("", filepath.Dir(dir), h.Folders.UnderVariable))
	}
	if err = errors.Join(err, r.Mirror(h.Folders.UnderVariable, dir, h.File)); err != nil {
		return err
	}
	r.Setenv(h.Folders.Variable, r.Scratch)
	if _, err := r.WriteHooks(filepath.Join(h.Folders.UnderVariable, h.File), users); err != nil {
		return fmt.Errorf("cannot use %s: %w", filepath.Join(dir, h.File), err)
	}
	return nil
}
