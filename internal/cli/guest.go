package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/daemon"
	"meshd/internal/human"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// withStoreOrPass is withStore for a command that, if $MESHD_PASS is set, visits the team as a guest instead.
func (a *app) withStoreOrPass(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		text := a.Getenv("MESHD_PASS")
		if strings.TrimSpace(text) == "" {
			return a.withStore(run)(cmd, args)
		}
		a.ran = true
		scratch, remove, err := makeScratch()
		if err != nil {
			return err
		}
		defer remove()
		return a.visit(cmd.Context(), text, scratch, errors.New, func(dir store.Dir) error {
			c, err := client.Open(dir, a.Getenv("HOME"))
			if err != nil {
				return err
			}
			return run(cmd.Context(), c, args)
		})
	}
}

// visit runs a guest's daemon, on a store in a scratch folder, for as long as work takes. The work starts once
// the guest has caught up with the team. If it does not, alone is told why, and may return an error in place of the work.
func (a *app) visit(ctx context.Context, text, scratch string, alone func(why string) error, work func(store.Dir) error) error {
	pass, err := membership.ParsePass(text)
	if err != nil {
		return fmt.Errorf("$MESHD_PASS: %w", mistaken(text, err))
	}
	dir := store.Dir(filepath.Join(scratch, "store"))
	logger := slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	guest, err := daemon.NewGuest(ctx, dir, a.Getenv("HOME"), a.Self, pass, logger)
	if err != nil {
		return fmt.Errorf("cannot make a temporary store: %w", err)
	}
	a.revoked = guest.Revoked
	// The daemon outlasts a signal, which is for the command to act on.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer end()
	defer guest.Depart(life)
	running.Go(func() {
		if err := guest.Run(life); err != nil && life.Err() == nil {
			a.warn("the team can no longer reach this run: " + steer.Printable(err.Error()))
		}
	})
	running.Go(func() {
		select {
		case <-guest.Revoked:
			a.warn("the pass " + pass.Name + " was revoked, so the team no longer sees or steers this run; if a stop holds it, it stays stopped, and is killed when that runs out")
		case <-life.Done():
		}
	})
	select {
	case <-guest.CaughtUp:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(client.CatchUpWait):
		why := cmp.Or(guest.Trouble(), errors.New("no answer"))
		if err := alone(fmt.Sprintf("reached no member of %s in %s (%v)", pass.CollectiveName, human.Span(client.CatchUpWait), why)); err != nil {
			return err
		}
	}
	return work(dir)
}
