package status

import (
	"fmt"
	"slices"

	"meshd/membership"
	"meshd/steer"
)

// Team is who this machine is, and who else there is.
type Team struct {
	Self             membership.Key
	Name, Collective string
	// Roster is nil in no team. Sharing is set if this machine takes part in it.
	Roster  *membership.Roster
	Sharing bool
	// Pass is set if this machine is a guest.
	Pass membership.Key
}

// Role returns this node's role: "local" in no team, "revoked" once it knows that it is out of one.
func (t Team) Role() string {
	if t.Roster == nil {
		return string(steer.Local)
	}
	if m, ok := t.Roster.Member(t.Self); ok {
		return string(m.Role)
	}
	if IsPass(t.Roster, t.Pass) {
		return string(membership.Guest)
	}
	return string(membership.Revoked)
}

// Revoked reports whether this node knows that it is out of its team.
func (t Team) Revoked() bool { return t.Role() == string(membership.Revoked) }

// Teammates returns the other members on the roster, by name. A guest has none.
func (t Team) Teammates() []membership.Entry {
	if t.Roster == nil || t.Visiting() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Roster.Members()), func(m membership.Entry) bool { return m.Key == t.Self })
}

// Peers returns those of them that this machine shares with.
func (t Team) Peers() []membership.Entry {
	if !t.Sharing || t.Revoked() {
		return nil
	}
	return t.Teammates()
}

// NameOf returns the name of the node with a key, or else the start of the key.
func (t Team) NameOf(node string) string {
	key, err := membership.ParseKey(node)
	if key == t.Self {
		return t.Name
	}
	if err == nil && t.Roster != nil && t.Roster.Name(key) != "" {
		return t.Roster.Name(key)
	}
	return fmt.Sprintf("%.8s", steer.Printable(node))
}

// Describe returns an address as a person would type it.
func (t Team) Describe(a steer.Address) string { return describe(a, t.NameOf) }

func describe(a steer.Address, nameOf func(node string) string) string {
	if a.Node != "" && a.Node != steer.Here {
		a.Node = nameOf(a.Node)
	}
	if a.Session != "" {
		return a.Session + "@" + a.Node
	}
	return a.String()
}
