package mesh

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A place is where the machine is: the addresses of its interfaces.
type place struct {
	mu  sync.Mutex
	all string // every address, as last seen
	own []ma.Multiaddr
}

// An attachment is one interface.
type attachment struct {
	name  string
	addrs []netip.Addr
}

// look reports whether the addresses that matter have changed. A container that starts is no move.
func (p *place) look() (moved bool) {
	addrs, err := net.InterfaceAddrs()
	all := fmt.Sprint(addrs)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || all == p.all {
		return false
	}
	own := worthDialling(attachments())
	moved = !slices.EqualFunc(own, p.own, ma.Multiaddr.Equal)
	p.all, p.own = all, own
	return moved
}

// attachments leaves out what it cannot read, until the next change.
func attachments() (found []attachment) {
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		a := attachment{name: i.Name}
		addrs, _ := i.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				a.addrs = append(a.addrs, prefix.Addr())
			}
		}
		found = append(found, a)
	}
	return found
}

// bridges matches the names that container engines and hypervisors give their own networks.
var bridges = regexp.MustCompile(`^(docker|br-[0-9a-f]{12}$|virbr|cni|podman|lxcbr|lxdbr|incusbr|flannel|cali|cilium|kube-|vboxnet|vmnet|bridge1\d\d$|nerdctl|mpqemubr)`)

// worthDialling picks the addresses to tell others, the best first. A container
// bridge is among them only if there is nothing else, and then likewise loopback.
func worthDialling(interfaces []attachment) []ma.Multiaddr {
	var ordinary, bridged, loopback []netip.Addr
	for _, i := range interfaces {
		for _, a := range i.addrs {
			// An interface has many temporary IPv6 addresses on one network, and any will do.
			sameNetwork := func(b netip.Addr) bool { return a.Is6() && netip.PrefixFrom(a, 64).Contains(b) }
			switch {
			case a.IsLinkLocalUnicast() && a.Is6():
			case a.IsLoopback():
				loopback = append(loopback, a)
			case bridges.MatchString(i.name):
				bridged = append(bridged, a)
			case !slices.ContainsFunc(ordinary, sameNetwork):
				ordinary = append(ordinary, a)
			}
		}
	}
	var hosts []ma.Multiaddr
	for _, addrs := range [][]netip.Addr{ordinary, bridged, loopback} {
		for _, a := range addrs {
			if host, err := manet.FromIP(a.AsSlice()); err == nil {
				hosts = append(hosts, host)
			}
		}
		if len(hosts) > 0 {
			break
		}
	}
	return hosts
}

// has reports whether an address is on one of the machine's interfaces.
func (p *place) has(a ma.Multiaddr) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	ip, err := manet.ToIP(a)
	return err == nil && (ip.IsLoopback() || strings.Contains(" "+strings.Trim(p.all, "[]"), " "+ip.String()+"/"))
}

// dialable turns listen addresses into those worth telling others, the best first.
func (p *place) dialable(listen []ma.Multiaddr) []ma.Multiaddr {
	p.mu.Lock()
	defer p.mu.Unlock()
	var addrs []ma.Multiaddr
	for _, l := range ma.FilterAddrs(listen, isDirect) {
		resolved, _ := manet.ResolveUnspecifiedAddress(l, p.own) // It fails if there is none of the kind.
		addrs = append(addrs, resolved...)
	}
	slices.SortFunc(addrs, func(a, b ma.Multiaddr) int { return cmp.Or(reach(a)-reach(b), a.Compare(b)) })
	return addrs
}

// reach orders addresses by how many can dial them: the public ones, then a
// mesh VPN's, then the private ones, and of each kind IPv4 first.
func reach(a ma.Multiaddr) (order int) {
	ip, _ := manet.ToIP(a)
	addr, _ := netip.AddrFromSlice(ip)
	switch {
	case manet.IsPublicAddr(a):
	case netip.MustParsePrefix("100.64.0.0/10").Contains(addr.Unmap()):
		order = 2
	default:
		order = 4
	}
	if a[0].Code() == ma.P_IP6 {
		order++
	}
	return order
}
