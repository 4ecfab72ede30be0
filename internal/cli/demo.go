package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/cli/demo"
	"meshd/internal/sys"
)

func (a *app) demo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a team handle an incident, in a few seconds",
		Long: `Run three real nodes on loopback, with scripted Claude Code sessions that go
through the real hook code. It works in a temporary folder, touches nothing of
yours, and exits 1 if a step does not turn out as it should.`,
		Example: "  meshd demo",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			// A closed pipe or terminal must not kill it before it has removed its folder.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, sys.BrokenPipe, sys.Hangup)
			defer signal.Stop(hangups)
			start, steps := time.Now(), []demo.Step{}
			if !a.json {
				a.say("Real nodes on loopback, in a temporary folder. $ is a person's command,",
					"and > a scripted agent's call through the real hook. Tables are shortened.", "")
			}
			err := demo.Run(ctx, inProcess, a.Getenv("TMPDIR"), func(s demo.Step) {
				if steps = append(steps, s); !a.json {
					a.say(s.Text(len(steps), a.terminal() && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"))
				}
			})
			return errors.Join(err, emit(a, steps, func() {
				if err == nil {
					a.say(fmt.Sprintf("All %d steps checked out in %.1fs, and the temporary folder is gone.", len(steps), time.Since(start).Seconds()),
						"next: meshd setup   (installs the hooks for your own agents)")
				}
			}))
		}),
	}
}

func inProcess(ctx context.Context, c demo.Command) int {
	return Run(ctx, Process{Args: c.Args, Getenv: c.Getenv, Stdin: strings.NewReader(""), Stdout: c.Stdout, Stderr: c.Stderr})
}
