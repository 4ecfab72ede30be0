package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/harnesses/setups"
	"meshd/internal/service"
	"meshd/internal/store"
)

type setupReport struct {
	Harnesses []client.Wiring `json:"harnesses"`
	Service   serviceReport   `json:"service"`
	diagnosis
}

func (a *app) setup() *cobra.Command {
	return &cobra.Command{
		Use:   "setup",
		Short: "Install the hooks and the service, and check them",
		Long: `Run install, service install and doctor, each even if the one before failed.
It is safe to run again, as after an upgrade or with a new harness.`,
		Example: "  meshd setup",
		Args:    arity(0, 0),
		RunE:    a.action(func(ctx context.Context, _ []string) error { return a.setUp(ctx) }),
	}
}

func (a *app) setUp(ctx context.Context) error {
	env, err := a.installEnv("")
	if err != nil {
		return err
	}
	found := setups.Found(env)
	env.Hook, err = a.program("meshd-hook")
	if err != nil && len(found) > 0 {
		return err
	}
	if err := a.ensureStore(ctx, store.Dir(env.Store)); err != nil {
		return err
	}
	var r setupReport
	var failed, unserved error
	r.Harnesses, failed = client.Install(env, found, false)
	r.Service, unserved = a.installService(ctx)
	if unserved != nil {
		r.Service.Error = unserved.Error()
	}
	// Whether a machine can do without a service manager is for the doctor to say.
	if !errors.Is(unserved, service.ErrNoManager) {
		failed = errors.Join(failed, unserved)
	}
	if r.diagnosis, err = a.diagnose(ctx, ""); err != nil {
		return errors.Join(failed, err)
	}
	r.OK = r.OK && failed == nil
	if err := errors.Join(failed, emit(a, r, func() { a.printSetup(r) })); err != nil {
		return err
	}
	return r.verdict()
}

func (a *app) printSetup(r setupReport) {
	a.printWiring(r.Harnesses, "installed in", "already installed in")
	if why := strings.Split(r.Service.Error, "\n"); r.Service.Error != "" {
		a.sayWithNotes("service: not started: "+why[0], why[1:])
	} else {
		a.printService(r.Service)
	}
	a.say("")
	a.printDiagnosis(r.diagnosis)
}
