package client

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"meshd/internal/config"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

// relayWait is how long the daemon has to take its place on a relay.
const relayWait = 5 * time.Second

// Offer makes this machine a relay that waits to be added to a team. Listen and
// announce, where they are given, go into the settings. It also returns the
// addresses that the machine has beyond those that it can tell others.
func (c *Client) Offer(ctx context.Context, name string, listen, announce []string) (offer membership.Offer, leftOut []string, err error) {
	if len(listen) == 0 && len(c.Config().Listen) == 0 {
		listen = listenFor(announce)
	}
	either := func(given, set []string) []string {
		if len(given) > 0 {
			return given
		}
		return set
	}
	addrs, err := mesh.Dialable(either(listen, c.Config().Listen), either(announce, c.Config().Announce))
	if err != nil {
		return offer, nil, err
	}
	told := min(len(addrs), mesh.MaxAddrs)
	_, err = c.edit(ctx, func(t *team.Team, _ time.Time) (err error) {
		if offer, err = t.Offer(name, addrs[:told]); err != nil {
			return err
		}
		return config.SetRelay(c.Dir(), listen, announce)
	})
	return offer, addrs[told:], err
}

// listenFor returns where to listen so that the announced ports are open, or nothing if that is the default.
func listenFor(announce []string) (listen []string) {
	addrs, _ := mesh.Dialable(nil, announce)
	usual := true
	for _, addr := range addrs {
		parts := strings.Split(addr, "/")
		host, port := parts[2], parts[4]
		hosts := []string{"0.0.0.0", "::"}
		if ip, _ := netip.ParseAddr(host); ip.IsLoopback() {
			hosts, usual = []string{host}, false
		}
		usual = usual && port == "7433"
		for _, host := range hosts {
			if at := net.JoinHostPort(host, port); !slices.Contains(listen, at) {
				listen = append(listen, at)
			}
		}
	}
	if usual || len(announce) == 0 {
		return nil
	}
	return listen
}

// Offered returns the offer with which this machine waits to be added, if it does.
func (c *Client) Offered() (membership.Offer, bool) {
	offer, err := c.ledger.Team().Offered()
	return offer, err == nil
}

// Enlist admits the machine that made an offer, under its own name if name is empty.
// It returns once the daemon, if one runs, can be reached through that machine.
func (c *Client) Enlist(ctx context.Context, offer membership.Offer, name string, role membership.Role) (membership.Entry, status.Network, error) {
	if err := c.mayAdmit(role); err != nil {
		return membership.Entry{}, status.Network{}, err
	}
	t := c.Team()
	var asked bool
	err := mesh.Enlist(ctx, offer, t.Roster.Collective(), t.Collective, func(theirs []byte) (*membership.Roster, []byte, error) {
		asked = true
		// The daemon is woken later: if it dialled now, it would be turned away.
		err := c.ledger.Edit(ctx, func(t *team.Team) error {
			known, _ := store.Read(c.Dir().Path(store.Introduced))
			if err := store.Replace(c.Dir().Path(store.Introduced), append(known, theirs...)); err != nil {
				return err
			}
			return t.Admit(offer.Node, cmp.Or(name, offer.Name), role, c.ledger.Now())
		})
		known, _ := store.Read(c.Dir().Path(store.Addresses)) // The daemon brings them anyway.
		return c.Team().Roster, known, err
	})
	entry, member := c.Team().Roster.Member(offer.Node)
	switch {
	case err == nil:
		return entry, c.behindRelays(ctx), nil
	case member && !asked:
		err = fmt.Errorf("%s is on the roster already, and %w", entry.Name, err)
	}
	if !asked && !strings.Contains(err.Error(), "\nhint: ") {
		err = fmt.Errorf("%w\nhint: its daemon must run (meshd setup there), with the port open to this machine; if its public address is not among those tried, run meshd init --relay --announce HOST there", err)
	}
	return entry, status.Network{}, err
}

// behindRelays wakes the daemon and returns its view. It first gives the daemon
// a moment to take its place on each relay. Once it has one, a relay that does
// not answer is not waited for.
func (c *Client) behindRelays(ctx context.Context) status.Network {
	n := c.Wake(ctx)
	dialled := map[membership.Key]bool{}
	for deadline := time.Now().Add(relayWait); n.Running && time.Now().Before(deadline) && ctx.Err() == nil; n = c.Network(ctx) {
		reached := relaysIn(n.Addrs)
		var awaited []membership.Key
		for key, p := range n.Peers {
			down := dialled[key] && !p.Connected && len(reached) > 0
			if p.Relay && !p.Left && !down && !slices.Contains(reached, key) {
				awaited = append(awaited, key)
				dialled[key] = true
			}
		}
		if len(awaited) == 0 {
			break
		}
		_, _ = c.Ping(ctx, awaited...) // It dials at once.
		time.Sleep(pollStep)
	}
	return n
}

// relaysIn returns the relays that some addresses go through.
func relaysIn(addrs []string) (relays []membership.Key) {
	for _, addr := range addrs {
		if key, ok := mesh.RelayOf(addr); ok && !slices.Contains(relays, key) {
			relays = append(relays, key)
		}
	}
	return relays
}
