package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"meshd/gate"
	"meshd/internal/client"
	"meshd/internal/daemon"
	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/harnesses/setups"
	"meshd/internal/human"
	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/sys/child"
	"meshd/membership"
	"meshd/steer"
)

// An execution is one run of meshd exec.
type execution struct {
	*app
	args     []string
	lane     string
	required bool
	// scratch is removed at the end.
	scratch string
	ended   child.End
}

func (a *app) exec() *cobra.Command {
	x := &execution{app: a}
	cmd := &cobra.Command{
		Use:   "exec [--lane LANE] [--require-team] -- COMMAND...",
		Short: "Run a command as a session that the team can see, pause and stop",
		Long: `Run a command as a session. A stop suspends it and a resume continues it, and a
harness also gets its hooks. It starts once no pause would hold it, and exits as the
command does. With $MESHD_PASS set it is a guest, which needs no setup and leaves nothing behind.`,
		Example: `  meshd exec -- claude -p "fix the failing test"
  MESHD_PASS=meshdpass1... meshd exec --require-team --lane nightly -- ./agent.sh`,
		Args: arity(1, math.MaxInt),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if a.json {
				return usagef("exec has no %s: the output is the command's", "--json")
			}
			if x.args, x.lane = args, cmp.Or(x.lane, a.Getenv("MESHD_LANE")); x.lane != "" {
				if x.lane, err = steer.CleanLane(x.lane); err != nil {
					return usageError{err}
				}
			}
			if err = x.run(ctx); x.ended.Interrupted {
				child.Interrupt()
			}
			return err
		}),
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&x.lane, "lane", "", "the session's `lane` (default $MESHD_LANE)")
	cmd.Flags().BoolVar(&x.required, "require-team", false, "exit 1 without running the command, unless a member is reached")
	return cmd
}

func (x *execution) run(ctx context.Context) error {
	text, err := child.TakeSecret("MESHD_PASS", x.Self)
	if err != nil {
		return fmt.Errorf("cannot keep $MESHD_PASS from the command: %w", err)
	}
	if x.scratch, err = os.MkdirTemp("", "meshd-"); err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w\nhint: set $TMPDIR to one that can be written", err)
	}
	defer os.RemoveAll(x.scratch)
	// A terminal that closes while the run waits is to leave nothing behind either.
	if !signal.Ignored(sys.Hangup) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, sys.Hangup)
		defer stop()
	}
	if strings.TrimSpace(text) == "" {
		return x.asMember(ctx)
	}
	pass, err := membership.ParsePass(text)
	if err != nil {
		return fmt.Errorf("$MESHD_PASS: %w", mistaken(text, err))
	}
	return x.asGuest(ctx, pass)
}

// alone decides what becomes of a run that the team may be unable to stop.
func (x *execution) alone(why string) error {
	if x.required {
		return fmt.Errorf("the command was not run, because of --require-team: %s", why)
	}
	x.warn(steer.Printable(why) + "; running all the same, out of the team's reach until that changes")
	return nil
}

func (x *execution) asMember(ctx context.Context) error {
	dir, err := x.dir()
	if err != nil || !dir.Exists() {
		if err := x.alone("$MESHD_PASS is not set, and this machine has no store"); err != nil {
			return err
		}
		return x.start(ctx, x.args, os.Environ())
	}
	x.lenient = true
	c, err := x.open()
	if err != nil {
		return err
	}
	behind, err := c.CatchUp(ctx)
	switch t := c.Team(); {
	case err != nil:
		return err
	case x.required && (!t.Sharing || t.Revoked()):
		behind = "this machine shares with no team"
	case x.required && behind == "" && !c.ReachesTeam(ctx):
		behind = "the daemon reaches no member"
	}
	if behind != "" {
		if err := x.alone(behind); err != nil {
			return err
		}
	}
	return x.inSession(ctx, dir)
}

func (x *execution) asGuest(ctx context.Context, pass membership.Pass) error {
	dir := store.Dir(filepath.Join(x.scratch, "store"))
	logger := slog.New(slog.NewTextHandler(x.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	guest, err := daemon.NewGuest(ctx, dir, x.Getenv("HOME"), x.Self, pass, logger)
	if err != nil {
		return fmt.Errorf("cannot make a temporary store: %w", err)
	}
	// The daemon outlasts a signal, which is for the command to act on.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer end()
	defer guest.Depart(life)
	running.Go(func() {
		if err := guest.Run(life); err != nil && life.Err() == nil {
			x.warn("the team can no longer reach this run: " + steer.Printable(err.Error()))
		}
	})
	running.Go(func() {
		if guest.AwaitRevocation(life) {
			x.warn("the pass " + pass.Name + " was revoked, so the team no longer sees or steers this run")
		}
	})
	select {
	case <-guest.CaughtUp:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(client.CatchUpWait):
		why := cmp.Or(guest.Trouble(), errors.New("no answer"))
		if err := x.alone(fmt.Sprintf("reached no member of %s in %s (%v)", pass.CollectiveName, human.Span(client.CatchUpWait), why)); err != nil {
			return err
		}
	}
	return x.inSession(ctx, dir)
}

// inSession runs the command as a session on a store, once that may start.
func (x *execution) inSession(ctx context.Context, dir store.Dir) error {
	cwd, _ := os.Getwd()
	paused, err := x.awaitFree(ctx, "meshd: waiting, as this run", func() (*steer.Message, error) { return client.Holding(dir, x.lane, cwd, time.Now()) })
	if paused || err != nil {
		return cmp.Or(err, errors.New("interrupted while paused, so the command was not run"))
	}
	agent := gate.Agent{ID: strings.ToLower(rand.Text()[:12]), Name: session.Exec, Lane: x.lane}
	g, err := gate.Open(string(dir))
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	s, err := g.Start(life, agent)
	if err != nil {
		return fmt.Errorf("cannot start a session: %w", err)
	}
	defer func() { _ = s.End(life) }() // It ends with this process anyway.
	go func() {
		// A session that is silent for a day is no longer listed.
		for life.Err() == nil {
			time.Sleep(time.Hour)
			_, _ = g.Start(life, agent)
		}
	}()
	env := append(os.Environ(), "MESHD_HOME="+string(dir), "MESHD_SESSION="+agent.ID, session.ExecVariable+"="+agent.ID)
	if x.lane != "" {
		env = append(env, "MESHD_LANE="+x.lane)
	}
	run := x.hooked(dir, env)
	defer func() {
		if err := run.Keep(); err != nil {
			x.warn(steer.Printable(err.Error()))
		}
	}()
	return x.start(ctx, run.Args, run.Env)
}

// hooked gives a harness its hooks for this run, where it can have them.
func (x *execution) hooked(dir store.Dir, env []string) install.Run {
	// Of two values the later counts, which not every reader knows.
	env = (&exec.Cmd{Env: env}).Environ()
	plain := install.Run{Args: x.args, Env: env}
	if _, role := harnesses.Identify(x.args); role == harness.Other {
		return plain
	}
	run := plain
	hook, err := x.program("meshd-hook")
	if err == nil {
		run, err = setups.HookRun(x.args, env, string(dir), hook, filepath.Join(x.scratch, "hooks"))
	}
	if err != nil && !errors.Is(err, setups.ErrNoHarness) {
		why, _, _ := strings.Cut(err.Error(), "\n")
		x.warn(steer.Printable(why) + "; a stop holds it, but a pause or a veto does not")
	}
	return run
}

func (x *execution) start(ctx context.Context, args, env []string) error {
	if ctx.Err() != nil {
		return errors.New("interrupted, so the command was not run")
	}
	var err error
	if x.ended, err = child.Run(args, env, x.Stdin, x.Stdout, x.Stderr); err != nil {
		fmt.Fprintln(x.Stderr, "meshd: "+steer.Printable(err.Error()))
	}
	return exit(x.ended.Status)
}
