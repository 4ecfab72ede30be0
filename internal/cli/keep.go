package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/session"
)

// keep is what a command or a daemon leaves running when a stop holds.
func (a *app) keep() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keep",
		Short:   "Once its input ends, keep a stop applied until that ends or a daemon runs",
		Example: "  meshd keep </dev/null",
		Hidden:  true,
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			handed := make(chan brake.Handover, 1)
			go func() { handed <- brake.AwaitHandover(a.Stdin) }() // It ends with the process.
			var h brake.Handover
			select {
			case h = <-handed:
			case <-ctx.Done():
				return nil
			}
			dir, err := a.dir()
			if err != nil {
				return err
			}
			c, err := client.OpenAnyway(dir, a.Getenv("HOME"))
			if err == nil && !h.Guest {
				return c.Keep(ctx, h, func(h brake.Handover) error { return brake.LeaveKeeper(a.Self, dir, h) })
			}
			// Nothing can end a stop in this store any more.
			b := brake.New(dir, "", session.NewTable(dir))
			b.TakeOver(h)
			if h.Guest {
				b.Abandon()
			} else {
				b.LetGo()
			}
			return err
		}),
	}
	cmd.Flags().Bool(strings.TrimPrefix(brake.UnrecordedFlag, "--"), false, "it is handed a stop that could not be written")
	return cmd
}

// keepFor lets a client leave keepers, and has it take up the commands that the last one has left suspended.
func (a *app) keepFor(c *client.Client) {
	if a.Self == "" {
		return
	}
	c.StartKeeper = func(h brake.Handover) {
		if err := brake.LeaveKeeper(a.Self, c.Dir(), h); err != nil {
			a.warn("with no daemon, nothing will continue the suspended commands when the stop expires: " + err.Error())
		}
	}
	if ctx := context.Background(); c.Unattended(ctx) {
		c.KeepStops(ctx)
	}
}
