package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/install"
	"meshd/internal/service"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

func (a *app) invite() *cobra.Command {
	var role, replace string
	var uses int
	expires := duration{Duration: 24 * time.Hour}
	cmd := &cobra.Command{
		Use:     "invite",
		Short:   "Make a ticket that lets a machine join",
		Long:    "Make a ticket for meshd join. It is a secret, and works while this machine's daemon runs.\n" + startsService,
		Example: "  meshd invite --role steer\n  meshd invite --uses 10 --expires 7d\n  meshd invite --replace ben",
		Args:    arity(0, 0),
	}
	cmd.RunE = a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
		granted, err := grantable(role)
		switch {
		case err != nil:
			return err
		case uses < 1:
			return usagef("--uses is %s, and must be at least 1", strconv.Itoa(uses))
		case expires.Duration == 0:
			return usagef("--expires must be above %s", "0")
		case cmd.Flags().Changed("replace") && uses > 1:
			return usagef("--replace makes a ticket for one machine, and does not go with %s", "--uses")
		}
		a.startFirstDaemon(ctx, c)
		var made client.Invitation
		if cmd.Flags().Changed("replace") {
			if !cmd.Flags().Changed("role") {
				granted = ""
			}
			made, err = c.Reinvite(ctx, replace, granted, expires.Duration)
		} else {
			made, err = c.Invite(ctx, granted, expires.Duration, uses)
		}
		if err != nil {
			return err
		}
		a.warnOfTicket(c.Team(), made)
		return emit(a, made, func() {
			a.say(fmt.Sprintf("invite %s: role %s, %s, until %s. On the new machine:", made.ID, made.Role, human.Count(uses, "use"), human.Clock(made.Expires, time.Now())),
				"", a.toPaste("  meshd join "+made.Ticket), "")
			if old := c.Team().Roster.Name(made.Replaces); old != "" {
				a.say(fmt.Sprintf("The joiner becomes %s, and the old machine (%s) is revoked at that moment. The ticket that it came in with ends then too.", old, made.Replaces.Short()))
			}
		})
	})
	cmd.Flags().StringVar(&replace, "replace", "", "the joiner takes the `name` and role of this member, whose old machine is revoked")
	cmd.Flags().StringVar(&role, "role", string(membership.Member), "the joiner's `role`: admin, steer, member or observe")
	cmd.Flags().Var(&expires, "expires", "how long the ticket works")
	cmd.Flags().IntVar(&uses, "uses", 1, "how many machines may join with it")
	cmd.AddCommand(a.inviteList(), a.inviteWithdraw())
	return a.forPeople(cmd)
}

const startsService = "If no daemon has ever run here, it installs the service, unless --store or $MESHD_HOME names a store elsewhere."

// startFirstDaemon starts the service on a machine that has never had a daemon, since nobody can come in without one.
// A store that is not in the usual place may be a trial, and gets no lasting service unasked.
func (a *app) startFirstDaemon(ctx context.Context, c *client.Client) {
	usual, _ := store.Locate("", func(name string) string { // With no home there is no such place.
		if name == "MESHD_HOME" {
			return ""
		}
		return a.Getenv(name)
	})
	if !install.SameFile(string(usual), string(c.Dir())) || !c.AwaitsDaemon(ctx) {
		return
	}
	switch s, err := a.installService(ctx); {
	case err == nil:
		a.warn("this machine had no daemon, so it now has the service " + steer.Printable(s.Path) + ", which meshd service uninstall removes; its own agents still need meshd setup")
	case !errors.Is(err, service.ErrNoManager):
		a.warn("cannot start the daemon: " + steer.Printable(err.Error()))
	}
}

// warnOfTicket says which ways in a ticket lacks, and which do not work yet.
func (a *app) warnOfTicket(t status.Team, made client.Invitation) {
	if !made.Network.Running {
		a.warn("the daemon is not running: the ticket works once it runs at this machine's present addresses; start it with meshd setup, or meshd run")
	} else {
		for _, relay := range made.Away {
			a.warn(fmt.Sprintf("the relay %s is not connected, so the ticket works through it only once it is: meshd ping %[1]s says why", relay))
		}
	}
	if !made.Public {
		a.warn("the ticket has only private addresses, so it works on this network or VPN alone; " + reachAdvice(t, made.Network))
	}
	if len(made.LeftOut) > 0 {
		a.warn("the team's relays have more addresses than a ticket can hold, so it leaves out " + words.Hosts(made.LeftOut))
	}
	if len(made.Network.Unannounced) > 0 {
		a.warn(words.Unannounced(made.Network.Unannounced) + "; " + words.ChooseAddrs)
	}
}

// reachAdvice says how to become reachable from anywhere.
func reachAdvice(t status.Team, n status.Network) string {
	for _, m := range t.Peers() {
		if p := n.Peers[m.Key]; p.Relay && !p.Left {
			return fmt.Sprintf("the relay %s has no public address: set announce in its config.toml", m.Name)
		}
	}
	return "for one that works from anywhere, run meshd init --relay on a machine with a public address, and meshd members add here"
}

func grantable(text string) (membership.Role, error) {
	role, err := membership.ParseRole(text)
	if err == nil && role == membership.Revoked {
		err = errors.New("revoked is not a role that can be given: use meshd members revoke")
	}
	if err != nil {
		return "", usageError{err}
	}
	return role, nil
}

func (a *app) inviteList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tickets from this machine that still work",
		Example: "  meshd invite list",
		Args:    arity(0, 0),
		RunE: a.withStore(func(_ context.Context, c *client.Client, _ []string) error {
			invites, err := c.Invites()
			if err != nil {
				return err
			}
			return emit(a, append([]team.Invite{}, invites...), func() {
				rows := [][]string{{"ID", "ROLE", "USED", "MADE", "EXPIRES"}}
				for _, i := range invites {
					rows = append(rows, []string{i.ID, string(i.Role), fmt.Sprintf("%d of %d", i.Used, i.Uses), human.Ago(i.Created, time.Now()), human.Ago(i.Expires, time.Now())})
				}
				if len(invites) == 0 {
					rows = [][]string{{"no open invites"}}
				}
				a.table("", rows)
			})
		}),
	}
}

func (a *app) inviteWithdraw() *cobra.Command {
	return a.forPeople(&cobra.Command{
		Use:     "withdraw ID",
		Short:   "Make a ticket stop working",
		Example: "  meshd invite withdraw 3fa1",
		Args:    arity(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, args []string) error {
			invite, err := c.Withdraw(ctx, args[0])
			if err != nil {
				return err
			}
			return emit(a, invite, func() {
				a.say(fmt.Sprintf("withdrew invite %s; %s had joined with it", invite.ID, human.Count(invite.Used, "machine")))
			})
		}),
	})
}
