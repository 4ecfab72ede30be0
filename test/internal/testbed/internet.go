package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// internet is a range that is routed nowhere, and that libp2p counts as public.
const (
	internetPrefix  = "192.0.0."
	internetPrefix6 = "2001:2::"
	firstPublic     = 65
	// gateway forwards nothing, so what is sent to anywhere else is lost without a word.
	gateway = internetPrefix + "126"
)

// A NAT is what stands between a machine and the internet.
type NAT int

// The kinds of NAT. All but the last drop what comes in unasked.
const (
	// Cone keeps a socket's port, so a hole can be punched.
	Cone NAT = iota
	// Symmetric picks a new port for every destination.
	Symmetric
	// OneToOne is a cloud's: all that is sent to the public address reaches the private one.
	OneToOne
)

// Internet is a cluster whose machines are on a public network, or behind routers on it.
type Internet struct {
	*Cluster
	lab *lab
	// given counts the public addresses and the private networks that have been given out.
	given int
	// roundTrip is as [Internet.Spread] has set it.
	roundTrip time.Duration
}

// NewInternet returns an empty one. It skips the test without root, iproute2 or nftables.
func NewInternet(t testing.TB, programs *Programs) *Internet {
	t.Helper()
	if err := CanUnshare("nsenter", "nft"); err != nil {
		Lacks(t, RequireNamespaces, fmt.Errorf("cannot run the network scenarios: %w", err))
	}
	w := &Internet{lab: &lab{t: t, programs: programs, bridges: newNamespace(t)}}
	w.Cluster = &Cluster{t: t, programs: programs, place: func(name string) machine { return w.site(name, nil) }}
	w.check(w.lab.bridges.ip("link add name internet up type bridge", "address add "+gateway+"/26 dev internet"))
	return w
}

func (w *Internet) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// A site is a machine, and the router before it if there is one.
type site struct {
	*host
	// edge is the namespace that is on the internet.
	edge   namespace
	public string
	// lan is the first three bytes of the addresses behind the router.
	lan string
}

// Behind adds a machine behind a router of its own. [Cluster.Node] adds one with a public address.
func (w *Internet) Behind(nat NAT, name string) *Node {
	w.t.Helper()
	return w.add(name, w.site(name, &nat))
}

func (w *Internet) site(name string, nat *NAT) *site {
	s := &site{host: &host{folder: newFolder(w.t, w.programs, name), lab: w.lab, ns: newNamespace(w.t)}}
	if s.edge = s.ns; nat == nil {
		w.connect(s)
	} else {
		w.route(s, *nat)
	}
	return s
}

func (w *Internet) connect(s *site) {
	w.given++
	s.public = internetPrefix + strconv.Itoa(firstPublic+w.given)
	w.check(w.lab.bridges.ip(fmt.Sprintf("link add name port%d up master internet type veth peer name wan netns %d", w.given, s.edge)))
	w.check(s.edge.ip("address add "+s.public+"/26 dev wan", "link set dev wan up", "route add default via "+gateway))
	if w.roundTrip > 0 {
		w.delay(w.given)
	}
}

func (w *Internet) route(s *site, nat NAT) {
	s.edge = newNamespace(w.t)
	w.connect(s)
	home := fmt.Sprintf("192.168.%d.", w.given)
	s.lan = home
	w.check(s.edge.ip("link add name lan up type bridge", "address add "+home+"1/24 dev lan"))
	w.check(s.edge.feed("1", "tee", "/proc/sys/net/ipv4/ip_forward"))
	translate, inward := "masquerade", ""
	switch nat {
	case Cone:
	case Symmetric:
		translate += " fully-random"
	case OneToOne:
		inward = `iifname "wan" dnat to ` + home + "2"
	}
	w.check(s.edge.nft(`table ip router {
		chain outward { type nat hook postrouting priority 100; oifname "wan" ` + translate + `; }
		chain inward { type nat hook prerouting priority -100; ` + inward + `
		}
		chain input { type filter hook input priority 0; iifname "wan" drop; }
	}`))
	w.plug(s, 2)
}

// plug joins a machine to its router's network, with the given last byte of an address.
func (w *Internet) plug(s *site, number int) {
	w.check(s.edge.ip(fmt.Sprintf("link add name lan%d up master lan type veth peer name wlan0 netns %d", number, s.ns)))
	w.check(s.ns.ip(fmt.Sprintf("address add %s%d/24 dev wlan0", s.lan, number), "link set dev wlan0 up", "route add default via "+s.lan+"1"))
}

// Beside adds a machine behind the same router as another.
func (w *Internet) Beside(neighbour *Node, name string) *Node {
	w.t.Helper()
	s := *neighbour.site()
	s.host = &host{folder: newFolder(w.t, w.programs, name), lab: w.lab, ns: newNamespace(w.t)}
	w.given++
	w.plug(&s, 2+w.given)
	return w.add(name, &s)
}

// AddIPv6 gives a node with no router a public IPv6 address too.
func (w *Internet) AddIPv6(n *Node) {
	w.t.Helper()
	w.given++
	w.check(n.site().ns.feed("0", "tee", "/proc/sys/net/ipv6/conf/wan/disable_ipv6"))
	n.Network(fmt.Sprintf("address add %s%d/64 dev wan nodad", internetPrefix6, w.given))
}

// Name makes these the host names that programs know from now on.
func (w *Internet) Name(names map[string]*Node) {
	w.t.Helper()
	var hosts []byte
	for name, n := range names {
		hosts = fmt.Appendln(hosts, n.PublicIP(), name)
	}
	file := filepath.Join(w.t.TempDir(), "hosts")
	unshare, noUnshare := exec.LookPath("unshare")
	mount, noMount := exec.LookPath("mount")
	w.check(errors.Join(noUnshare, noMount, os.WriteFile(file, hosts, 0o600)))
	// The mount is seen only by the command, which keeps its process id.
	w.lab.withNames = []string{unshare, "--mount", "/bin/sh", "-ec", mount + ` --bind "$0" /etc/hosts; exec "$@"`, file}
}

func (n *Node) site() *site {
	n.t.Helper()
	s, ok := n.machine.(*site)
	if !ok {
		n.t.Fatalf("%s is not on an Internet", n.Name)
	}
	return s
}

// PublicIP returns the address from which the node's packets reach the internet.
func (n *Node) PublicIP() string { return n.site().public }

// Rebind gives the node's router a new public address, so that it forgets every mapping.
func (w *Internet) Rebind(n *Node) {
	w.t.Helper()
	w.check(n.site().edge.ip("link delete dev wan"))
	w.connect(n.site())
}

// Travel takes a node from its router, and puts it behind a new one.
func (w *Internet) Travel(n *Node, nat NAT) {
	w.t.Helper()
	w.check(n.site().edge.ip("link delete dev wan", "link delete dev lan2"))
	w.route(n.site(), nat)
}

// Block silently drops the packets from the internet to a node that match, such as
// "meta l4proto udp", or all of them, until lift is called.
func (n *Node) Block(match string) (lift func()) {
	n.t.Helper()
	edge := n.site().edge
	n.check(edge.nft(`table ip block { chain in { type filter hook prerouting priority -300; iifname "wan" ` + match + ` drop; }; }`))
	return func() { n.t.Helper(); n.check(edge.nft("delete table ip block")) }
}

// Network runs lines of ip(8) on the node's machine.
func (n *Node) Network(lines ...string) {
	n.t.Helper()
	n.check(n.site().ns.ip(lines...))
}
