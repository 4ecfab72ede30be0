package daemon

import (
	"context"
	"errors"
	"log/slog"

	"meshd/internal/daemon/reporter"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
)

// meshLog is the ledger as the mesh sees it.
type meshLog struct {
	ledger *ledger.Ledger
	intake *ledger.Queue
}

func (m meshLog) Shelves() (buckets []mesh.Shelf, horizon int64) { return m.ledger.Buckets() }

func (m meshLog) Line(id [32]byte) ([]byte, bool) {
	if h := m.ledger.Line(id); h != nil && !h.LocalOnly {
		return h.Raw, true
	}
	return nil, false
}

func (m meshLog) Offer(ctx context.Context, _ membership.Key, line []byte) bool {
	return m.intake.Offer(ctx, line)
}

// meshMembers is the membership as the mesh sees it.
type meshMembers struct {
	ledger *ledger.Ledger
	// first stands in from when the store leaves the collective until the mesh has stopped.
	// While the node waits to be added to one, it is empty.
	first  *membership.Roster
	logger *slog.Logger
}

func (m *meshMembers) Roster() *membership.Roster {
	if r := m.ledger.Team().Roster(); r != nil && r.Collective() == m.first.Collective() {
		return r
	}
	return m.first
}

func (m *meshMembers) AddEdits(ctx context.Context, edits []membership.Edit) error {
	return m.ledger.Edit(ctx, func(t *team.Team) error {
		_, err := t.Add(edits, m.ledger.Now())
		return err
	})
}

func (m *meshMembers) Redeem(ctx context.Context, joiner membership.Key, secret []byte, name string) (edits []membership.Edit, refusal error) {
	// The joiner may be anyone, so it hears the refusal and nothing of the store.
	refusal = errors.New("the inviter cannot write to its store")
	err := m.ledger.Edit(ctx, func(t *team.Team) error {
		edits, refusal = t.Redeem(joiner, secret, name, m.ledger.Now())
		return nil
	})
	if refusal == nil {
		m.logger.Info("admitted a joiner", "node", joiner.Short(), "name", name)
	} else { // Anyone can be refused at will.
		m.logger.Debug("refused a joiner", "node", joiner.Short(), "reason", refusal, "error", errors.Join(errors.Unwrap(refusal), err))
	}
	return edits, refusal
}

// addressBook is the path of the mesh's file.
type addressBook string

func (path addressBook) Load() ([]byte, error)  { return store.Read(string(path)) }
func (path addressBook) Save(book []byte) error { return store.Replace(string(path), book) }

// candidate takes up the node's offer.
type candidate struct {
	ledger *ledger.Ledger
	// entered is called once the node is in a team.
	entered func()
}

func (c candidate) Offered(secret []byte) error { return c.ledger.Team().CheckOffer(secret) }

func (c candidate) Enter(ctx context.Context, secret []byte, collective membership.Key, name string, edits []membership.Edit, addresses []byte) error {
	return c.ledger.Edit(ctx, func(t *team.Team) error {
		if err := t.CheckOffer(secret); err != nil {
			return err
		}
		defer c.entered()
		if err := store.Replace(c.ledger.Dir().Path(store.Addresses), addresses); err != nil {
			return err
		}
		return t.Enter(membership.Ticket{Collective: collective, Name: name}, edits, c.ledger.Now())
	})
}

// meshEvents is the reporter as the mesh sees it.
type meshEvents struct {
	*reporter.Reporter
	network *network
}

func (e meshEvents) Disconnected(peer membership.Key) {
	e.Reporter.Disconnected(peer)
	if m := e.network.mesh.Load(); m != nil {
		e.Peers.Heard(peer, m.Peer(peer).Heard)
	}
}
