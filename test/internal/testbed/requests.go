package testbed

import "fmt"

// Request is an entry of meshd requests.
type Request struct{ ID, Machine, Session, Rule, Reason, Tool, Command string }

// WaitRequests waits until meshd requests lists so many, and returns them.
func (n *Node) WaitRequests(count int) (requests []Request) {
	n.t.Helper()
	n.cluster.Wait(fmt.Sprintf("%s has %d requests", n.Name, count), func() bool {
		requests = JSON[[]Request](n, "requests")
		return len(requests) == count
	})
	return requests
}
