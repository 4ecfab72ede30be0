package membership

import (
	"bytes"
	"cmp"
	"slices"
)

// A Roster is what a set of edits adds up to. It never changes, and is safe
// for concurrent use.
type Roster struct {
	collective Key
	nodes      []node // every edit held, by id
	byID       map[ID]*node
	waiting    bool            // some edit names one that is not held
	about      map[Key][]*node // the complete edits, by the key they concern
	byTicket   map[ID][]*node  // the complete edits that name a ticket
	counting   []*node         // senior first
	offered    []*node
	members    map[Key]*node
	sorted     []Entry
	passes     []Entry
}

// An Entry is what a grant gives.
type Entry struct {
	Key   Key
	Name  string
	Role  Role
	Grant ID  // for a member, its highest live grant
	Rank  int // of an admin, from 1, and lower is senior; otherwise 0
}

// NewRoster adds up edits, in any order. It holds all that belong to the
// collective, without limit: take edits from others through [Roster.With].
func NewRoster(collective Key, edits []Edit) *Roster {
	held := make([]*edit, 0, len(edits))
	for _, e := range edits {
		if e.d != nil && e.d.collective == collective {
			held = append(held, e.d)
		}
	}
	return evaluate(collective, held)
}

// Collective returns the root's public key, which is the collective's id.
func (r *Roster) Collective() Key { return r.collective }

// Edits returns the edits to store and offer: those that count and those that
// they name, each after all that it names. The order depends only on the set.
func (r *Roster) Edits() []Edit { return editsOf(r.offered) }

// Member returns the entry of a current member.
func (r *Roster) Member(key Key) (Entry, bool) {
	if n := r.members[key]; n != nil {
		return n.entry(), true
	}
	return Entry{}, false
}

// Members returns the current members, by name and then by key.
func (r *Roster) Members() []Entry { return slices.Clone(r.sorted) }

// Revoked reports whether a revocation has put the key out of the collective.
// A key whose grant merely stopped counting is not revoked, and may join again.
func (r *Roster) Revoked(key Key) bool { return r.members[key] == nil && r.revocation(key) != nil }

// RevokedBy returns who signed the revocation of a key that is [Roster.Revoked], and else the zero Key.
// The collective's own key stands for its root.
func (r *Roster) RevokedBy(key Key) Key {
	if !r.Revoked(key) {
		return Key{}
	}
	return r.revocation(key).signer
}

// GrantedBy is [Roster.RevokedBy] for a grant that is held.
func (r *Roster) GrantedBy(grant ID) Key {
	if n := r.byID[grant]; n != nil {
		return n.signer
	}
	return Key{}
}

// revocation returns the most senior revocation of key that counts.
func (r *Roster) revocation(key Key) *node {
	var best *node
	for _, n := range r.about[key] {
		if n.counts && !n.isGrant() && (best == nil || n.rank < best.rank) {
			best = n
		}
	}
	return best
}

// Name returns the name of a current or former member, and "" for a stranger.
func (r *Roster) Name(key Key) string {
	if n := r.members[key]; n != nil {
		return n.Name
	}
	about := r.about[key]
	if len(about) == 0 || key == rulesKey() {
		return ""
	}
	i := slices.IndexFunc(about, func(n *node) bool { return n.counts && n.isGrant() })
	return about[max(i, 0)].Name
}

// Grant looks up a grant. It is held once all that it names is, and live
// while it counts and has not been ended. A revocation is held but never live.
func (r *Roster) Grant(id ID) (g Entry, live, held bool) {
	n := r.byID[id]
	if n == nil || !n.complete {
		return Entry{}, false, false
	}
	return n.entry(), n.live(), true
}

func editsOf(nodes []*node) []Edit {
	edits := make([]Edit, len(nodes))
	for i, n := range nodes {
		edits[i] = Edit{n.edit}
	}
	return edits
}

func sortEntries(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), bytes.Compare(a.Key[:], b.Key[:]))
	})
}
