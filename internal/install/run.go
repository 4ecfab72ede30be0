package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	adapter "meshd/internal/harness"
	"meshd/internal/sys"
)

// ErrNoHarness says that a command starts no agent of a harness that meshd knows.
var ErrNoHarness = errors.New("the command is no harness that meshd knows")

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
// So does a run with an error, which is [ErrNoHarness], or says why it cannot be hooked.
func HookRun(args, environ []string, store, hook, scratch string) (Run, error) {
	given := Run{Args: args, Env: environ}
	program, role := adapter.Identify(args)
	if role == adapter.Other || Check(program.Name) != nil {
		return given, ErrNoHarness
	}
	given.Harness = program.Name
	getenv := sys.Env(environ).Get
	folder, _ := filepath.Abs(".")
	r := &oneRun{
		Run:     Run{Harness: program.Name, Args: slices.Clone(args), Env: slices.Clone(environ)},
		env:     Env{Getenv: getenv, Home: getenv("HOME"), Folder: folder, Hook: hook, Store: store, Root: "/"},
		harness: named(program.Name), scratch: filepath.Join(scratch, program.Name),
	}
	flag := program.HooklessFlag(args)
	if flag == "" && r.isInstalled() {
		return given, nil
	}
	// A copy of the user's settings may hold a key.
	if err := cmp.Or(os.MkdirAll(r.scratch, 0o700), r.hook(flag)); err != nil {
		return given, fmt.Errorf("%s cannot be hooked for this run: %w", program.Name, err)
	}
	r.setenv(hookedVariable, program.Name+":"+store)
	return r.Run, nil
}

// HookedForOneRun reports whether [HookRun] made a harness's environment, for a store.
func HookedForOneRun(name, store string, getenv func(string) string) bool {
	return getenv(hookedVariable) == name+":"+store
}

// oneRun is the work on one Run.
type oneRun struct {
	Run
	env     Env
	harness harness
	scratch string
}

func (r *oneRun) isInstalled() bool {
	inProject := r.env
	inProject.Project = r.env.Folder
	return slices.ContainsFunc([]Env{r.env, inProject}, func(env Env) bool {
		s, _ := env.Inspect(r.Harness)
		fault, _ := env.Fault(r.Harness)
		return fault == "" && (env.Project == "" || len(s.Doubts) == 0)
	})
}

func (r *oneRun) hook(hooklessFlag string) error {
	if hooklessFlag != "" && !adapter.Named(r.Harness).SparesOneRun(hooklessFlag) {
		return fmt.Errorf("it runs no hook with %s", hooklessFlag)
	}
	// What would switch off an installed hook does so to this one. A file that
	// meshd cannot use is the harness's to complain of.
	old, _ := read(r.harness.path(r.env))
	if installed, err := r.harness.format.add(r.env, old); err == nil {
		if s, _ := r.env.inspect(r.harness, installed); len(s.Disabled) > 0 {
			return fmt.Errorf("hooks are switched off by %s", s.Disabled[0])
		}
	}
	return r.harness.hookRun(r)
}

// write makes a file in the scratch folder, and returns its path.
func (r *oneRun) write(name string, content []byte) (string, error) {
	path := filepath.Join(r.scratch, name)
	return path, write(path, content)
}

// writeHooks is write for a file that has the hook's entries after what it starts with.
func (r *oneRun) writeHooks(name string, start []byte) (string, error) {
	content, err := r.harness.format.add(r.env, start)
	if err != nil {
		return "", err
	}
	return r.write(name, content)
}

// first returns the place in Args of the harness's first argument.
func (r *oneRun) first() int { return max(1, len(r.Args)-len(adapter.Arguments(r.Args))) }

func (r *oneRun) addFlags(flags ...string) { r.Args = slices.Insert(r.Args, r.first(), flags...) }

func (r *oneRun) setenv(name, value string) {
	r.Env = append(slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
}

// asPlugin hooks a harness that takes a folder of hooks for one session.
func asPlugin(manifest, hooks string) func(*oneRun) error {
	return func(r *oneRun) error {
		_, errManifest := r.write(manifest, []byte(`{"name":"`+r.env.ownName()+`"}`))
		_, errHooks := r.writeHooks(hooks, nil)
		r.addFlags("--plugin-dir=" + r.scratch)
		return errors.Join(errManifest, errHooks)
	}
}

// mirror fills a folder in the scratch folder with links to what another has, but for one name.
func (r *oneRun) mirror(name, from, except string) error {
	dir := filepath.Join(r.scratch, name)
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

// inMirror hooks a harness by moving its config folder to one of links, in which only the hook's file is a copy.
func inMirror(r *oneRun) error {
	h := r.harness
	dir := h.configDir(r.env)
	users, err := read(filepath.Join(dir, h.file))
	if h.underVariable != "" {
		err = errors.Join(err, r.mirror("", filepath.Dir(dir), h.underVariable))
	}
	if err = errors.Join(err, r.mirror(h.underVariable, dir, h.file)); err != nil {
		return err
	}
	r.setenv(h.variable, r.scratch)
	if _, err := r.writeHooks(filepath.Join(h.underVariable, h.file), users); err != nil {
		return fmt.Errorf("cannot use %s: %w", filepath.Join(dir, h.file), err)
	}
	return nil
}
