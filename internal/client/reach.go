package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"meshd/internal/control"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

const (
	// pingWait covers dropping a dead connection on a slow network, and then dialling.
	pingWait = 30 * time.Second
	// MaxPings is the most members that one request names.
	MaxPings     = 50
	farewellWait = 5 * time.Second
)

// Ping has the daemon ping some members.
func (c *Client) Ping(ctx context.Context, members ...membership.Key) ([]status.Ping, error) {
	ctx, cancel := context.WithTimeout(ctx, pingWait)
	defer cancel()
	a, err := control.Ping.Ask(ctx, c.Dir(), members[:min(len(members), MaxPings)])
	switch {
	case errors.Is(err, control.ErrDown):
		return nil, fmt.Errorf("%w\nhint: start it with meshd setup or meshd run", err)
	case err == nil && a.Trouble != "":
		return nil, errors.New("the daemon is off the network: " + a.Trouble)
	case err != nil || len(a.Pings) == 0:
		return nil, errors.New("the daemon does not answer a ping\nhint: meshd service restart")
	}
	return a.Pings, nil
}

// ReachesTeam reports whether a member answers, or there is none.
func (c *Client) ReachesTeam(ctx context.Context) bool {
	var keys []membership.Key
	n := c.Network(ctx)
	for _, m := range c.staying(n) {
		if n.Peers[m.Key].Connected {
			return true
		}
		keys = append(keys, m.Key)
	}
	if len(keys) == 0 {
		return true
	}
	pings, _ := c.Ping(ctx, keys...)
	return slices.ContainsFunc(pings, func(p status.Ping) bool { return p.Reachable })
}

// staying returns the other members that have not left.
func (c *Client) staying(n status.Network) []membership.Entry {
	return slices.DeleteFunc(c.Team().Peers(), func(m membership.Entry) bool { return n.Peers[m.Key].Left })
}

// farewell tells the team that this machine is leaving, and reports whether a member has heard.
func (c *Client) farewell(ctx context.Context) (told bool) {
	// If the key runs on two machines, the other one stays.
	if t := c.Team(); len(t.Teammates()) == 0 || t.Revoked() || !t.Sharing || c.Network(ctx).Twin {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, pingWait)
	defer cancel()
	if told, err := control.Leave.Ask(ctx, c.Dir(), struct{}{}); !errors.Is(err, control.ErrDown) {
		return told
	}
	ctx, cancel = context.WithTimeout(ctx, farewellWait)
	defer cancel()
	l := leaver{c}
	m, err := mesh.Start(ctx, mesh.Config{Key: c.ledger.Team().Private(), Listen: []string{"/ip4/127.0.0.1/tcp/0"}, Members: l, Log: l, Events: l, Addresses: l})
	if err != nil {
		return false
	}
	defer m.Close()
	return m.Leave(ctx)
}

// A leaver is a node that runs only to say goodbye. It takes edits, so that it can agree with a member, and wants no line.
type leaver struct{ c *Client }

func (l leaver) Roster() *membership.Roster { return l.c.Team().Roster }

func (l leaver) AddEdits(ctx context.Context, edits []membership.Edit) error {
	return l.c.ledger.Edit(ctx, func(t *team.Team) error {
		_, err := t.Add(edits, l.c.ledger.Now())
		return err
	})
}

func (leaver) Redeem(context.Context, membership.Key, []byte, string) ([]membership.Edit, error) {
	return nil, errors.New("the inviter is leaving the team")
}

func (l leaver) Load() ([]byte, error)                            { return store.Read(l.c.Dir().Path(store.Addresses)) }
func (leaver) Save([]byte) error                                  { return nil }
func (leaver) Shelves() ([]mesh.Shelf, int64)                     { return nil, math.MaxInt64 }
func (leaver) Line([32]byte) ([]byte, bool)                       { return nil, false }
func (leaver) Offer(context.Context, membership.Key, []byte) bool { return false }
func (leaver) Connected(membership.Key)                           {}
func (leaver) Disconnected(membership.Key)                        {}
func (leaver) Note(membership.Key, []byte)                        {}
