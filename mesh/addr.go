package mesh

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"meshd/membership"
)

// defaultPort is for TCP and QUIC alike.
const defaultPort = "7433"

// Public reports whether addr, or the relay that it goes through, can be
// reached from the internet at large.
func Public(addr string) bool {
	a, err := ma.NewMultiaddr(addr)
	return err == nil && manet.IsPublicAddr(a)
}

// parseAddr reads a multiaddr, or HOST[:PORT], which stands for TCP and QUIC.
func parseAddr(addr string) ([]ma.Multiaddr, error) {
	forms := []string{strings.TrimSpace(addr)}
	if !strings.HasPrefix(forms[0], "/") {
		host, port := splitHost(forms[0])
		forms = []string{host + "/tcp/" + port, host + "/udp/" + port + "/quic-v1"}
	}
	var addrs []ma.Multiaddr
	for _, form := range forms {
		a, err := ma.NewMultiaddr(form)
		if err != nil || !isDirect(a) {
			return nil, fmt.Errorf("bad address %q: want HOST or HOST:PORT, or one like /ip4/192.0.2.7/tcp/7433 or /ip4/192.0.2.7/udp/7433/quic-v1", addr)
		}
		addrs = append(addrs, a)
	}
	return addrs, nil
}

// hostName matches a DNS name. The last label has a letter, so that a mistyped IP address is none.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*\.?$`)

// splitHost returns the start of a multiaddr, which is empty for a bad host, and the port.
func splitHost(addr string) (start, port string) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(addr, "["), "]"), defaultPort
	} else if host == "" {
		host = "0.0.0.0"
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	switch ip, err := netip.ParseAddr(host); {
	case err == nil && ip.Is4():
		start = "/ip4/" + host
	case err == nil:
		start = "/ip6/" + host
	case hostName.MatchString(strings.ToLower(host)):
		start = "/dns/" + strings.TrimSuffix(strings.ToLower(host), ".")
	}
	return start, port
}

func parseAddrs(addrs []string) (parsed []ma.Multiaddr, err error) {
	for _, s := range addrs {
		forms, err := parseAddr(s)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, forms...)
	}
	return parsed, nil
}

// parseAnnounced is parseAddrs for addresses that must all fit in a record.
func parseAnnounced(announce []string) ([]ma.Multiaddr, error) {
	addrs, err := parseAddrs(announce)
	if err != nil {
		return nil, err
	}
	const framing = 6 // bytes around each
	size := 0
	for _, a := range addrs {
		size += len(a.Bytes()) + framing
	}
	const hint = "\nhint: announce fewer; a HOST counts twice, for TCP and QUIC"
	switch {
	case len(addrs) > MaxAddrs:
		return nil, fmt.Errorf("%d addresses to announce, want at most %d"+hint, len(addrs), MaxAddrs)
	case size > maxAnnounced:
		return nil, fmt.Errorf("%d bytes of addresses to announce, want at most %d"+hint, size, maxAnnounced)
	}
	return addrs, nil
}

// parseKnown reads the addresses of a ticket, an offer or a pass. A later version may add kinds.
func parseKnown(addrs []string) (parsed []ma.Multiaddr) {
	for _, s := range addrs {
		if a, err := ma.NewMultiaddr(s); err == nil {
			parsed = append(parsed, a)
		}
	}
	return parsed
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

func isNamed(a ma.Multiaddr) bool { return a[0].Code() != ma.P_IP4 && a[0].Code() != ma.P_IP6 }

func isRelayed(a ma.Multiaddr) bool {
	return slices.ContainsFunc(a, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
}

// through returns the suffix that turns a relay's address into one through it.
func through(relay peer.ID) ma.Multiaddr {
	return ma.StringCast("/p2p/" + relay.String() + "/p2p-circuit")
}

// throughRelay turns a relay's addresses into those through it.
func throughRelay(direct []ma.Multiaddr, relay membership.Key) []ma.Multiaddr {
	suffix := through(peerID(relay))
	addrs := make([]ma.Multiaddr, len(direct))
	for i, a := range direct {
		addrs[i] = a.Encapsulate(suffix)
	}
	return addrs
}

// splitRelayed returns the relay that a goes through, and the relay's own
// address. Any other address is returned as it is, with no relay.
func splitRelayed(a ma.Multiaddr) (direct ma.Multiaddr, relay peer.ID) {
	direct, rest := ma.SplitFunc(a, func(c ma.Component) bool { return c.Code() == ma.P_P2P })
	if !isRelayed(rest) {
		return a, ""
	}
	return direct, peer.ID(rest[0].RawValue())
}

// RelayOf returns the member that addr goes through, if there is one.
func RelayOf(addr string) (relay membership.Key, ok bool) {
	a, err := ma.NewMultiaddr(addr)
	if err != nil {
		return relay, false
	}
	_, id := splitRelayed(a)
	return keyOf(id)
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

// texts returns addresses as text.
func texts(addrs []ma.Multiaddr) (out []string) {
	for _, a := range addrs {
		out = append(out, a.String())
	}
	return out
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
