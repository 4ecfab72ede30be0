package mesh

import (
	"fmt"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

func (m *Mesh) startHolePunching() (err error) {
	// The service would idle, and miss connections, until it polls an address.
	// So it is shown a stand-in, and FilterLocal supplies the real ones.
	standIn := func() []ma.Multiaddr { return []ma.Multiaddr{ma.StringCast("/ip4/0.0.0.0")} }
	m.puncher, err = holepunch.NewService(m.host, introductions{m}, standIn, holepunch.WithAddrFilter(introductions{m}))
	if err != nil {
		return fmt.Errorf("start hole punching: %w", err)
	}
	m.services = append(m.services, m.puncher)
	return nil
}

// punch tries again to leave a relay. The service tries by itself only when a
// connection is new, and either way it is for the end that was dialled to begin.
func (m *Mesh) punch(key membership.Key) {
	if l := m.link(key); l != nil && l.relayed && !l.dialled() && len(m.outsideAddrs()) > 0 {
		if err := m.puncher.DirectConnect(l.conn.RemotePeer()); err != nil {
			m.log.Debug("staying on the relay", "peer", key.Short(), "err", err)
		}
	}
}

// outsideAddrs returns the public addresses at which a NAT may let a member
// through. Only QUIC dials from the port that it listens on, so only what
// members see of QUIC is of use.
func (m *Mesh) outsideAddrs() []ma.Multiaddr {
	addrs := ma.FilterAddrs(m.book.get(m.self).addrs, m.cfg.outside)
	for _, l := range m.usableLinks() {
		if a := l.seenAt; isQUIC(a) && m.cfg.outside(a) && !ma.Contains(addrs, a) {
			addrs = append(addrs, a)
		}
	}
	return addrs[:min(len(addrs), MaxAddrs)]
}

// introductions stands in for libp2p's identify, which hole punching waits
// for, and keeps the addresses that it trades among members.
type introductions struct{ m *Mesh }

func (i introductions) FilterLocal(to peer.ID, _ []ma.Multiaddr) []ma.Multiaddr {
	if key, _ := keyOf(to); !i.m.isMember(key) {
		return nil
	}
	return i.m.outsideAddrs()
}

func (i introductions) FilterRemote(_ peer.ID, addrs []ma.Multiaddr) []ma.Multiaddr {
	addrs = ma.FilterAddrs(addrs, isDirect, i.m.cfg.outside)
	return addrs[:min(len(addrs), MaxAddrs)]
}

// IdentifyWait lasts until c is a member's link or has ended.
func (i introductions) IdentifyWait(c network.Conn) <-chan struct{} {
	known := make(chan struct{})
	i.m.tasks.Go(func() {
		defer close(known)
		// The service may hear of a connection before the gate does.
		poll(i.m.ctx, func() bool {
			l := i.m.linkOn(c)
			return c.IsClosed() || l != nil && l.usable()
		})
	})
	return known
}

func (i introductions) IdentifyConn(c network.Conn) { await(i.m.ctx, i.IdentifyWait(c)) }
func (introductions) Start()                        {}
func (introductions) Close() error                  { return nil }
