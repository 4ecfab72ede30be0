package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/sys/child"
	"meshd/steer"
)

const (
	onlyStops  = "; a stop holds it, but a pause or a veto does not"
	hookAdvice = "a harness starts its hooks only with a home that it can write to, and with meshd-hook in sight"
)

// An execution is one run of meshd exec.
type execution struct {
	*app
	args     []string
	lane     string
	required bool
	// scratch is removed at the end.
	scratch string
	started bool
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
			x.args, x.lane = args, cmp.Or(x.lane, a.Getenv("MESHD_LANE"))
			if x.lane != "" {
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
	var remove func()
	if x.scratch, remove, err = makeScratch(); err != nil {
		return err
	}
	defer remove()
	// A terminal that closes while the run waits is to leave nothing behind either.
	if !signal.Ignored(sys.Hangup) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, sys.Hangup)
		defer stop()
	}
	if strings.TrimSpace(text) == "" {
		return x.asMember(ctx)
	}
	return x.visit(ctx, text, x.scratch, x.alone, func(dir store.Dir) error { return x.inSession(ctx, dir) })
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
		return x.start(ctx, x.args, os.Environ(), func(int) bool { return false })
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
	run, warned := x.hooked(dir, env)
	defer func() {
		if err := run.Keep(); err != nil {
			x.warn(steer.Printable(err.Error()))
		}
	}()
	job := client.Job{Dir: dir, Home: x.Getenv("HOME"), Session: agent.ID}
	if !warned {
		defer x.watchHooks(life, job)()
	}
	return x.start(ctx, run.Args, run.Env, job.Cancel)
}

// watchHooks warns of a harness whose hook does not fire, while the job runs or else when the function that it returns is called.
func (x *execution) watchHooks(ctx context.Context, job client.Job) (finish func()) {
	ctx, stop := context.WithCancel(ctx)
	program, role := harnesses.Identify(x.args)
	// A harness with a person at it may be showing them a dialog.
	attended := x.terminal() && (program.IsHeadless == nil || !program.IsHeadless(x.args))
	var warned bool
	var watching sync.WaitGroup
	watching.Go(func() {
		if a, found := job.AwaitUnguarded(ctx, attended); found {
			warned = true
			x.warn("no hook covers " + a.Harness + ": " + steer.Printable(a.Why) + onlyStops + "\nhint: " + hookAdvice)
		}
	})
	return func() {
		stop()
		watching.Wait()
		if !warned && role != harness.Other && x.started && !job.HookFired() {
			x.warn("the hook never fired in " + program.Name + ", so no pause, veto or rule held any of its calls\nhint: " + hookAdvice)
		}
	}
}

// hooked gives a harness its hooks for this run, where it can have them.
func (x *execution) hooked(dir store.Dir, env []string) (run install.Run, warned bool) {
	// Of two values the later counts, which not every reader knows.
	env = (&exec.Cmd{Env: env}).Environ()
	plain := install.Run{Args: x.args, Env: env}
	if _, role := harnesses.Identify(x.args); role == harness.Other {
		return plain, false
	}
	run = plain
	hook, err := x.program("meshd-hook")
	if err == nil {
		run, err = setups.HookRun(x.args, env, string(dir), hook, filepath.Join(x.scratch, "hooks"))
	}
	if err != nil && !errors.Is(err, setups.ErrNoHarness) {
		why, _, _ := strings.Cut(err.Error(), "\n")
		x.warn(steer.Printable(why) + onlyStops)
		return run, true
	}
	return run, false
}

func (x *execution) start(ctx context.Context, args, env []string, cancel func(pid int) bool) error {
	if ctx.Err() != nil {
		return errors.New("interrupted, so the command was not run")
	}
	var err error
	if x.ended, err = child.Run(args, env, x.Stdin, x.Stdout, x.Stderr, cancel); err != nil {
		fmt.Fprintln(x.Stderr, "meshd: "+steer.Printable(err.Error()))
	} else {
		x.started = true
	}
	return exit(x.ended.Status)
}
