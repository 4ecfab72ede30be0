package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

func (a *app) requests() *cobra.Command {
	return a.forPeople(&cobra.Command{
		Use:   "requests",
		Short: "List the calls that wait for an answer",
		Long: `List the tool calls that a rule, or a veto with --ask, holds until a person answers.
The roles steer and admin see every machine's. Any other sees only its own machine's.`,
		Example: "  meshd requests\n  meshd allow 5c0e71aa",
		Args:    arity(0, 0),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, _ []string) error {
			s, err := c.Look(ctx)
			if err != nil {
				return err
			}
			if s.Answers() && !s.Network.Running {
				a.warn("no daemon answers, so the other machines' requests are missing: meshd run")
			}
			requests := client.RequestsOf(c.Dir(), s)
			return emit(a, requests, func() { a.printRequests(requests, s.Now) })
		}),
	})
}

func (a *app) printRequests(requests []status.Request, now time.Time) {
	if len(requests) == 0 {
		a.say("no call waits for an answer")
		return
	}
	rows := [][]string{{"ID", "MACHINE", "SESSION", "RULE", "ASKED", "STATE", "COMMAND"}}
	for _, r := range requests {
		rows = append(rows, []string{fmt.Sprintf("%.8s", r.ID), r.Machine, fmt.Sprintf("%.8s", r.Session), r.Rule, human.Ago(r.Since, now), words.RequestState(r), r.Call()})
	}
	a.table("", rows)
}

func (a *app) allow() *cobra.Command {
	var s sending
	var rule, command string
	cmd := &cobra.Command{
		Use:   "allow REQUEST",
		Short: "Let one call through that a rule or a standing veto holds",
		Long: `Let the call of a request go on. If it has been refused meanwhile, the same call is let through once.

With --rule and --command, the argument is a member or a session, and one such call is allowed
there in advance, even under a rule that blocks. Every part of the call that the rule matches
must be that very command. The team sees the command as you type it.

A pause, another rule and the harness's own permission prompt still apply.`,
		Example: `  meshd allow 5c0e71aa
  meshd allow cy --rule freeze --command 'git push origin hotfix'`,
		Args: arity(1, 1),
	}
	cmd.RunE = a.withStoreAnyway(func(ctx context.Context, c *client.Client, args []string) (err error) {
		if s.lifetime.given && (s.lifetime.Duration < time.Millisecond || s.lifetime.Duration > steer.TTL) {
			return usagef("--for is %s, and must be above 0 and at most 24h", s.lifetime.Duration.String())
		}
		var order steer.Order
		matches := true
		if cmd.Flags().Changed("rule") || cmd.Flags().Changed("command") {
			order, matches, err = c.AllowOrder(ctx, args[0], rule, command, s.lifetime.Duration)
		} else {
			order, err = c.AnswerOrder(ctx, steer.Allow, args[0], "", s.lifetime.Duration)
		}
		if err != nil {
			return err
		}
		if !matches {
			a.warn(steer.Printable(rule) + " does not seem to match that command, so this may never be used: meshd check tries it")
		}
		return a.send(ctx, c, order, s.timeout.Duration)
	})
	s.waits(cmd, steer.Order{Kind: steer.Allow})
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return cmp.Or(unquotedPattern(a.Args, nil), err) })
	cmd.Flags().StringVar(&rule, "rule", "", "the `name` of the rule, or the key or id of the standing veto")
	cmd.Flags().StringVar(&command, "command", "", "the shell `text` of the one command, in quotes")
	cmd.Flags().Var(&s.lifetime, "for", "how long it may stay unused, up to 24h (default 30m)")
	return a.forPeople(cmd)
}

func (a *app) deny() *cobra.Command {
	var s sending
	cmd := &cobra.Command{
		Use:     "deny REQUEST [TEXT]",
		Short:   "Refuse a call that waits for an answer",
		Long:    "Refuse the call of a request. The agent is given the text as the reason.",
		Example: `  meshd deny 5c0e71aa "not before the migration has run"`,
		Args:    arity(1, math.MaxInt),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, args []string) error {
			order, err := c.AnswerOrder(ctx, steer.Deny, args[0], strings.Join(args[1:], " "), 0)
			if err != nil {
				return err
			}
			return a.send(ctx, c, order, s.timeout.Duration)
		}),
	}
	s.waits(cmd, steer.Order{Kind: steer.Deny})
	return a.forPeople(cmd)
}
