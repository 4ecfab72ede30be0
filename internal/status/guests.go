package status

import (
	"slices"
	"strings"
	"time"

	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// latecomer is how long after a line a guest may first be heard of, and still be waited for.
const latecomer = 2 * time.Second

// A Visit is what is known of a guest, besides what is of any peer.
type Visit struct {
	// Name is that of its pass, a slash, and the start of its key.
	Name string         `json:"name"`
	Pass membership.Key `json:"pass"`
	// Since is when it came.
	Since int64 `json:"since"`
}

// IsPass reports whether a key is that of a live pass.
func IsPass(roster *membership.Roster, key membership.Key) bool {
	return slices.ContainsFunc(roster.Passes(), func(e membership.Entry) bool { return e.Key == key })
}

// Visiting reports whether this machine is a guest.
func (t Team) Visiting() bool { return t.Pass != membership.Key{} }

// Guests returns the guests that are there, or were a moment ago, by name.
func (s *Snapshot) Guests() (guests []membership.Entry) {
	for key, p := range s.Network.Peers {
		if p.Guest != nil && s.Roster != nil && IsPass(s.Roster, p.Guest.Pass) {
			guests = append(guests, membership.Entry{Key: key, Name: p.Guest.Name, Role: membership.Guest})
		}
	}
	slices.SortFunc(guests, func(a, b membership.Entry) int { return strings.Compare(a.Name, b.Name) })
	return guests
}

// NameOf is [Team.NameOf], with the guests.
func (s *Snapshot) NameOf(node string) string {
	if key, _ := membership.ParseKey(node); s.Network.Peers[key].Guest != nil {
		return s.Network.Peers[key].Guest.Name
	}
	return s.Team.NameOf(node)
}

// Describe is [Team.Describe], with the guests.
func (s *Snapshot) Describe(a steer.Address) string { return describe(a, s.NameOf) }

// Addressed reports whether a line is addressed to the peer with the given key.
func (p Peer) Addressed(h *line.Held, key membership.Key) bool {
	return h.To.Reaches(key.String(), h.Node) || p.Guest != nil && h.To.Node == p.Guest.Pass.String()
}

// Awaited reports whether the peer owes a receipt for a line that is addressed to it. A guest
// that came after the line had it before it ran anything, and may not trouble to say so.
func (p Peer) Awaited(h *line.Held) bool {
	return p.Guest == nil || p.Guest.Since <= h.Arrived+latecomer.Milliseconds()
}

// awaits reports whether a line's report has a place for a peer. A guest that came after a pause may be free of it.
func (s *Snapshot) awaits(h *line.Held, key membership.Key) bool {
	p := s.Network.Peers[key]
	_, answered := s.Receipts[key]
	holds := h.Kind.Traits().Holds && s.Now.UnixMilli() < h.Expires()
	return p.Addressed(h, key) && (answered || holds || p.Awaited(h))
}

// passes returns a row for each pass.
func (s *Snapshot) passes() (rows []Machine) {
	if s.Roster == nil {
		return nil
	}
	for _, pass := range s.Roster.Passes() {
		row := Machine{Name: pass.Name, Node: pass.Key, Role: string(pass.Role), Guests: new(0)}
		for _, p := range s.Network.Peers {
			if p.Guest != nil && p.Guest.Pass == pass.Key && p.Connected {
				row.Connected = true
				*row.Guests++
				row.Unguarded += p.Unguarded
			}
		}
		row.Flags = s.flags(row)
		rows = append(rows, row)
	}
	return rows
}

// unseenPasses returns the passes that a line is addressed to, if this machine cannot tell which guests they have.
func (s *Snapshot) unseenPasses(h *line.Held) []membership.Entry {
	if s.Roster == nil || h.LocalOnly {
		return nil
	}
	sees := !s.awaitsGuests() && s.reachesHosts()
	return slices.DeleteFunc(s.Roster.Passes(), func(pass membership.Entry) bool { return sees || !h.To.Reaches(pass.Key.String(), h.Node) })
}

// awaitsGuests reports whether the daemon has only just started, so that its guests may have yet to find it again.
func (s *Snapshot) awaitsGuests() bool {
	const redial = 4 * time.Second
	return s.Network.Running && s.Network.HadPasses && s.Now.Sub(s.Network.Started) < redial
}

// reachesHosts reports whether this machine hears from where guests connect: a relay if the team has one, or else any member.
func (s *Snapshot) reachesHosts() bool {
	n := s.Network
	hosts := slices.DeleteFunc(s.Peers(), func(m membership.Entry) bool { return n.Peers[m.Key].Left })
	relays := slices.DeleteFunc(slices.Clone(hosts), func(m membership.Entry) bool { return !n.Peers[m.Key].Relay })
	reached := func(m membership.Entry) bool { return n.Peers[m.Key].Connected || n.Peers[m.Key].Indirect }
	if len(relays) > 0 && !n.Relay {
		return slices.ContainsFunc(relays, reached)
	}
	return len(s.Guests()) > 0 || n.Running && len(hosts) == 0 || slices.ContainsFunc(hosts, reached)
}
