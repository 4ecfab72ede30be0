package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/control"
	"meshd/internal/install"
	"meshd/internal/service"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/version"
	"meshd/steer"
)

const (
	// managerWait bounds one call to the service manager.
	managerWait = 30 * time.Second
	// startWait is how long a daemon that was just started has to answer.
	startWait = 5 * time.Second
)

// serviceReport is what became of the service.
type serviceReport struct {
	Manager string `json:"manager"`
	Path    string `json:"path"`
	Changed bool   `json:"changed"`
	// Installed and Active are the manager's side. Running is set if the store's daemon answers.
	Installed bool     `json:"installed"`
	Active    bool     `json:"active"`
	Running   bool     `json:"running"`
	Version   string   `json:"version,omitempty"`
	Restarted bool     `json:"restarted"`
	Outdated  bool     `json:"outdated"`
	Notes     []string `json:"notes"`
	Error     string   `json:"error,omitempty"`
}

func serviceReportOf(r service.Result) serviceReport {
	return serviceReport{Manager: r.Manager, Path: r.Path, Changed: r.Changed, Installed: r.Installed, Active: r.Active, Outdated: r.Outdated, Notes: append([]string{}, r.Notes...)}
}

func (a *app) service() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "service install|status|restart|uninstall",
		Short:   "Keep the daemon running, under systemd or launchd",
		Example: "  meshd service install",
		Args:    arity(0, 0),
		RunE:    func(*cobra.Command, []string) error { return errors.New("say install, status, restart or uninstall") },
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
		Use:     "status",
		Short:   "Say whether the service is installed and its daemon answers",
		Long:    "Say whether the service is installed, and which version of the daemon answers. It exits 1 unless the service is running.",
		Example: "  meshd service status",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			s, err := a.serviceStatus(ctx)
			if err == nil {
				err = emit(a, s, func() { a.printService(s) })
			}
			if err == nil && (!s.Active || !s.Running) {
				return exit(exitFailed)
			}
			return err
		}),
	}, &cobra.Command{
		Use:     "restart",
		Short:   "Start the daemon anew, as after an upgrade or a change of settings",
		Example: "  meshd service restart",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			s, err := a.restartService(ctx)
			if err != nil {
				return err
			}
			return emit(a, s, func() { a.printService(s) })
		}),
	}, a.forPeople(&cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the daemon and remove the service",
		Example: "  meshd service uninstall",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			r, err := a.serviceEnv().Uninstall(ctx)
			if err != nil {
				return err
			}
			return emit(a, serviceReportOf(r), func() {
				if r.Changed {
					a.sayWithNotes("service: removed "+r.Path, r.Notes)
				} else {
					a.sayWithNotes("service: there is none at "+r.Path, r.Notes)
				}
			})
		}),
	}))
	return cmd
}

func (a *app) serviceEnv() service.Env {
	dir, _ := a.dir() // Without a home there is no service either, and that is the error.
	var accountHome string
	if account, err := user.Current(); err == nil {
		accountHome = account.HomeDir
	}
	return service.Env{
		AccountHome: accountHome,
		Store:       string(dir), Manager: sys.ServiceManager, Getenv: a.Getenv, Home: a.Getenv("HOME"), UID: os.Getuid(),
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

func (a *app) installService(ctx context.Context) (serviceReport, error) {
	dir, err := a.dir()
	env := a.serviceEnv()
	if err == nil {
		env.Program, err = a.program("meshd")
	}
	var r service.Result
	if err == nil {
		r, err = env.Install(ctx)
	}
	s := serviceReportOf(r)
	if err != nil {
		return s, err
	}
	// An upgrade in place leaves the unit as it was, and the old daemon running.
	if s.ask(ctx, dir, startWait); s.Running && s.Version != version.String() && !s.Changed {
		return a.restartService(ctx)
	}
	return s, nil
}

func (a *app) serviceStatus(ctx context.Context) (serviceReport, error) {
	dir, err := a.dir()
	if err != nil {
		return serviceReport{}, err
	}
	r, err := a.serviceEnv().Status(ctx)
	s := serviceReportOf(r)
	s.ask(ctx, dir, 0)
	return s, err
}

func (a *app) restartService(ctx context.Context) (serviceReport, error) {
	dir, err := a.dir()
	if err != nil {
		return serviceReport{}, err
	}
	r, err := a.serviceEnv().Restart(ctx)
	s := serviceReportOf(r)
	if err == nil {
		s.Restarted = true
		s.ask(ctx, dir, startWait)
	}
	return s, err
}

// ask asks the daemon for its version. It tries again for a while if there is
// none, because a manager calls a service started before it listens.
func (s *serviceReport) ask(ctx context.Context, dir store.Dir, retryFor time.Duration) {
	deadline := time.Now().Add(retryFor)
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for tick := time.Tick(waitStep); ; <-tick {
		err := control.Call(ctx, dir, control.Request{Wake: true}, func(answer control.Answer) bool {
			s.Running, s.Version = true, answer.Network.Version
			return false
		})
		s.Running = s.Running || errors.Is(err, control.ErrNotUnderstood)
		if s.Running || ctx.Err() != nil || time.Now().After(deadline) {
			return
		}
	}
}

func (a *app) printService(s serviceReport) {
	var state string
	switch {
	case !s.Running && s.Active:
		state = "the daemon has not answered yet"
	case !s.Running:
		state = "the daemon is not running"
	case !s.Active:
		state = "a daemon is running outside it"
	case s.Restarted:
		state = "the daemon was restarted"
	default:
		state = "the daemon is running"
	}
	notes := s.Notes
	if s.Outdated {
		notes = append(notes, "its definition is out of date: meshd service install")
	}
	if s.Running && s.Version != version.String() {
		notes = append(notes, fmt.Sprintf("the daemon is meshd %s, and this is %s: meshd service restart, or end it if you started it yourself", cmp.Or(s.Version, "of another release"), version.String()))
	}
	if s.Installed {
		a.sayWithNotes(fmt.Sprintf("service: %s has %s, and %s", s.Manager, s.Path, state), notes)
	} else {
		a.sayWithNotes(fmt.Sprintf("service: there is none at %s, and %s", s.Path, state), append(notes, "to make one: meshd service install"))
	}
}

func (a *app) sayWithNotes(headline string, notes []string) {
	a.say(steer.Printable(headline))
	for _, note := range notes {
		a.say("  " + steer.Printable(note))
	}
}
