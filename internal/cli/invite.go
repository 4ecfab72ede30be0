package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

type invitation struct {
	team.Invite
	Ticket string `json:"ticket"`
}

func (a *app) invite() *cobra.Command {
	var role string
	var uses int
	expires := duration{Duration: 24 * time.Hour}
	cmd := &cobra.Command{
		Use:     "invite",
		Short:   "Make a ticket that lets a machine join",
		Long:    "Make a ticket for meshd join. It is a secret, and works while this machine's daemon runs.",
		Example: "  meshd invite --role steer\n  meshd invite --uses 10 --expires 7d",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			granted, err := grantable(role)
			switch {
			case err != nil:
				return err
			case uses < 1:
				return usagef("--uses is %s, and must be at least 1", strconv.Itoa(uses))
			case expires.Duration == 0:
				return usagef("--expires must be above %s", "0")
			}
			addrs, err := a.inviteAddrs(ctx, c, granted)
			if err != nil {
				return err
			}
			var made invitation
			err = c.Edit(ctx, func(t *team.Team) error {
				invite, ticket, err := t.Invite(granted, expires.Duration, uses, addrs, c.Now())
				if err == nil {
					made = invitation{invite, ticket.String()}
				}
				return err
			})
			if err != nil {
				return err
			}
			return emit(a, made, func() {
				a.say(fmt.Sprintf("invite %s: role %s, %s, until %s. On the new machine:", made.ID, made.Role, human.Count(uses, "use"), human.Clock(made.Expires, c.Now())),
					"", "  meshd join "+made.Ticket, "")
			})
		}),
	}
	cmd.Flags().StringVar(&role, "role", string(membership.Member), "the joiner's `role`: admin, steer, member or observe")
	cmd.Flags().Var(&expires, "expires", "how long the ticket works")
	cmd.Flags().IntVar(&uses, "uses", 1, "how many machines may join with it")
	cmd.AddCommand(a.inviteList(), a.inviteWithdraw())
	return a.forPeople(cmd)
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

// inviteAddrs returns where a joiner is to find this machine.
func (a *app) inviteAddrs(ctx context.Context, c *client.Client, role membership.Role) ([]string, error) {
	roster := c.Team().Roster()
	if roster == nil {
		return nil, errors.New("this machine is in no team\nhint: meshd init COLLECTIVE founds one")
	}
	if err := roster.CanAdmit(c.Team().Key(), role); err != nil {
		return nil, err
	}
	if c.Shared() == nil {
		return nil, errors.New("this machine opens no network socket\nhint: set share = \"team\" in " + c.Dir().Path("config.toml"))
	}
	n := c.Wake(ctx)
	switch {
	case n.Trouble != "":
		return nil, errors.New("the daemon is off the network: " + n.Trouble)
	case len(n.Addrs) == 0:
		return nil, errors.New("a ticket holds the daemon's addresses, and it has none\nhint: start it with meshd run or meshd setup")
	case !n.Running:
		a.warn("the daemon is not running: the ticket has its last addresses, and works once it runs there again")
	}
	if !slices.ContainsFunc(n.Addrs, mesh.Public) {
		a.warn("all of this machine's addresses are private, so the joiner must be on the same network or VPN; a member that runs with --relay lifts that")
	}
	return n.Addrs, nil
}

func (a *app) inviteList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tickets from this machine that still work",
		Example: "  meshd invite list",
		Args:    arity(0, 0),
		RunE: a.withStore(func(_ context.Context, c *client.Client, _ []string) error {
			invites, err := c.Team().Invites(c.Now())
			if err != nil {
				return err
			}
			return emit(a, append([]team.Invite{}, invites...), func() {
				rows := [][]string{{"ID", "ROLE", "USED", "MADE", "EXPIRES"}}
				for _, i := range invites {
					rows = append(rows, []string{i.ID, string(i.Role), fmt.Sprintf("%d of %d", i.Used, i.Uses), human.Ago(i.Created, c.Now()), human.Ago(i.Expires, c.Now())})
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
			var invite team.Invite
			err := c.Edit(ctx, func(t *team.Team) (err error) {
				invite, err = t.Withdraw(args[0])
				return err
			})
			if err != nil {
				return err
			}
			return emit(a, invite, func() {
				a.say(fmt.Sprintf("withdrew invite %s; %s had joined with it", invite.ID, human.Count(invite.Used, "machine")))
			})
		}),
	})
}
