package mesh

import (
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"meshd/membership"
)

func (m *Mesh) startRelay() error {
	if !m.cfg.Relay {
		return nil
	}
	resources := relay.DefaultResources()
	resources.Limit = nil // gossip does not use a limited connection
	resources.MaxCircuits = maxStreams
	resources.MaxReservations = membership.MaxMembers
	resources.MaxReservationsPerIP = membership.MaxMembers
	resources.MaxReservationsPerASN = membership.MaxMembers
	service, err := relay.New(gatedHost{m.host, m.gate},
		relay.WithResources(resources),
		relay.WithACL(relayRules{m, rate.NewLimiter(strangerCircuitsPerSecond, strangerCircuitBurst)}))
	if err != nil {
		return fmt.Errorf("start the relay: %w", err)
	}
	m.services = append(m.services, service)
	return nil
}

// relayRules lets anyone reach a member, and only members be reached. A
// stranger's circuit ends with its connection, which the gate keeps short.
type relayRules struct {
	m         *Mesh
	strangers *rate.Limiter
}

func (r relayRules) AllowReserve(id peer.ID, _ ma.Multiaddr) bool { return r.member(id) }

func (r relayRules) AllowConnect(from peer.ID, _ ma.Multiaddr, to peer.ID) bool {
	return r.member(to) && (r.member(from) || r.strangers.Allow())
}

func (r relayRules) member(id peer.ID) bool {
	key, ok := keyOf(id)
	return ok && r.m.isMember(key)
}

// keepReservation keeps this node reachable through the relay at the other end of l.
func (l *link) keepReservation() {
	for wait := time.Duration(0); sleep(l.ctx, wait); {
		ctx := network.WithNoDial(l.ctx, "the link is the connection")
		_, err := client.Reserve(ctx, l.m.host, peer.AddrInfo{ID: l.conn.RemotePeer()})
		was := l.reserved.Swap(err == nil)
		wait = jitter(reserveAgain)
		if err != nil {
			l.m.log.Debug("no place on a relay", "peer", l.key.Short(), "err", err)
			wait = jitter(steadyRedial)
		} else if !was {
			l.m.dialAll(search, false)
		}
	}
}

// relays returns the links to the relays that this node can be reached through.
func (m *Mesh) relays() []*link {
	return slices.DeleteFunc(m.usableLinks(), func(l *link) bool { return !l.reserved.Load() })
}

// relayAddrs returns the addresses through a relay. Its private ones are among
// them, since a joiner in its office or VPN may be able to dial no other.
func relayAddrs(l *link, r record) []ma.Multiaddr {
	direct := r.addrs
	// An announced name outlasts the address that it stands for.
	if known := l.conn.RemoteMultiaddr(); l.dialled() && !ma.Contains(direct, known) && !slices.ContainsFunc(direct, isNamed) {
		direct = append([]ma.Multiaddr{known}, direct...)
	}
	return throughRelay(direct, l.key)
}
