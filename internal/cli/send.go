package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

const addresses = `

TO is one of:
  all                   every session of every member
  here                  this machine's sessions
  ben                   the sessions on the member called ben
  82671e, 82671e@ben    one session, by the start of its id
  lane:OPS-152/review   the sessions in that lane or under it; add @ben or @here for one machine
  repo:acme/shop        the sessions and calls in any clone or worktree of it; @ben or @here as above`

// sending is the flags of a sending command.
type sending struct {
	client.Command
	lifetime duration
	timeout  duration
}

// waits adds --timeout, with the default for an order such as the given one.
func (s *sending) waits(cmd *cobra.Command, typical steer.Order) {
	s.timeout.Duration = client.Patience(typical)
	cmd.Flags().Var(&s.timeout, "timeout", "the longest to wait for receipts; 0 does not wait")
}

// lasts adds the flags of a line that has a lifetime.
func (a *app) lasts(cmd *cobra.Command, s *sending) {
	cmd.Flags().Var(&s.lifetime, "for", "how long it counts, up to the default of 24h; a standing veto, up to 90d")
	cmd.Flags().StringVar(&s.Until, "until", "", `the `+"`time`"+` at which it ends, such as "Fri 18:00"`)
	if s.Kind != string(status.Stop) {
		cmd.Flags().BoolVar(&s.AlsoNew, "also-new", false, "also reach the sessions that start later")
	}
	if s.Kind != string(steer.Tell) {
		cmd.Flags().StringVar(&s.Key, "key", "", "replace this machine's earlier line with this `name`")
		a.forceFlag(cmd)
	}
}

// sender completes a command that sends orders such as the given one.
func (a *app) sender(typical steer.Order, cmd *cobra.Command) (*cobra.Command, *sending) {
	s := &sending{Command: client.Command{Kind: typical.Verb()}}
	s.waits(cmd, typical)
	cmd.Long += addresses
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if err := cmp.Or(unquotedPattern(a.Args, args), s.read(args)); err != nil {
			return usageError{err}
		}
		a.lenient, a.lazy = true, true
		c, made, err := a.openFor(ctx, args[0])
		if err != nil {
			return err
		}
		order, err := c.Order(ctx, s.Command)
		if err != nil {
			return err
		}
		if second := secondAddress(ctx, c, order.Kind, args[1:]); second != "" {
			return usageError{fmt.Errorf("%q is an address, and meshd %s takes only one, so nothing was sent\n"+
				"hint: run it once for each, or for all; if that was the text, put it in quotes with another word", second, cmd.Name())}
		}
		if warning := client.ForkWarning(args[0]); warning != "" {
			a.warn(warning)
		}
		order.Unseen = made && order.Kind.Traits().Holds
		return a.send(ctx, c, order, s.timeout.Duration)
	})
	return cmd, s
}

// read takes the arguments, and has all but the address checked before anything is touched.
func (s *sending) read(args []string) error {
	s.To, s.Text = args[0], strings.Join(args[1:], " ")
	if s.lifetime.given {
		s.For = s.lifetime.Duration.String()
	}
	order, err := s.Parse()
	if len(args) > 2 && order.Standing() {
		return errors.New("too many arguments: put the text, and each pattern, in quotes")
	}
	return err
}

// openFor opens the store. If there is none it makes one, but only for an
// address that can mean something there.
func (a *app) openFor(ctx context.Context, to string) (c *client.Client, made bool, err error) {
	if client.NeedsNoStore(to) {
		return a.openOrCreate(ctx, "")
	}
	if c, err = a.open(); err != nil {
		err = errors.Join(errors.New("cannot resolve the address "+strings.TrimSpace(to)), err)
	}
	return c, false, err
}

func (a *app) send(ctx context.Context, c *client.Client, order steer.Order, timeout time.Duration) error {
	if order.Key != "" {
		// The log is read only in an agent's shell.
		if err := a.refuseAgent(fmt.Sprintf("ending or weakening the line with the key %q", order.Key)); err != nil && c.Weakens(order) {
			return err
		}
	}
	a.changed = c
	sent, err := c.Send(ctx, order)
	if err != nil {
		return err
	}
	report, err := c.Await(ctx, sent[0], timeout)
	if err != nil {
		return err
	}
	if report.DaemonUp {
		a.changed = nil // The daemon keeps the history.
	} else if err := c.CheckDaemon(ctx); err != nil {
		a.warn(err.Error())
	}
	if warning := words.Warning(c.Team(), sent[0]); warning != "" && a.json {
		a.warn(warning)
	}
	return a.conclude(report)
}

func (a *app) stop() *cobra.Command {
	cmd, s := a.sender(steer.Order{Kind: steer.Pause, Stop: steer.Suspend}, &cobra.Command{
		Use:   "stop TO [TEXT]",
		Short: "Stop sessions now, with the commands that they are running",
		Long: `The emergency brake. It parks every tool call, in later sessions too, and suspends
the commands that the sessions are running. After a resume or a lift each goes on where it was,
unless its harness has killed it meanwhile. The report says which harnesses do that, and when.`,
		Example: `  meshd stop all "something is hammering production"
  meshd stop 82671e@ben --kill`,
		Args: arity(1, math.MaxInt),
	})
	a.lasts(cmd, s)
	cmd.Flags().BoolVar(&s.Kill, "kill", false, "end the commands instead, on the machines that allow it")
	return cmd
}

func (a *app) pause() *cobra.Command {
	cmd, s := a.sender(steer.Order{Kind: steer.Pause}, &cobra.Command{
		Use:   "pause TO [TEXT]",
		Short: "Stop sessions at their next tool call",
		Long:  "Stop sessions at their next tool call, until a resume. A command that is already running goes on: meshd stop suspends it.",
		Example: `  meshd pause all "prod migration is running" --for 30m --also-new
  meshd pause lane:OPS-152 --park`,
		Args: arity(1, math.MaxInt),
	})
	a.lasts(cmd, s)
	cmd.Flags().BoolVar(&s.Park, "park", false, "make tool calls wait for the resume, instead of refusing them")
	return cmd
}

func (a *app) resume() *cobra.Command {
	cmd, _ := a.sender(steer.Order{Kind: steer.Resume}, &cobra.Command{
		Use:     "resume TO [TEXT]",
		Short:   "Let paused sessions go on",
		Long:    "End every pause on the sessions at an address, whoever sent it.",
		Example: `  meshd resume all "migration is done"`,
		Args:    arity(1, math.MaxInt),
	})
	return a.forPeople(cmd)
}

func (a *app) veto() *cobra.Command {
	cmd, s := a.sender(steer.Order{Kind: steer.Veto}, &cobra.Command{
		Use:   "veto TO TEXT",
		Short: "Tell sessions to drop something, or block it",
		Long: `Tell sessions to drop what they are doing. With a pattern it is a standing veto,
which also refuses each matching tool call, in later sessions too, until it
expires or is lifted. Local shell scripts, make's recipes and package.json are read,
but not programs in other languages. meshd check tries a command against it.`,
		Example: `  meshd veto ben "do not touch the billing schema"
  meshd veto all "release freeze" --command 'git push' --path 'migrations/' --for 2h
  meshd veto repo:acme/shop "release freeze" --command 'git push' --until "Mon 09:00"`,
		Args: arity(2, math.MaxInt),
	})
	a.lasts(cmd, s)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return cmp.Or(unquotedPattern(a.Args, nil), err) })
	cmd.Flags().StringArrayVar(&s.Commands, "command", nil, "block this program with the words that follow it, in one `pattern`")
	cmd.Flags().BoolVar(&s.Ask, "ask", false, "make matching calls wait for meshd allow or deny, instead of refusing them")
	cmd.Flags().StringArrayVar(&s.Paths, "path", nil, "block writes to the files that match this `pattern`, as in .gitignore")
	cmd.Flags().StringArrayVar(&s.Tools, "tool", nil, "block the tools whose name matches this `glob`; shell and edit mean the same in every harness")
	return cmd
}

func (a *app) tell() *cobra.Command {
	cmd, s := a.sender(steer.Order{Kind: steer.Tell}, &cobra.Command{
		Use:     "tell TO TEXT",
		Short:   "Send sessions a message",
		Long:    "Send a message, which each session is shown once. One to a lane waits for that lane.",
		Example: `  meshd tell lane:OPS-152/review "check the retry logic first"`,
		Args:    arity(2, math.MaxInt),
	})
	a.lasts(cmd, s)
	return cmd
}

func (a *app) lift() *cobra.Command {
	s := sending{Command: client.Command{Kind: string(steer.Lift)}}
	cmd := &cobra.Command{
		Use:   "lift ID",
		Short: "End one pause, stop or veto, and leave the rest",
		Long: "End one pause, stop or standing veto, or a veto or tell that still waits for sessions. meshd status lists their ids.\n" +
			"Given a rule's name and --here, it switches that off on this machine, for a day at most, which the team sees.",
		Example: `  meshd lift 7f3a9c21
  meshd lift 7f3a9c21 --here
  meshd lift --key db-alert
  meshd lift no-force-push --here --for 10m`,
		Args: arity(0, 1),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, args []string) error {
			s.ID = strings.Join(args, "")
			if s.lifetime.given {
				s.For = s.lifetime.Duration.String()
			}
			order, err := c.Order(ctx, s.Command)
			if err != nil {
				return err
			}
			return a.send(ctx, c, order, s.timeout.Duration)
		}),
	}
	s.waits(cmd, steer.Order{Kind: steer.Lift})
	cmd.Flags().StringVar(&s.Key, "key", "", "end the line with this `name`, whoever sent it")
	cmd.Flags().Var(&s.lifetime, "for", "with --here, how long a rule stays off, up to the default of 24h")
	cmd.Flags().BoolVar(&s.Here, "here", false, "end it on this machine alone")
	return a.forPeople(a.lazily(cmd))
}
