package mesh

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	ma "github.com/multiformats/go-multiaddr"
)

const lanService = "_meshd._udp"

// lan is multicast DNS. It belongs to the goroutine of [Mesh.keepTime].
type lan struct {
	service mdns.Service
	started time.Time
}

func (l *lan) stop() {
	if l.service != nil {
		l.service.Close()
		l.service = nil
	}
}

// refreshLAN starts multicast DNS anew after a move, and now and then while a
// member is missing: it fixes its addresses at the start, and reports a peer once.
func (m *Mesh) refreshLAN(moved bool) {
	if !m.cfg.LAN {
		return
	}
	if !moved {
		whole := len(m.usableLinks()) >= len(m.wanted(m.cfg.Members.Roster()))
		if time.Since(m.lan.started) < lanRefresh || whole && m.lan.service != nil {
			return
		}
	}
	m.lan.stop()
	m.lan.service = mdns.NewMdnsService(lanHost{m.host}, lanService, lanFinder{m})
	m.lan.started = time.Now()
	if err := m.lan.service.Start(); err != nil {
		m.log.Warn("cannot look for members on the LAN", "err", err)
		m.lan.stop()
	}
}

// A lanHost announces where the node listens now. libp2p's own answer may be a minute old.
type lanHost struct{ *quietHost }

func (h lanHost) Network() network.Network { return lanNetwork{h.swarm, &h.place} }

type lanNetwork struct {
	network.Network
	place *place
}

func (n lanNetwork) InterfaceListenAddresses() ([]ma.Multiaddr, error) {
	addrs := n.place.dialable(n.ListenAddresses())
	return addrs[:min(len(addrs), MaxAddrs)], nil
}

type lanFinder struct{ m *Mesh }

// HandlePeerFound takes an unsigned answer as a hint, for members only. A
// false one costs a failed handshake.
func (f lanFinder) HandlePeerFound(found peer.AddrInfo) {
	if !f.m.tasks.enter() {
		return
	}
	defer f.m.tasks.leave()
	key, ok := keyOf(found.ID)
	if !ok || key == f.m.self || !f.m.isMember(key) {
		return
	}
	addrs := ma.FilterAddrs(found.Addrs, isDirect)
	f.m.reschedule(key, func(c *contact) {
		c.moved = c.moved || slices.ContainsFunc(addrs, func(a ma.Multiaddr) bool { return !ma.Contains(c.hints, a) })
		older := slices.DeleteFunc(c.hints, func(a ma.Multiaddr) bool { return ma.Contains(addrs, a) })
		c.hints = slices.Concat(addrs, older)
		c.hints = c.hints[:min(len(c.hints), MaxAddrs)]
	})
	f.m.dialNow(key)
}
