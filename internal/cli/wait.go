package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/words"
	"meshd/steer"
)

const waitStep = 50 * time.Millisecond

type waited struct {
	Lane   string `json:"lane"`
	Paused bool   `json:"paused"`
}

func (a *app) wait() *cobra.Command {
	var timeout duration
	cmd := &cobra.Command{
		Use:   "wait lane:PATH",
		Short: "Wait until a new session in a lane would not be paused",
		Long: `For orchestrators: return once a session that started now, in that lane on this
machine, would not be paused. It exits 3 at the timeout, and needs no daemon.`,
		Example: `  meshd wait lane:OPS-152/review --timeout 1h && MESHD_LANE=OPS-152/review claude -p "review the change"`,
		Args:    arity(1, 1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			lane, machine, ok := client.CutLane(args[0])
			if !ok || machine != "" && !strings.EqualFold(machine, steer.Here) {
				return usagef("%q is not a lane on this machine, such as lane:OPS-152/review", args[0])
			}
			lane, err := steer.CleanLane(lane)
			if err != nil {
				return usageError{err}
			}
			if timeout.given {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout.Duration)
				defer cancel()
			}
			return a.awaitLane(ctx, lane)
		}),
	}
	cmd.Flags().Var(&timeout, "timeout", "give up after this long; 0 looks once (default: never)")
	return cmd
}

func (a *app) awaitLane(ctx context.Context, lane string) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	cwd, _ := os.Getwd()
	var announced string
	for tick := time.Tick(waitStep); ; {
		pause, err := client.Holding(dir, lane, cwd, time.Now())
		if err != nil {
			return err
		}
		if pause == nil {
			return emit(a, waited{lane, false}, func() {})
		}
		if pause.ID != announced {
			announced = pause.ID
			fmt.Fprintf(a.Stderr, "lane:%s is paused by %s (%.8s)%s\n", lane, steer.Printable(pause.Name), pause.ID, words.Quote(pause.Text))
		}
		select {
		case <-tick:
		case <-ctx.Done():
			if err := emit(a, waited{lane, true}, func() { a.say("still paused") }); err != nil {
				return err
			}
			return exit(exitPending)
		}
	}
}
