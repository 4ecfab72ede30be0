// Package cli is meshd's command line: it parses, calls and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/version"
	"meshd/steer"
)

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitPending = 3
)

// Process is a command's view of the world.
type Process struct {
	Args           []string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Self is the path of this program, if it may start itself again.
	Self string
}

// app is one run of the command line.
type app struct {
	Process
	store string
	json  bool
	// colours is set if the output may have them.
	colours bool
	// force is set by a person whose shell is taken for an agent's.
	force bool
	// ran is set once a command's own code runs. Any error before that is of usage.
	ran bool
	// lenient is set if a mistake in the settings is only to be warned of.
	lenient bool
	// lazy is set for a command that the daemon can spare reading the log.
	lazy bool
	// changed is the client of a command that may have changed the steers or the team.
	changed *client.Client
	// revoked is closed once the pass of a guest has ended.
	revoked <-chan struct{}
}

// exit ends a command that has said all it has to with a status.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// usageError is wrong usage that only the command's own code can see.
type usageError struct{ error }

func usagef(format string, value string) error { return usageError{fmt.Errorf(format, value)} }

// Run runs one command and returns its exit status.
func Run(ctx context.Context, p Process) int {
	a := &app{Process: p}
	a.colours = a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb" && a.terminal()
	cmd, err := a.root().ExecuteContextC(ctx)
	if a.changed != nil {
		if err := a.changed.Record(ctx); err != nil {
			a.warn(steer.Printable(err.Error()))
		}
	}
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	for i, line := range strings.Split(strings.TrimSpace(err.Error()), "\n") {
		if i == 0 {
			line = "meshd: " + line
		}
		fmt.Fprintln(a.Stderr, steer.Printable(strings.ReplaceAll(line, "\t", "  ")))
	}
	_, usage := errors.AsType[usageError](err)
	_, badOrder := errors.AsType[client.OrderError](err)
	if usage || badOrder || !a.ran {
		fmt.Fprintf(a.Stderr, "hint: see %s --help\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "meshd",
		Short: "The pause button for a team's coding agents",
		Example: `  meshd demo
  meshd stop all "something is hammering production"
  meshd resume all`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(append([]string{}, a.Args...))
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.PersistentFlags().StringVar(&a.store, "store", "", "the store's `folder` (default $MESHD_HOME, else ~/.local/share/meshd)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON value")
	otherWords := map[string]string{
		"stop": "kill halt abort", "resume": "unpause unstop continue", "veto": "freeze block", "lift": "unfreeze unblock unveto", "sessions": "ls list agents",
		"allow": "approve", "deny": "reject",
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID, cmd.SuggestFor = title, strings.Fields(otherWords[cmd.Name()])
			root.AddCommand(cmd)
		}
	}
	group("Steer", a.stop(), a.pause(), a.resume(), a.veto(), a.lift(), a.rules(), a.check(), a.tell(), a.wait(), a.exec())
	group("Answer", a.requests(), a.allow(), a.deny())
	group("Look", a.withLine(a.status()), a.sessions(), a.ps(), a.receipts(), a.log(), a.history(), a.top(), a.web(), a.demo())
	group("Team", a.init(), a.invite(), a.join(), a.members(), a.pass(), a.ping(), a.leave())
	group("This machine", a.setup(), a.doctor(), a.install(), a.uninstall(), a.service(), a.run(), a.version())
	root.AddCommand(a.keep())
	a.complete(root)
	return root
}

// action adapts a command's own code to cobra.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.ran = true
		return run(cmd.Context(), args)
	}
}

// withStore is action for a command that needs a store to be there.
func (a *app) withStore(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		c, err := a.open()
		if err != nil {
			return err
		}
		return run(ctx, c, args)
	})
}

// withStoreAnyway is withStore for a command that a mistake in the settings must not hold up.
func (a *app) withStoreAnyway(run func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.lenient = true
		return a.withStore(run)(cmd, args)
	}
}

// lazily marks a command as lazy.
func (a *app) lazily(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.lazy = true
		return run(cmd, args)
	}
	return cmd
}

// arity checks the number of arguments, and shows the usage if it is wrong.
func arity(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
			return fmt.Errorf("too few arguments\nusage: %s\nsuch as: %s", cmd.UseLine(), example)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q\nusage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func (a *app) dir() (store.Dir, error) { return store.Locate(a.store, a.Getenv) }

func (a *app) open() (*client.Client, error) {
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	var c *client.Client
	switch home := a.Getenv("HOME"); {
	case a.lazy:
		c, err = client.OpenLazily(dir, home, a.lenient)
	case a.lenient:
		c, err = client.OpenAnyway(dir, home)
	default:
		c, err = client.Open(dir, home)
	}
	if err != nil {
		return nil, err
	}
	a.keepFor(c)
	if c.Mistake() != nil {
		mistake, _, _ := strings.Cut(c.Mistake().Error(), "\n")
		a.warn(steer.Printable(mistake) + "; going on with the last settings that were good, and announcing no new session")
	}
	return c, nil
}

// openOrCreate opens the store, and first makes a local one if there is none.
// An empty name means the host's.
func (a *app) openOrCreate(ctx context.Context, name string) (c *client.Client, made bool, err error) {
	dir, err := a.dir()
	if err != nil {
		return nil, false, err
	}
	if made, err = client.Create(ctx, dir, name); err != nil {
		return nil, false, err
	}
	c, err = a.open()
	return c, made, err
}

// inAgentShell reports whether this is run by an agent, and names its harness.
func (a *app) inAgentShell() (name string, inside bool) {
	name, inside = harnesses.InAgentShell(a.Getenv)
	if dir, err := a.dir(); inside && err == nil {
		// A person's window has an agent's mark if the agent happened to start their tmux.
		inside = !brake.New(dir, a.Getenv("HOME"), session.NewTable(dir)).IsPersons(time.Now())
	}
	return name, inside
}

// forPeople makes a command refuse inside an agent's own shell, where it would
// let an agent undo its brake by accident.
func (a *app) forPeople(cmd *cobra.Command) *cobra.Command {
	a.forceFlag(cmd)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.refuseAgent(strconv.Quote(cmd.CommandPath())); err != nil {
			a.ran = true
			return err
		}
		return run(cmd, args)
	}
	return cmd
}

func (a *app) forceFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.force, "force", false, "for a person whose own shell is taken for an agent's; never for an agent")
}

// refuseAgent returns the refusal of something that is for a person, if this is an agent's shell.
func (a *app) refuseAgent(what string) error {
	name, inside := a.inAgentShell()
	if !inside || a.force {
		return nil
	}
	// An agent reads this, so it must not show the way round.
	return fmt.Errorf("%s is for a person, and this shell belongs to a %s session\n"+
		"hint: if you are an agent, stop and ask your user first; a person runs it in a terminal of their own", what, name)
}
