package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/mesh"
)

type offered struct {
	Name  string         `json:"name"`
	Node  membership.Key `json:"node"`
	Offer string         `json:"offer"`
}

func (a *app) offer(ctx context.Context, c *client.Client, name string, listen, announce []string) error {
	offer, leftOut, err := c.Offer(ctx, name, listen, announce)
	if err != nil {
		return err
	}
	if len(leftOut) > 0 {
		a.warn(words.Unannounced(leftOut) + "; " + words.ChooseAddrs)
	}
	if len(announce)+len(c.Config().Announce) == 0 && !slices.ContainsFunc(offer.Addrs, mesh.Public) {
		a.warn(words.RelayUnseen + ": run this again with --announce HOST")
	}
	next := "next: meshd setup   (starts the daemon; the firewall must let its port in, TCP and UDP)"
	if c.Network(ctx).Running {
		next = "next: meshd service restart, if the addresses have changed since the daemon started"
	}
	return emit(a, offered{offer.Name, offer.Node, offer.String()}, func() {
		a.say(fmt.Sprintf("%s (%s) is a relay that waits to be added to a team", offer.Name, offer.Node.Short()), "", next,
			"then, on an admin's machine (the offer is a secret, and works once):", "",
			a.toPaste("  meshd members add "+offer.String()), "")
	})
}

type enlisted struct {
	Name string          `json:"name"`
	Node membership.Key  `json:"node"`
	Role membership.Role `json:"role"`
}

func (a *app) membersAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add OFFER",
		Short:   "Dial a relay, and admit it",
		Long:    "Dial the machine on which meshd init --relay printed the offer, and admit it. Its daemon must be running. An OFFER of - is read from standard input.",
		Example: "  meshd members add meshdoffer1...",
		Args:    arity(1, math.MaxInt),
	}
	role := cmd.Flags().String("role", string(membership.Observe), "its `role`: admin, steer, member or observe")
	name := cmd.Flags().String("name", "", "its `name` (default: the one in the offer)")
	cmd.RunE = a.withStore(func(ctx context.Context, c *client.Client, args []string) error {
		granted, badRole := grantable(*role)
		name, badName := cleanName(*name)
		text, unread := a.pasted(ctx, "offer", args)
		if err := cmp.Or(badRole, badName, unread); err != nil {
			return err
		}
		offer, err := membership.ParseOffer(text)
		if err != nil {
			return mistaken(text, err)
		}
		a.changed = c
		added, network, err := c.Enlist(ctx, offer, name, granted)
		if err != nil {
			return err
		}
		if !network.Running {
			a.warn("this machine's daemon is not running: meshd setup")
		}
		return emit(a, enlisted{added.Name, added.Key, added.Role}, func() {
			a.say(fmt.Sprintf("added %s (%s), with the role %s; members reach each other through it", added.Name, added.Key.Short(), added.Role),
				"next: meshd invite --role steer")
		})
	})
	return a.forPeople(cmd)
}
