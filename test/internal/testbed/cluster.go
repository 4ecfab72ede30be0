package testbed

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	// patience bounds every wait and command. It is long, since a busy machine must not fail a test,
	// and one harness takes 20 s of processor time to start.
	patience = 4 * time.Minute
	pollStep = 25 * time.Millisecond
	// logTail is how many lines of each daemon's log a failure prints.
	logTail = 60
)

// Cluster is the machines of one test.
type Cluster struct {
	t        testing.TB
	programs *Programs
	// place finds room for a new machine.
	place func(name string) machine
	nodes []*Node
}

// Node adds a machine that has no store and no daemon yet.
func (c *Cluster) Node(name string) *Node {
	c.t.Helper()
	return c.add(name, c.place(name))
}

func (c *Cluster) add(name string, m machine) *Node {
	n := &Node{Name: name, Home: m.home(), Store: m.home() + "/store", t: c.t, cluster: c, machine: m}
	c.nodes = append(c.nodes, n)
	c.t.Cleanup(n.close)
	return n
}

// Found adds a machine that founds the collective "acme", and starts its daemon with the flags.
func (c *Cluster) Found(name string, flags ...string) *Node {
	c.t.Helper()
	n := c.Node(name)
	n.RecoveryKey = JSON[Identity](n, "init", "acme", "--name", name).RecoveryKey
	n.Start(flags...)
	return n
}

// Join adds a machine that joins on the inviter's ticket, and starts its daemon with the flags.
func (c *Cluster) Join(inviter *Node, name, role string, flags ...string) *Node {
	c.t.Helper()
	n := c.Node(name)
	n.Must("join", inviter.Invite(role), "--name", name)
	n.Start(flags...)
	return n
}

// Wait returns once the condition holds, and fails the test if it never does.
func (c *Cluster) Wait(what string, holds func() bool) {
	c.t.Helper()
	// Most conditions start a program, so a long wait asks less often and leaves the cores to other tests.
	for began := time.Now(); !holds(); time.Sleep(min(pollStep+time.Since(began)/8, 10*pollStep)) {
		if time.Since(began) > patience {
			c.t.Fatalf("waited %v for this in vain: %s", patience, what)
		}
	}
}

// WaitConnected waits until each of the nodes is connected to all the others.
// With none given, it means all whose daemons run.
func (c *Cluster) WaitConnected(nodes ...*Node) {
	c.t.Helper()
	if len(nodes) == 0 {
		nodes = slices.DeleteFunc(slices.Clone(c.nodes), func(n *Node) bool { return n.daemon == nil })
	}
	for _, n := range nodes {
		c.Wait(n.Name+" is connected to the others", func() bool {
			status := n.Status()
			return !slices.ContainsFunc(nodes, func(other *Node) bool { return other != n && !status.Peer(other.Name).Connected })
		})
	}
}

func tail(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(len(lines)-logTail, 0):], "\n")
}
