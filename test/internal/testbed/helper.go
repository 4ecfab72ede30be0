package testbed

import (
	"strconv"
	"strings"
)

const (
	helper        = "helper"
	helperPackage = "./test/internal/testbed/helper"
)

func (n *Node) helper(job string, args ...string) *Process {
	n.t.Helper()
	n.check(n.cluster.programs.helper())
	return n.Spawn(Command{Program: helper, Args: append([]string{job}, args...)})
}

// Sockets lists the daemon's TCP and UDP sockets. The machine must have /proc.
func (n *Node) Sockets() []string {
	n.t.Helper()
	return strings.Fields(n.helper("sockets", strconv.Itoa(n.PID())).Wait().must().Stdout)
}

// Burst tells all that many lines in one commit, and returns their ids.
func (n *Node) Burst(count int) []string {
	n.t.Helper()
	return strings.Fields(n.helper("burst", strconv.Itoa(count)).Wait().must().Stdout)
}
