package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
)

func (a *app) ping() *cobra.Command {
	return &cobra.Command{
		Use:     "ping NAME",
		Short:   "Say whether and how a member is reached, or why not",
		Long:    "Time a round trip to a member. If there is no connection, dial each of its addresses, say what went wrong, and exit 1.",
		Example: "  meshd ping ben",
		Args:    arity(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, args []string) error {
			key, err := pingable(c.Team(), args[0])
			if err != nil {
				return err
			}
			pings, err := c.Ping(ctx, key)
			if err != nil {
				return err
			}
			p := pings[0]
			if err := emit(a, p, func() { a.printPing(p) }); err != nil || p.Reachable {
				return err
			}
			return exit(exitFailed)
		}),
	}
}

func pingable(t status.Team, name string) (key membership.Key, err error) {
	if t.Roster == nil || !t.Sharing {
		return key, errors.New("this machine shares with no team\nhint: meshd status says more")
	}
	if key, err = t.Roster.Find(strings.TrimPrefix(strings.TrimSpace(name), "@")); err != nil {
		return key, err
	}
	if status.IsPass(t.Roster, key) {
		return key, fmt.Errorf("%s is a pass, and its guests cannot be dialled\nhint: meshd status lists them", t.Roster.Name(key))
	}
	if _, member := t.Roster.Member(key); !member {
		return key, fmt.Errorf("%s is no longer a member", t.Roster.Name(key))
	}
	if key == t.Self {
		return key, fmt.Errorf("%s is this machine\nhint: meshd members lists the others", t.Name)
	}
	return key, nil
}

func (a *app) printPing(p status.Ping) {
	switch {
	case p.Reachable && p.Via == status.Direct:
		a.say(fmt.Sprintf("%s answers in %s, direct, at %s", p.Name, words.RoundTrip(p.RTT), p.Address))
	case p.Reachable:
		a.say(fmt.Sprintf("%s answers in %s, %s", p.Name, words.RoundTrip(p.RTT), words.Way(p.Via, p.Relay)))
	case len(p.Attempts) == 0:
		a.say(p.Name + " is not reachable: " + p.Error)
	default:
		a.say(p.Name + " is not reachable:")
		var rows [][]string
		for _, attempt := range p.Attempts {
			rows = append(rows, []string{attempt.Address, attempt.Error})
		}
		a.table("  ", rows)
	}
}
