package node

import (
	"context"
	"time"

	"meshd/internal/status"
	"meshd/membership"
)

// ticketLife is how long a ticket from [Node.Invite] works.
const ticketLife = 24 * time.Hour

// Found founds a team with this node as its first admin, under the given name.
// The recovery key is stored nowhere, so keep it even if there is an error too.
func (n *Node) Found(ctx context.Context, team, name string) (recoveryKey string, err error) {
	if n.life.Err() != nil {
		return "", errClosed
	}
	return n.client.Found(ctx, team, name)
}

// Invite returns a ticket with which one node can join within a day, while this
// node's daemon runs. The ticket is a secret. The daemon must be [Node.Ready].
func (n *Node) Invite(ctx context.Context, role membership.Role) (ticket string, err error) {
	if err := n.refresh(); err != nil {
		return "", err
	}
	made, err := n.client.Invite(ctx, role, ticketLife, 1)
	return made.Ticket, err
}

// Join joins the team that a ticket is for, under the given name.
func (n *Node) Join(ctx context.Context, ticket, name string) error {
	parsed, err := membership.ParseTicket(ticket)
	if err != nil {
		return err
	}
	if err := n.refresh(); err != nil {
		return err
	}
	return n.client.Join(ctx, parsed, name)
}

// refresh takes up what commands have done to the store meanwhile.
func (n *Node) refresh() error {
	if n.life.Err() != nil {
		return errClosed
	}
	return n.ledger.Refresh()
}

// A Member is a machine of the team.
type Member struct {
	Name string
	// Key, as text, is the Node of an address.
	Key  membership.Key
	Role membership.Role
	// Connected is, for this node, whether its daemon runs.
	Connected, Self bool
}

// Members returns the team's members by name, or in no team this node alone.
func (n *Node) Members(ctx context.Context) ([]Member, error) {
	s, err := n.client.Look(ctx)
	return membersIn(s), err
}

func membersIn(s *status.Snapshot) (members []Member) {
	for _, m := range s.Members() {
		members = append(members, Member{m.Name, m.Node, membership.Role(m.Role), m.Connected, m.Self})
	}
	return members
}

// A Session is a run of an agent on any member's machine.
type Session struct {
	ID, Machine   string
	Harness, Lane string
	// State is idle, working, blocked or ended.
	State  string
	Paused bool
	// Stale is set if its machine is not connected, so that this is only the last that was heard.
	Stale bool
}

// Sessions returns the sessions that "meshd sessions" lists.
func (n *Node) Sessions(ctx context.Context) ([]Session, error) {
	s, err := n.client.Look(ctx)
	return sessionsIn(s, false), err
}

func sessionsIn(s *status.Snapshot, endedToo bool) (sessions []Session) {
	for _, one := range status.Sessions(s.Machines(), endedToo) {
		sessions = append(sessions, Session{one.ID, one.Machine, one.Harness, one.Lane, one.State, one.Paused, one.Stale})
	}
	return sessions
}
