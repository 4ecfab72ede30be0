package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/config"
	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/privacy"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

// edit changes the team under the store's lock, and has the daemon take that up.
func (c *Client) edit(ctx context.Context, change func(*team.Team, time.Time) error) (status.Network, error) {
	_ = c.Record(ctx) // A steer that the change ends is to be in the history first. The caller records again.
	err := c.ledger.Edit(ctx, func(t *team.Team) error { return change(t, c.ledger.Now()) })
	_, _ = c.ApplyStops(ctx) // What fails here, the daemon or doctor tries again.
	return c.Wake(ctx), err
}

// Found founds a team with this machine as its first admin, under the node's
// own name if name is empty. A recovery key that comes with an error must be
// shown all the same, since it exists nowhere else.
func (c *Client) Found(ctx context.Context, collective, name string) (recoveryKey string, err error) {
	_, err = c.edit(ctx, func(t *team.Team, now time.Time) (err error) {
		if recoveryKey, err = t.Found(collective, name, now); err != nil {
			return err
		}
		return config.SetShare(c.Dir(), config.Team)
	})
	return recoveryKey, err
}

// Join redeems a ticket, under this node's name if name is empty. If it fails
// the store is as it was.
func (c *Client) Join(ctx context.Context, ticket membership.Ticket, name string) error {
	switch t := c.Team(); {
	case t.Revoked():
		return fmt.Errorf("this machine was revoked from %s, and cannot join again\nhint: meshd leave gives it a new identity", t.Collective)
	case t.Roster != nil:
		return fmt.Errorf("this machine is already a member of %s\nhint: there is nothing to do; to join anew, run meshd leave first", t.Collective)
	}
	var steers [][]byte
	edits, addresses, err := mesh.JoinWith(ctx, c.ledger.Team().Private(), ticket, cmp.Or(name, c.Team().Name), func(raw []byte) { steers = append(steers, raw) })
	if err != nil {
		return err
	}
	_, err = c.edit(ctx, func(t *team.Team, now time.Time) error {
		// The addresses come first: a daemon starts dialling as soon as it sees the team.
		book := c.Dir().Path(store.Addresses)
		if err := store.Replace(book, addresses); err != nil {
			return err
		}
		if err := t.Enter(ticket, edits, now); err != nil {
			return errors.Join(err, store.Remove(book))
		}
		return config.SetShare(c.Dir(), config.Team)
	})
	if err != nil {
		return err
	}
	var batch []ledger.Offered
	for _, raw := range steers {
		if o, commit := c.ledger.Check(raw); commit {
			batch = append(batch, o)
		}
	}
	if err := c.ledger.Commit(ctx, batch...); err != nil {
		return fmt.Errorf("joined, but the team's steers are in force here only once the daemon runs: %w", err)
	}
	_ = control.Wake(ctx, c.Dir())
	c.KeepStops(ctx)
	return nil
}

// An IssuedPass is a new pass, and what its maker should know of it.
type IssuedPass struct {
	membership.Pass
	// Public is set if it has an address that can be dialled from anywhere.
	Public bool
	// LeftOut names the members whose addresses did not fit.
	LeftOut []string
	Network status.Network
}

// Pass makes a pass.
func (c *Client) Pass(ctx context.Context, name string) (made IssuedPass, err error) {
	if err := c.mayAdmit(membership.Observe); err != nil {
		return made, err
	}
	c.Wake(ctx) // The daemon saves the addresses.
	book, err := store.Read(c.Dir().Path(store.Addresses))
	roster := c.Team().Roster
	addresses, public, leftOut := mesh.ForPass(book, roster)
	if err != nil || len(addresses) == 0 {
		return made, cmp.Or(err, errors.New("a pass holds the members' addresses, and none is known\nhint: start the daemon with meshd run or meshd setup"))
	}
	made.Public = public
	for _, key := range leftOut {
		made.LeftOut = append(made.LeftOut, roster.Name(key))
	}
	slices.Sort(made.LeftOut)
	made.Network, err = c.edit(ctx, func(t *team.Team, now time.Time) (err error) {
		made.Pass, err = t.AddPass(name, addresses, now)
		return err
	})
	return made, err
}

// Leave goes back to a store that shares nothing, with a new key and an empty
// log. It returns the steers that were in force, and whether a member has heard of the leaving.
func (c *Client) Leave(ctx context.Context) (lapsed []status.Line, told bool, err error) {
	lapsed = c.lastingNow(c.Network(ctx))
	told = c.farewell(ctx)
	_, err = c.edit(ctx, func(t *team.Team, now time.Time) error {
		// The note goes first, since a leave that is killed once it has counted cannot be run again.
		if t.Roster() != nil {
			if err := privacy.NoteLeaving(c.Dir(), now); err != nil {
				return err
			}
		}
		if err := t.Leave(); err != nil {
			return err
		}
		return config.SetShare(c.Dir(), config.Local)
	})
	return lapsed, told, err
}

// An Invitation is a new invite, and the ticket for it.
type Invitation struct {
	team.Invite
	Ticket string `json:"ticket"`
	// Network has the addresses that the ticket was made from.
	Network status.Network `json:"-"`
	// Public is set if the ticket has an address that can be dialled from anywhere.
	Public bool `json:"public"`
	// LeftOut are the addresses through relays that did not fit.
	LeftOut []string `json:"-"`
	// Away names the relays in the ticket through which the daemon cannot be reached now.
	Away []string `json:"-"`
}

// Invite makes a ticket that holds the daemon's addresses, and those through every relay.
func (c *Client) Invite(ctx context.Context, role membership.Role, expires time.Duration, uses int) (Invitation, error) {
	return c.invite(ctx, role, func(t *team.Team, addrs []string) (team.Invite, membership.Ticket, error) {
		return t.Invite(role, expires, uses, addrs, c.ledger.Now())
	})
}

// Reinvite makes a ticket whose joiner replaces a member. An empty role means that member's.
func (c *Client) Reinvite(ctx context.Context, member string, role membership.Role, expires time.Duration) (Invitation, error) {
	return c.invite(ctx, cmp.Or(role, membership.Observe), func(t *team.Team, addrs []string) (team.Invite, membership.Ticket, error) {
		return t.Reinvite(member, role, expires, addrs, c.ledger.Now())
	})
}

// mayAdmit returns why this machine could not bring in a newcomer with the role.
func (c *Client) mayAdmit(role membership.Role) error {
	t := c.Team()
	if t.Roster == nil {
		return errors.New("this machine is in no team\nhint: meshd init TEAM founds one")
	}
	if err := t.Roster.CanAdmit(t.Self, role); err != nil {
		return err
	}
	if !t.Sharing {
		return errors.New("this machine opens no network socket\nhint: set share = \"team\" in " + c.Dir().Path(store.Config))
	}
	return nil
}

func (c *Client) invite(ctx context.Context, role membership.Role, issue func(*team.Team, []string) (team.Invite, membership.Ticket, error)) (made Invitation, err error) {
	if err := c.mayAdmit(role); err != nil {
		return made, err
	}
	switch made.Network = c.behindRelays(ctx); {
	case made.Network.Trouble != "":
		return made, errors.New("the daemon is off the network: " + made.Network.Trouble)
	case len(made.Network.Addrs) == 0 && len(made.Network.Awaited) > 0:
		return made, fmt.Errorf("the daemon is waiting for the address %s\nhint: connect the VPN, or change listen", made.Network.Awaited[0])
	case len(made.Network.Addrs) == 0 && !made.Network.Running:
		made.Network.Addrs = c.expectedAddrs()
	}
	if len(made.Network.Addrs) == 0 {
		return made, errors.New("a ticket holds the daemon's addresses, and it has none\nhint: start it with meshd run or meshd setup")
	}
	book, err := store.Read(c.Dir().Path(store.Addresses))
	if err != nil {
		return made, fmt.Errorf("cannot read the relays' addresses: %w", err)
	}
	roster := c.Team().Roster
	addrs, leftOut := mesh.ForTicket(made.Network.Addrs, book, roster, c.Team().Self)
	made.LeftOut = leftOut
	reached := relaysIn(made.Network.Addrs)
	for _, relay := range relaysIn(addrs) {
		if !slices.Contains(reached, relay) {
			made.Away = append(made.Away, roster.Name(relay))
		}
	}
	err = c.ledger.Edit(ctx, func(t *team.Team) error {
		invite, ticket, err := issue(t, addrs)
		if err == nil {
			made.Invite, made.Ticket, made.Public = invite, ticket.String(), slices.ContainsFunc(ticket.Addrs, mesh.Public)
		}
		return err
	})
	return made, err
}

// expectedAddrs returns the addresses that the settings will give a daemon that has yet to run.
func (c *Client) expectedAddrs() []string {
	addrs, _ := mesh.Dialable(c.Config().Listen, c.Config().Announce) // The daemon says what is wrong with them.
	addrs = slices.DeleteFunc(addrs, func(addr string) bool { return slices.Contains(strings.Split(addr, "/"), "0") })
	return addrs[:min(len(addrs), mesh.MaxAddrs)]
}

// AwaitsDaemon reports whether this machine could bring others in, but for a daemon that has never been on the network.
func (c *Client) AwaitsDaemon(ctx context.Context) bool {
	n := c.Network(ctx)
	return c.mayAdmit(membership.Observe) == nil && !n.Running && !n.Stuck && len(n.Addrs) == 0
}

// Invites returns the invites that can still be redeemed here.
func (c *Client) Invites() ([]team.Invite, error) { return c.ledger.Team().Invites(c.ledger.Now()) }

// Withdraw ends the invite whose id starts with a prefix.
func (c *Client) Withdraw(ctx context.Context, idPrefix string) (invite team.Invite, err error) {
	err = c.ledger.Edit(ctx, func(t *team.Team) (err error) {
		invite, err = t.Withdraw(idPrefix)
		return err
	})
	return invite, err
}
