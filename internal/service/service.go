// Package service has the user's service manager keep the daemon running: a
// systemd user unit on Linux, a launchd agent on macOS. It needs no root.
package service

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// ErrNoManager means that there is no service manager to be reached.
var ErrNoManager = errors.New("no service manager")

// Env is all that this package knows of the machine. Paths are absolute.
type Env struct {
	Manager string // as in [sys.ServiceManager]
	Getenv  func(string) string
	Home    string
	UID     int
	Program string // meshd
	Store   string
	// AccountHome is the home that the system has for the user, if that is known.
	AccountHome string
	// name is the service's, and units the folder in which systemd has said that it looks.
	// foreign is set in its place if that folder belongs to another home.
	name, units, foreign string
	// Run runs a program and returns all that it printed.
	Run func(ctx context.Context, program string, args ...string) ([]byte, error)
}

// A Result says what was done.
type Result struct {
	Manager string // "systemd" or "launchd"
	Path    string // of the unit or agent
	Changed bool   // whether that file was written or removed
	// Installed is set if that file exists, and Active if the manager has the daemon running.
	Installed, Active bool
	// Outdated is set if that file has other settings than Install would write.
	Outdated bool
	Notes    []string
}

// A manager is one operating system's service manager.
type manager interface {
	describe() Result
	definition() []byte
	// storeIn returns the store that a definition names, or "".
	storeIn(definition []byte) string
	// settingsIn returns a definition without the paths in it, which differ between machines.
	settingsIn(definition []byte) []byte
	// reach fails if the manager does not answer for this user.
	reach(ctx context.Context) error
	// start leaves the daemon running, and running anew if its definition changed.
	start(ctx context.Context, changed bool) error
	restart(ctx context.Context) error
	// active reports whether the manager has the daemon running.
	active(ctx context.Context) bool
	stop(ctx context.Context) error
	// forget follows the removal of the definition.
	forget(ctx context.Context) error
	notes(ctx context.Context) []string
}

// manager returns that of the store's own service. It is called meshd, unless that
// name was another store's when it was installed.
func (env Env) manager() (manager, error) {
	sum := sha256.Sum256([]byte(env.Store))
	own, err := env.named(fmt.Sprintf("meshd-%x", sum[:4]))
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(own.describe().Path); err == nil {
		return own, nil
	}
	// It may have been installed with the store's path in other letter case, or through a link.
	files, _ := os.ReadDir(filepath.Dir(own.describe().Path))
	for _, f := range files {
		if name := strings.TrimSuffix(f.Name(), filepath.Ext(f.Name())); strings.HasPrefix(name, "meshd-") {
			if m, err := env.named(name); err == nil && sameFolder(storeOf(m), env.Store) {
				return m, nil
			}
		}
	}
	usual, err := env.named("meshd")
	// The service of a store that has gone, as after a move, is free.
	if other := storeOf(usual); store.Dir(other).Exists() && other != "" && !sameFolder(other, env.Store) {
		return own, nil
	}
	return usual, err
}

// storeOf returns the store that an installed service names, or "".
func storeOf(m manager) string {
	definition, _ := store.Read(m.describe().Path) // Whoever uses it says why it cannot be read.
	return m.storeIn(definition)
}

func sameFolder(a, b string) bool {
	one, _ := os.Stat(a)
	other, _ := os.Stat(b)
	return os.SameFile(one, other)
}

func (env Env) named(name string) (manager, error) {
	env.name = name
	var m manager
	switch env.Manager {
	case "systemd":
		m = systemd{env}
	case "launchd":
		m = launchd{env}
	default:
		return nil, noManager(errors.New("meshd knows none on this system"))
	}
	if path := m.describe().Path; !filepath.IsAbs(path) {
		return nil, fmt.Errorf("the service would be at %s, which is not an absolute path\nhint: set $HOME", path)
	}
	return m, nil
}

func noManager(cause error) error {
	return fmt.Errorf("%w: %w\nhint: keep \"meshd run\" going another way, such as in tmux or under the container's supervisor", ErrNoManager, cause)
}

// errOtherHome keeps a command that was given another home, as in a test, from acting on the user's real service, which has the same name.
func errOtherHome(home, managers string) error {
	return fmt.Errorf("$HOME is %s, and this user's services come from %s", home, managers)
}

// Install starts the daemon now and at every login. It writes nothing if there
// is no service manager, and run again it leaves a running daemon alone.
func (env Env) Install(ctx context.Context) (Result, error) {
	for _, path := range []string{env.Program, env.Store} {
		if !filepath.IsAbs(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return Result{}, fmt.Errorf("a service cannot use the path %q: it must be absolute and free of control characters", path)
		}
	}
	env = env.asked(ctx)
	m, err := env.manager()
	if err != nil {
		return Result{}, err
	}
	if err := m.reach(ctx); err != nil {
		return Result{}, noManager(err)
	}
	env.removeStray()
	r := m.describe()
	old, err := store.Read(r.Path)
	if err != nil {
		return r, err
	}
	r.Changed = !bytes.Equal(old, m.definition())
	if r.Changed {
		if err := write(r.Path, m.definition()); err != nil {
			return r, fmt.Errorf("cannot write %s: %w", r.Path, err)
		}
	}
	if err := m.start(ctx, r.Changed); err != nil {
		return r, fmt.Errorf("wrote %s, but cannot start it: %w", r.Path, err)
	}
	r.Installed, r.Active, r.Notes = true, m.active(ctx), m.notes(ctx)
	return r, nil
}

// Status changes nothing.
func (env Env) Status(ctx context.Context) (Result, error) {
	env = env.asked(ctx)
	m, err := env.manager()
	if err != nil {
		return Result{}, err
	}
	r := inspect(m)
	if r.Installed {
		r.Active, r.Notes = m.active(ctx), m.notes(ctx)
	}
	return r, nil
}

// Inspect is Status without a word to the manager, and so without Active and Notes.
func (env Env) Inspect() (Result, error) {
	m, err := env.manager()
	if err != nil {
		return Result{}, err
	}
	return inspect(m), nil
}

func inspect(m manager) Result {
	r := m.describe()
	if _, err := os.Lstat(r.Path); err == nil {
		definition, _ := store.Read(r.Path) // Install says why it cannot be read.
		r.Installed = true
		r.Outdated = !bytes.Equal(m.settingsIn(definition), m.settingsIn(m.definition()))
	}
	return r
}

// Restart starts the daemon anew, from the program that is on disk now.
func (env Env) Restart(ctx context.Context) (Result, error) {
	env = env.asked(ctx)
	m, err := env.manager()
	if err != nil {
		return Result{}, err
	}
	if err := m.reach(ctx); err != nil {
		return Result{}, noManager(err)
	}
	r := m.describe()
	if _, err := os.Lstat(r.Path); err != nil {
		return r, fmt.Errorf("there is no service at %s\nhint: meshd service install", r.Path)
	}
	if err := m.restart(ctx); err != nil {
		return r, fmt.Errorf("cannot restart the service: %w", err)
	}
	return env.Status(ctx)
}

// Uninstall stops the daemon and removes what Install wrote.
func (env Env) Uninstall(ctx context.Context) (Result, error) {
	env = env.asked(ctx)
	m, err := env.manager()
	if err != nil {
		return Result{}, err
	}
	r := m.describe()
	r.Changed = env.removeStray()
	if _, err := os.Lstat(r.Path); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	// The file can go even if the manager cannot be told.
	unreachable := m.reach(ctx)
	if unreachable != nil {
		r.Notes = []string{fmt.Sprintf("the daemon may run until you log out, as %s did not answer: %v", r.Manager, unreachable)}
	} else if err := m.stop(ctx); err != nil {
		return r, fmt.Errorf("cannot stop the service: %w", err)
	}
	if err := os.Remove(r.Path); err != nil {
		return r, err
	}
	r.Changed = true
	if unreachable != nil {
		return r, nil
	}
	return r, m.forget(ctx)
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return sys.ReplaceFile(path, 0o644, bytes.NewReader(content).WriteTo)
}

// run puts what a failed program printed into the error.
func (env Env) run(ctx context.Context, program string, args ...string) error {
	out, err := env.Run(ctx, program, args...)
	if err == nil {
		return nil
	}
	if said := strings.Join(strings.Fields(string(out)), " "); said != "" {
		err = fmt.Errorf("%s (%w)", said, err)
	}
	return fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
}
