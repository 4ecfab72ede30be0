package cli

import (
	"context"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"meshd/internal/client"
)

// keep is what a command leaves running when a stop holds and there is no daemon.
func (a *app) keep() *cobra.Command {
	return &cobra.Command{
		Use:     "keep",
		Short:   "Keep a stop applied, until it ends or a daemon runs",
		Example: "  meshd keep",
		Hidden:  true,
		Args:    arity(0, 0),
		RunE:    a.withStoreAnyway(func(ctx context.Context, c *client.Client, _ []string) error { return c.Keep(ctx) }),
	}
}

func (a *app) startKeeper(c *client.Client) {
	cmd := exec.Command(a.Self, "keep", "--store", string(c.Dir()))
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		a.warn("with no daemon, nothing will continue the suspended commands when the stop expires: " + err.Error())
		return
	}
	go func() { _ = cmd.Wait() }()
}

// keepStops leaves a keeper behind a daemon that has gone, if a stop holds.
func (a *app) keepStops(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	dir, _ := a.dir()
	if c, err := client.OpenAnyway(dir, a.Getenv("HOME")); err == nil && a.Self != "" && !c.DaemonRuns(ctx) {
		if active, _ := c.ApplyStops(ctx); active {
			a.startKeeper(c)
		}
	}
}
