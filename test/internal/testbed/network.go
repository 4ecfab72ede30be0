package testbed

import "golang.org/x/sync/errgroup"

// A networked machine has an address of its own on the office network.
type networked interface {
	machine
	ip() (string, error)
	// move gives it an address that nobody has had.
	move() error
	// cut silently loses the packets between it and these addresses, until mend.
	cut(ips []string) error
	mend(ips []string) error
	// guest returns another machine with the same address, whose daemon listens on loopback alone.
	guest(name string) machine
}

func (n *Node) networked() networked {
	n.t.Helper()
	m, ok := n.machine.(networked)
	if !ok {
		n.t.Fatalf("%s is on loopback, and has no network of its own", n.Name)
	}
	return m
}

// Guest adds a machine that shares the host's address. Its daemon listens on
// loopback, so it is as if behind the host's NAT: it dials out from the host's
// address, and cannot be dialled.
func (c *Cluster) Guest(host *Node, name string) *Node {
	c.t.Helper()
	return c.add(name, host.networked().guest(name))
}

// IP returns the node's address on the office network.
func (n *Node) IP() string {
	n.t.Helper()
	ip, err := n.networked().ip()
	n.check(err)
	return ip
}

// Move gives the node an address on the office network that nobody has had.
func (n *Node) Move() {
	n.t.Helper()
	n.check(n.networked().move())
}

// Partition silently loses every packet between two sides of the office network, until heal is called.
func (c *Cluster) Partition(left, right []*Node) (heal func()) {
	c.t.Helper()
	otherSide := map[*Node][]string{}
	for _, l := range left {
		for _, r := range right {
			otherSide[l], otherSide[r] = append(otherSide[l], r.IP()), append(otherSide[r], l.IP())
		}
	}
	everywhere := func(change func(networked, []string) error) {
		c.t.Helper()
		var changes errgroup.Group
		for n, ips := range otherSide {
			m := n.networked()
			changes.Go(func() error { return change(m, ips) })
		}
		if err := changes.Wait(); err != nil {
			c.t.Fatal(err)
		}
	}
	everywhere(networked.cut)
	return func() { c.t.Helper(); everywhere(networked.mend) }
}
