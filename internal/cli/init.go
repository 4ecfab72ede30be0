package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/membership"
	"meshd/mesh"
)

// identity is what init, join and leave print.
type identity struct {
	Collective  string         `json:"collective,omitempty"`
	Name        string         `json:"name"`
	Node        membership.Key `json:"node"`
	Role        string         `json:"role,omitempty"`
	RecoveryKey string         `json:"recovery_key,omitempty"`
}

func identityOf(c *client.Client) identity {
	t := c.Team()
	return identity{Collective: t.Collective, Name: t.Name, Node: t.Self, Role: t.Role()}
}

const nextSetup = "next: meshd setup   (installs the hooks and the service, and checks them)"

// cleanName checks a --name flag, which may be unset.
func cleanName(name string) (string, error) {
	if name == "" {
		return "", nil
	}
	clean, err := membership.CleanName(name)
	if err != nil {
		return "", usageError{err}
	}
	return clean, nil
}

func (a *app) init() *cobra.Command {
	var name string
	var local, relay bool
	var listen, announce, only []string
	cmd := &cobra.Command{
		Use:   "init TEAM",
		Short: "Found a team, or a store for this machine alone",
		Long: `Found a team with this machine as its first admin, and show its
recovery key, once. With --local, make a store that shares nothing. With
--relay, make this machine a relay, and print the offer with which an admin adds it.`,
		Example: "  meshd init acme --name ana\n  meshd init --local\n  meshd init --relay --announce relay.example.com",
		Args:    arity(0, 1),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			switch {
			case relay && (local || len(args) == 1):
				return usageError{errors.New("--relay waits to be added to a team, and goes with neither a name nor --local")}
			case !relay && local == (len(args) == 1):
				return usageError{errors.New("give either the team's name or --local")}
			case (relay || local) && len(only) > 0:
				return usageError{errors.New("--only-path goes with a team's name")}
			case !relay && len(listen)+len(announce) > 0:
				return usageError{errors.New("--listen and --announce go with --relay; otherwise set them in config.toml")}
			}
			if _, err := mesh.Dialable(listen, announce); err != nil {
				return usageError{err}
			}
			if name, err = cleanName(name); err != nil {
				return err
			}
			c, _, err := a.openOrCreate(ctx, name)
			if err != nil {
				return err
			}
			if relay {
				return a.offer(ctx, c, name, listen, announce)
			}
			if local {
				return a.initLocal(c, name)
			}
			if err := a.keepApart(ctx, c, args[0], only); err != nil {
				return err
			}
			return a.found(ctx, c, args[0], name)
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "this machine's `name` (default: the host's)")
	onlyPathFlag(cmd, &only)
	cmd.Flags().BoolVar(&local, "local", false, "share nothing, and open no network socket")
	cmd.Flags().BoolVar(&relay, "relay", false, "be a relay that waits for an admin to add it")
	cmd.Flags().StringArrayVar(&announce, "announce", nil, "with --relay: the `HOST[:PORT]` that members dial (default: this machine's addresses)")
	cmd.Flags().StringArrayVar(&listen, "listen", nil, "with --relay: listen on this `HOST[:PORT]` (default: the announced port, on all interfaces)")
	return cmd
}

func (a *app) initLocal(c *client.Client, name string) error {
	if c.Team().Roster != nil {
		return fmt.Errorf("this store is already in the team %s\nhint: set share = \"local\" in its config.toml, or run meshd leave", c.Team().Collective)
	}
	if name != "" && name != c.Team().Name {
		return fmt.Errorf("there is already a store in %s, under the name %s", c.Dir(), c.Team().Name)
	}
	id := identityOf(c)
	return emit(a, id, func() {
		a.say(fmt.Sprintf("%s (%s) steers its own sessions, and shares nothing", id.Name, id.Node.Short()), a.next())
	})
}

func (a *app) found(ctx context.Context, c *client.Client, collective, name string) error {
	a.changed = c
	recovery, err := c.Found(ctx, collective, name)
	if recovery == "" {
		return err
	}
	a.caution(c)
	// Whatever else failed, the key exists nowhere but here and must be shown.
	id := identityOf(c)
	id.RecoveryKey = recovery
	return errors.Join(err, emit(a, id, func() {
		a.say(fmt.Sprintf("founded %s; this machine is %s (%s), its admin", id.Collective, id.Name, id.Node.Short()), "",
			"Write down the recovery key and keep it off this machine. It is shown only now,",
			"and it is the only thing that can remove this admin or undo a thief's work:", "",
			"  "+recovery, "",
			a.next(), "then: meshd invite --role steer")
	}))
}

func (a *app) leave() *cobra.Command {
	return a.forPeople(&cobra.Command{
		Use:   "leave",
		Short: "Leave the team, with a new identity",
		Long: `Tell the team, and go back to a store that shares nothing, with a new identity. Every
line held is dropped, this machine's own pauses too.`,
		Example: "  meshd leave",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			old, alone := identityOf(c), len(c.Team().Teammates()) == 0
			a.changed = c
			lapsed, told, err := c.Leave(ctx)
			if err != nil {
				return err
			}
			id := struct {
				identity
				Told bool `json:"told"`
			}{identityOf(c), told}
			return emit(a, id, func() {
				a.say(fmt.Sprintf("left %s; this machine's new id is %s", old.Collective, id.Node.Short()))
				a.printLasting("no longer in force here:", lapsed, time.Now())
				if told {
					a.say("the team is told, and no longer waits for this machine; an admin frees its name with meshd members revoke " + old.Name)
				} else if old.Role != string(membership.Revoked) && !alone {
					a.say("the team is not told, and will wait for this machine: unless its identity is in use elsewhere too, ask an admin to run meshd members revoke " + old.Name)
				}
			})
		}),
	})
}
