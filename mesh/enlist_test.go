package mesh

import (
	"context"
	"testing"
	"time"

	"meshd/membership"
)

// hasty is a candidate that closes its mesh as soon as it has entered, as a daemon does whose round comes then.
type hasty struct {
	node   *node
	closed chan error
}

func (hasty) Offered([]byte) error { return nil }

func (h hasty) Enter(ctx context.Context, _ []byte, _ membership.Key, _ string, _ []membership.Edit, _ []byte) error {
	go func() { h.closed <- h.node.Close() }()
	select {
	case <-ctx.Done():
	case <-time.After(200 * time.Millisecond):
	}
	time.Sleep(50 * time.Millisecond) // for the connection to go, if it is going
	return nil
}

func TestACandidateAnswersBeforeItsMeshCloses(t *testing.T) {
	t.Parallel()
	_, n := newTeam(t, 2)
	roster, candidate := n[0].Roster(), hasty{n[1], make(chan error, 1)}
	n[1].cfg.Candidate = candidate
	offer := membership.Offer{Node: n[1].key, Name: "vm", Addrs: n[1].start().ticket("").Addrs}
	err := Enlist(t.Context(), offer, roster.Collective(), "acme", func([]byte) (*membership.Roster, []byte, error) { return roster, nil, nil })
	check(t, err)
	check(t, <-candidate.closed)
}
