package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"meshd/internal/cli/top"
)

func (a *app) top() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch and steer every session, live",
		Long: `Show every machine and session, the steers in force and the newest lines.
The keys s, p, r, v and t stop, pause, resume, veto and tell the selected row; in
capitals they go to all. Each asks first, and ? explains the rest. When piped it prints one snapshot.`,
		Example: "  meshd top\n  meshd top | grep blocked",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if a.json {
				return usagef("top has no %s: status, sessions and log do", "--json")
			}
			c, err := a.open()
			if err != nil {
				return err
			}
			keys, ok := a.Stdin.(*os.File)
			if !ok || !term.IsTerminal(int(keys.Fd())) || !a.terminal() || a.Getenv("TERM") == "dumb" {
				return top.Print(ctx, c, a.Stdout)
			}
			a.changed = c
			o := top.Options{In: keys, Out: a.Stdout, Colour: a.Getenv("NO_COLOR") == ""}
			if name, inside := a.inAgentShell(); inside && !force {
				o.Agent = name
			}
			return top.Run(ctx, c, o)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "let a person resume whose own shell is taken for an agent's; never for an agent")
	return cmd
}
