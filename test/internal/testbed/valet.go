package testbed

import (
	"strconv"
	"strings"
)

const (
	valet        = "valet"
	valetPackage = "./test/internal/testbed/valet"
)

func (n *Node) valet(job string, args ...string) *Process {
	n.t.Helper()
	n.check(n.cluster.programs.valet())
	return n.Spawn(Command{Program: valet, Args: append([]string{job}, args...)})
}

// Sockets lists the daemon's TCP and UDP sockets. The machine must have /proc.
func (n *Node) Sockets() []string {
	n.t.Helper()
	return strings.Fields(n.valet("sockets", strconv.Itoa(n.PID())).Wait().must().Stdout)
}

// Burst tells all that many lines in one commit, and returns their ids.
func (n *Node) Burst(count int) []string {
	n.t.Helper()
	return strings.Fields(n.valet("burst", strconv.Itoa(count)).Wait().must().Stdout)
}
