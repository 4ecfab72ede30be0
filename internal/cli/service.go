package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/control"
	"meshd/internal/install"
	"meshd/internal/service"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// managerWait bounds one call to the service manager.
	managerWait = 30 * time.Second
	// startWait is how long a daemon that was just started has to answer.
	startWait = 5 * time.Second
)

// serviced is what became of the service.
type serviced struct {
	Manager string   `json:"manager"`
	Path    string   `json:"path"`
	Changed bool     `json:"changed"`
	Running bool     `json:"running"`
	Notes   []string `json:"notes"`
	Error   string   `json:"error,omitempty"`
}

func servicedOf(r service.Result) serviced {
	return serviced{Manager: r.Manager, Path: r.Path, Changed: r.Changed, Notes: append([]string{}, r.Notes...)}
}

func (a *app) service() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "service install|uninstall",
		Short:   "Keep the daemon running, under systemd or launchd",
		Example: "  meshd service install",
		Args:    arity(0, 0),
		RunE:    func(*cobra.Command, []string) error { return errors.New("say install or uninstall") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "install",
		Short:   "Start the daemon now and at every login",
		Long:    "Write a systemd user unit or a launchd agent, and start it. It needs no root, and the daemon takes its settings from config.toml.",
		Example: "  meshd service install",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			s, err := a.installService(ctx)
			if err != nil {
				return err
			}
			return emit(a, s, func() { a.printService(s) })
		}),
	}, &cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the daemon and remove the service",
		Example: "  meshd service uninstall",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			r, err := a.serviceEnv().Uninstall(ctx)
			if err != nil {
				return err
			}
			return emit(a, servicedOf(r), func() {
				if r.Changed {
					a.sayWithNotes("service: removed "+r.Path, r.Notes)
				} else {
					a.sayWithNotes("service: there is none at "+r.Path, r.Notes)
				}
			})
		}),
	})
	return cmd
}

func (a *app) serviceEnv() service.Env {
	return service.Env{
		OS: runtime.GOOS, Getenv: a.Getenv, Home: a.Getenv("HOME"), UID: os.Getuid(),
		Run: func(ctx context.Context, program string, args ...string) ([]byte, error) {
			path := install.LookPath(program, a.Getenv)
			if path == "" {
				return nil, exec.ErrNotFound
			}
			ctx, cancel := context.WithTimeout(ctx, managerWait)
			defer cancel()
			return exec.CommandContext(ctx, path, args...).CombinedOutput()
		},
	}
}

func (a *app) installService(ctx context.Context) (serviced, error) {
	dir, err := a.dir()
	env := a.serviceEnv()
	if env.Store = string(dir); err == nil {
		env.Program, err = a.program("meshd")
	}
	var r service.Result
	if err == nil {
		r, err = env.Install(ctx)
	}
	s := servicedOf(r)
	s.Running = err == nil && awaitDaemon(ctx, dir)
	return s, err
}

// awaitDaemon is needed because a manager calls a service started before it listens.
func awaitDaemon(ctx context.Context, dir store.Dir) bool {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for tick := time.Tick(waitStep); control.Call(ctx, dir, control.Request{Wake: true}, func(control.Answer) bool { return false }) != nil; {
		select {
		case <-tick:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (a *app) printService(s serviced) {
	state := "the daemon is running"
	if !s.Running {
		state = "the daemon has not answered yet"
	}
	a.sayWithNotes(fmt.Sprintf("service: %s has %s, and %s", s.Manager, s.Path, state), s.Notes)
}

func (a *app) sayWithNotes(headline string, notes []string) {
	a.say(steer.Printable(headline))
	for _, note := range notes {
		a.say("  " + steer.Printable(note))
	}
}
