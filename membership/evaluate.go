package membership

import (
	"bytes"
	"slices"
)

// unranked is the signer's rank of an edit that can never count.
const unranked = -1

// A node is an edit with what one roster has concluded about it.
type node struct {
	*edit
	by         *node
	ends, keep []*node

	visited  bool
	complete bool // all that it names is held, recursively
	rank     int  // its signer's
	counts   bool

	enders  []*node // of an admin grant, all; of another grant, the most senior
	keptBy  int     // how many of by's enders list it in keep
	lastHit *node   // the last ender that added to keptBy
}

func (n *node) isGrant() bool { return n.Role != Revoked }
func (n *node) live() bool    { return n.isGrant() && n.counts && len(n.enders) == 0 }

func (n *node) entry() Entry {
	e := Entry{Key: n.Key, Name: n.Name, Role: n.Role, Grant: n.id}
	if n.Role == Admin {
		e.Rank = n.rank + 1
	}
	return e
}

// evaluate adds up edits, which it may reorder.
func evaluate(collective Key, edits []*edit) *Roster {
	// Every later step follows this order, so no result depends on arrival.
	slices.SortFunc(edits, func(a, b *edit) int { return bytes.Compare(a.id[:], b.id[:]) })
	edits = slices.CompactFunc(edits, func(a, b *edit) bool { return a.id == b.id })
	r := &Roster{
		collective: collective,
		nodes:      make([]node, len(edits)),
		byID:       make(map[ID]*node, len(edits)),
		about:      make(map[Key][]*node),
		byTicket:   make(map[ID][]*node),
		members:    make(map[Key]*node),
	}
	for i, e := range edits {
		r.nodes[i] = node{edit: e, rank: unranked}
		r.byID[e.id] = &r.nodes[i]
	}
	var ranks [maxRank + 1][]*node
	for i := range r.nodes {
		n := &r.nodes[i]
		if !r.link(n) {
			r.waiting = true
			continue
		}
		r.about[n.Key] = append(r.about[n.Key], n)
		if n.Ticket != (ID{}) {
			r.byTicket[n.Ticket] = append(r.byTicket[n.Ticket], n)
		}
		if n.rank != unranked {
			ranks[n.rank] = append(ranks[n.rank], n)
		}
	}
	// Only a senior can end an admin grant, so when a rank's turn comes all
	// that could stop its edits from counting is known.
	for _, n := range slices.Concat(ranks[:]...) {
		n.counts = n.by == nil || n.by.counts && n.keptBy == len(n.by.enders)
		if n.counts {
			r.counting = append(r.counting, n)
			r.apply(n)
		}
	}
	r.seat()
	r.findPasses()
	r.offered = closure(r.counting)
	return r
}

// link resolves the ids that n names and reports whether all are held. Ids
// are hashes, so there are no cycles.
func (r *Roster) link(n *node) bool {
	if n.visited {
		return n.complete
	}
	n.visited, n.complete = true, true
	resolve := func(id ID) *node {
		named := r.byID[id]
		if named == nil || !r.link(named) {
			n.complete = false
		}
		return named
	}
	for _, id := range n.Ends {
		n.ends = append(n.ends, resolve(id))
	}
	for _, id := range n.Keep {
		n.keep = append(n.keep, resolve(id))
	}
	if !n.fromRoot() {
		n.by = resolve(n.By)
	}
	if n.complete {
		n.rank = signerRank(n)
	}
	return n.complete
}

func signerRank(n *node) int {
	switch {
	case n.by == nil:
		return 0
	case n.by.Role != Admin || n.by.Key != n.signer || n.by.rank == unranked:
		return unranked
	case n.Role == Admin && n.by.rank+1 >= maxRank:
		return unranked
	}
	return n.by.rank + 1
}

// apply ends the grants that a counting edit ends.
func (r *Roster) apply(n *node) {
	targets := filterNodes(n.ends, func(g *node) bool { return g.Key == n.Key })
	if n.Role == Revoked {
		targets = slices.Concat(r.about[n.Key], r.lateJoins(n))
	}
	for _, g := range targets {
		switch {
		case !g.isGrant() || g.lastEnder() == n:
		case g.Role == Admin && n.rank <= g.rank, g.Role != Admin && len(g.enders) == 0:
			g.enders = append(g.enders, n)
		}
	}
	for _, kept := range n.keep {
		if kept.by != nil && kept.by.lastEnder() == n && kept.lastHit != n {
			kept.keptBy++
			kept.lastHit = n
		}
	}
}

func (n *node) lastEnder() *node {
	if len(n.enders) == 0 {
		return nil
	}
	return n.enders[len(n.enders)-1]
}

// seat gives each key its highest live grant. Seniors come first in counting,
// so of two admin grants the senior is taken.
func (r *Roster) seat() {
	for _, n := range r.counting {
		if best := r.members[n.Key]; n.live() && (best == nil || n.Role.level() > best.Role.level()) {
			r.members[n.Key] = n
		}
	}
	for _, n := range r.members {
		r.sorted = append(r.sorted, n.entry())
	}
	sortEntries(r.sorted)
}

// closure returns complete edits with all that they name, each after those.
func closure(roots []*node) []*node {
	order := make([]*node, 0, len(roots))
	seen := make(map[*node]bool, len(roots))
	var visit func(...*node)
	visit = func(nodes ...*node) {
		for _, n := range nodes {
			if n == nil || seen[n] {
				continue
			}
			seen[n] = true
			visit(n.by)
			visit(n.ends...)
			visit(n.keep...)
			order = append(order, n)
		}
	}
	visit(roots...)
	return order
}

func filterNodes(nodes []*node, keep func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !keep(n) })
}
