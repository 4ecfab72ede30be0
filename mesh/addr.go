package mesh

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"meshd/membership"
)

// CheckAddr reports whether addr can be an entry of [Config.Listen] or
// [Config.Announce]. Only the latter can use a DNS name.
func CheckAddr(addr string) error {
	_, err := parseAddr(addr)
	return err
}

// Public reports whether addr, or the relay that it goes through, can be
// reached from the internet at large.
func Public(addr string) bool {
	a, err := ma.NewMultiaddr(addr)
	return err == nil && manet.IsPublicAddr(a)
}

func parseAddr(addr string) (ma.Multiaddr, error) {
	a, err := ma.NewMultiaddr(addr)
	if err != nil || !isDirect(a) {
		return nil, fmt.Errorf("bad address %q: want one like /ip4/192.0.2.7/tcp/7433 or /ip4/192.0.2.7/udp/7433/quic-v1", addr)
	}
	return a, nil
}

func parseAddrs(addrs []string) ([]ma.Multiaddr, error) {
	parsed := make([]ma.Multiaddr, len(addrs))
	for i, s := range addrs {
		var err error
		if parsed[i], err = parseAddr(s); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// isDirect reports whether a is a host and a TCP or QUIC port, and no more.
func isDirect(a ma.Multiaddr) bool {
	if len(a) < 2 || !slices.Contains([]int{ma.P_IP4, ma.P_IP6, ma.P_DNS, ma.P_DNS4, ma.P_DNS6}, a[0].Code()) {
		return false
	}
	return len(a) == 2 && a[1].Code() == ma.P_TCP || isQUIC(a)
}

func isQUIC(a ma.Multiaddr) bool {
	return len(a) == 3 && a[1].Code() == ma.P_UDP && a[2].Code() == ma.P_QUIC_V1
}

func isRelayed(a ma.Multiaddr) bool {
	return slices.ContainsFunc(a, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
}

// through returns the suffix that turns a relay's address into one through it.
func through(relay peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + relay.String() + "/p2p-circuit")
}

// rankAddrs staggers dials so that one connection is the usual outcome. TCP is
// the cheaper to keep open. Across the internet QUIC goes first, because it
// shows each side the address that hole punching needs.
func rankAddrs(addrs []ma.Multiaddr, slack time.Duration) []network.AddrDelay {
	const step = 250 * time.Millisecond
	ranked := make([]network.AddrDelay, len(addrs))
	for i, a := range addrs {
		ranked[i].Addr = a
		switch {
		case isRelayed(a):
			ranked[i].Delay = 3*step + slack
		case isQUIC(a) != manet.IsPublicAddr(a):
			ranked[i].Delay = 2*step + slack
		case a[0].Code() == ma.P_IP6 || isQUIC(a):
			ranked[i].Delay = step / 5
		}
	}
	return ranked
}

// dialable turns listen addresses into those worth telling others. Loopback is
// among them only if it was asked for by name, or is all that the machine has.
func dialable(listen []ma.Multiaddr) []ma.Multiaddr {
	var addrs, loopback []ma.Multiaddr
	interfaces := sync.OnceValues(manet.InterfaceMultiaddrs)
	for _, l := range listen {
		if !isDirect(l) {
			continue
		}
		if !manet.IsIPUnspecified(l) {
			addrs = append(addrs, l)
			continue
		}
		// Either error leaves nothing to announce until the next look.
		own, _ := interfaces()
		resolved, _ := manet.ResolveUnspecifiedAddress(l, own)
		for _, a := range resolved {
			if manet.IsIPLoopback(a) {
				loopback = append(loopback, a)
			} else if !manet.IsIP6LinkLocal(a) {
				addrs = append(addrs, a)
			}
		}
	}
	if len(addrs) == 0 {
		addrs = loopback
	}
	slices.SortFunc(addrs, ma.Multiaddr.Compare)
	// If some have to go, it is the private ones.
	private := slices.DeleteFunc(slices.Clone(addrs), manet.IsPublicAddr)
	addrs = append(ma.FilterAddrs(addrs, manet.IsPublicAddr), private...)
	return addrs[:min(len(addrs), maxAddrs)]
}

func peerID(key membership.Key) peer.ID {
	// Neither call can fail on 32 bytes.
	pub, _ := crypto.UnmarshalEd25519PublicKey(key[:])
	id, _ := peer.IDFromPublicKey(pub)
	return id
}

// keyOf reports false for an identity that is not Ed25519.
func keyOf(id peer.ID) (membership.Key, bool) {
	pub, err := id.ExtractPublicKey()
	if err != nil || pub.Type() != crypto.Ed25519 {
		return membership.Key{}, false
	}
	raw, err := pub.Raw()
	if err != nil {
		return membership.Key{}, false
	}
	return membership.Key(raw), true
}
