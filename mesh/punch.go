package mesh

import (
	"fmt"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

func (m *Mesh) startHolePunching() error {
	service, err := holepunch.NewService(m.host, introductions{m}, m.outsideAddrs)
	if err != nil {
		return fmt.Errorf("start hole punching: %w", err)
	}
	m.services = append(m.services, service)
	return nil
}

// outsideAddrs returns the public addresses at which a NAT may let a member
// through. Only QUIC dials from the port that it listens on, so only what
// members see of QUIC is of use.
func (m *Mesh) outsideAddrs() []ma.Multiaddr {
	addrs := ma.FilterAddrs(m.book.get(m.self).addrs, manet.IsPublicAddr)
	for _, l := range m.usableLinks() {
		if a := l.seenAt; isQUIC(a) && manet.IsPublicAddr(a) && !ma.Contains(addrs, a) {
			addrs = append(addrs, a)
		}
	}
	return addrs[:min(len(addrs), maxAddrs)]
}

// introductions takes the place of libp2p's identify for hole punching, which
// waits for it and then tells the peer this node's addresses. So the wait ends
// only for a member, or with the connection.
type introductions struct{ m *Mesh }

func (i introductions) IdentifyWait(c network.Conn) <-chan struct{} {
	known := make(chan struct{})
	i.m.tasks.Go(func() {
		defer close(known)
		if l := i.m.linkOn(c); l == nil || !await(l.ctx, l.ready) {
			c.Close()
		}
	})
	return known
}

func (i introductions) IdentifyConn(c network.Conn) { await(i.m.ctx, i.IdentifyWait(c)) }
func (introductions) Start()                        {}
func (introductions) Close() error                  { return nil }
