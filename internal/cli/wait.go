package cli

import (
	"cmp"
	"context"
	"errors"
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
	To     string `json:"to"`
	Lane   string `json:"lane"`
	Paused bool   `json:"paused"`
	// Behind is set if the time ran out before the daemon's first catch-up.
	Behind bool `json:"behind,omitempty"`
}

// A holder returns the pause that is waited out, or nil.
type holder func() (*steer.Message, error)

func (a *app) wait() *cobra.Command {
	var timeout duration
	cmd := &cobra.Command{
		Use:   "wait TO",
		Short: "Wait until a new session at an address would not be paused",
		Long: `For orchestrators: return once a session that started now at that address, or the
session that it names, would not be paused. An address with no machine means this
one. A daemon that has just started is first given time to catch up with the team.
It exits 3 at the timeout.`,
		Example: `  meshd wait lane:OPS-152/review --timeout 1h && MESHD_LANE=OPS-152/review claude -p "review the change"`,
		Args:    arity(1, 1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			c, out, holding, err := a.holderOf(ctx, strings.TrimSpace(args[0]))
			if err != nil {
				return err
			}
			if timeout.given {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, timeout.Duration)
				defer cancel()
			}
			if c != nil {
				behind, err := c.CatchUp(ctx)
				out.Behind = err != nil
				if behind != "" {
					a.warn(behind + ", so the team's latest pauses may not be here")
				}
			}
			if out.Paused, err = a.awaitFree(ctx, out.To, holding); err != nil {
				return err
			}
			if !out.Paused && !out.Behind {
				return emit(a, out, func() {})
			}
			text := "still paused"
			if !out.Paused {
				text = "not caught up with the team yet"
			}
			return cmp.Or[error](emit(a, out, func() { a.say(text) }), exit(exitPending))
		}),
	}
	cmd.Flags().Var(&timeout, "timeout", "give up after this long; 0 looks once (default: never)")
	return cmd
}

// holderOf resolves an address. The client is nil on a machine with no store, where nothing is paused.
func (a *app) holderOf(ctx context.Context, text string) (c *client.Client, out waited, holding holder, err error) {
	dir, err := a.dir()
	if err != nil {
		return nil, out, nil, err
	}
	out.To = text
	if lane, _, ok := steer.CutLane(text); ok {
		if out.Lane, err = steer.CleanLane(lane); err != nil {
			return nil, out, nil, usageError{err}
		}
	}
	if !dir.Exists() {
		if !client.NeedsNoStore(text) {
			return nil, out, nil, usagef("cannot resolve the address %q, as there is no store; a lane is written as in lane:OPS-152/review", text)
		}
		return nil, out, func() (*steer.Message, error) { return nil, nil }, nil
	}
	a.lenient = true
	if c, err = a.open(); err != nil {
		return nil, out, nil, err
	}
	at, err := c.Resolve(ctx, text)
	if err != nil {
		return nil, out, nil, usageError{err}
	}
	cwd, _ := os.Getwd()
	return c, out, func() (*steer.Message, error) { return c.HoldingAt(ctx, at, cwd) }, nil
}

// awaitFree says what holds something, and reports whether that still does when ctx ends.
func (a *app) awaitFree(ctx context.Context, what string, holding holder) (paused bool, err error) {
	var announced string
	for tick := time.Tick(waitStep); ; {
		pause, err := holding()
		if err != nil || pause == nil {
			return false, err
		}
		if pause.ID != announced {
			announced = pause.ID
			fmt.Fprintf(a.Stderr, "%s is paused by %s (%.8s)%s\n", steer.Printable(what), steer.Printable(pause.Name), pause.ID, words.Quote(pause.Text))
		}
		select {
		case <-tick:
		case <-a.revoked:
			return true, errors.New("the pass was revoked while this waited, so nobody can resume it")
		case <-ctx.Done():
			return true, nil
		}
	}
}
