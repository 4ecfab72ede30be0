package web

import (
	"maps"
	"time"

	"meshd/internal/status"
	"meshd/membership"
)

// reaskWait is how long a machine that is back has to repeat its receipt. The daemon
// asks it at once, and release 1 repeats it in a way that cannot be told from the old one.
const reaskWait = 10 * time.Second

// absences has the machines whose receipt for one line dates from before they went out of reach.
// Their owners may have resumed meanwhile, so it must not turn green again when they return.
type absences map[membership.Key]absence

type absence struct {
	// clock is that of the receipt, and seen is when the machine was last found to be away.
	clock int64
	seen  time.Time
}

// discount takes such receipts out of the count in a snapshot.
func (away absences) discount(s *status.Snapshot) {
	receipts, peers := maps.Clone(s.Receipts), maps.Clone(s.Network.Peers)
	for node, r := range s.Receipts {
		peer := peers[node]
		was, left := away[node]
		old := left && was.clock == r.Clock
		switch {
		case !peer.Connected && !peer.Indirect:
			away[node] = absence{r.Clock, s.Now}
		case old && !peer.Connected:
			peer.Indirect = false
			peers[node], away[node] = peer, absence{r.Clock, s.Now}
		case old && s.Now.Sub(was.seen) < reaskWait:
			delete(receipts, node)
		default:
			delete(away, node)
		}
	}
	s.Receipts, s.Network.Peers = receipts, peers
}
