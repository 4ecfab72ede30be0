package client

import (
	"context"
	"errors"
	"fmt"

	"meshd/internal/config"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

// Join redeems a ticket, under this node's name if name is empty. If it fails
// the store is as it was.
func (c *Client) Join(ctx context.Context, ticket membership.Ticket, name string) error {
	if c.Team().Roster() != nil {
		if c.Role() == string(membership.Revoked) {
			return fmt.Errorf("this machine's key was revoked from %s, and cannot join again\nhint: meshd leave makes a new one", c.Team().CollectiveName())
		}
		return fmt.Errorf("this machine is already a member of %s\nhint: run meshd leave first, or use --store for a second collective", c.Team().CollectiveName())
	}
	if name == "" {
		name = c.Team().Name()
	}
	edits, addresses, err := mesh.Join(ctx, c.Team().Private(), ticket, name)
	if err != nil {
		return err
	}
	return c.Edit(ctx, func(t *team.Team) error {
		// The addresses come first: a daemon starts dialling as soon as it sees the team.
		book := c.Dir().Path(store.Addresses)
		if err := store.Replace(book, addresses); err != nil {
			return err
		}
		if err := t.Enter(ticket, edits, c.Now()); err != nil {
			return errors.Join(err, store.Remove(book))
		}
		return config.SetShare(c.Dir(), config.Team)
	})
}
