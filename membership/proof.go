package membership

import "slices"

// Proof returns the edits that show a key's standing to someone who lacks
// them, each after all that it names.
//
// For a member that is its chain of grants, and the removals that undid an
// attack on it, since the listener may have heard only of the attack. For a
// revoked key it is what ended its grants, and nothing newer. For any other
// key it is nil.
func (r *Roster) Proof(key Key) []Edit {
	if grant := r.members[key]; grant != nil {
		return editsOf(closure(append([]*node{grant}, r.defences(grant)...)))
	}
	revocation := r.revocation(key)
	if revocation == nil {
		// It may have joined with a ticket that had ended.
		var ended []*node
		for _, g := range r.about[key] {
			if g.counts && g.Ticket != (ID{}) {
				ended = append(append(ended, g), g.enders...)
			}
		}
		if ended == nil {
			return nil
		}
		return editsOf(closure(ended))
	}
	// A junior's revocation of a demoted admin needs the demotion beside it.
	proof := []*node{revocation}
	for _, g := range r.about[key] {
		if g.counts && g.Role == Admin && !slices.Contains(g.enders, revocation) {
			proof = append(proof, g.enders[0])
		}
	}
	return editsOf(closure(proof))
}

// defences returns the removals that stop edits against a chain of grants
// from counting. The root's removals of admins are always among them, because
// this node may never have held the edits that they undid.
func (r *Roster) defences(grant *node) []*node {
	var found []*node
	for _, n := range r.counting {
		if n.Role == Admin && len(n.enders) > 0 && n.enders[0].fromRoot() {
			for _, ender := range n.enders {
				if ender.fromRoot() {
					found = append(found, ender)
				}
			}
		}
	}
	for g := grant; g != nil; g = g.by {
		for _, attack := range slices.Concat(r.about[g.Key], r.byTicket[g.Ticket]) {
			if attack.isGrant() && len(attack.ends) == 0 || attack.rank == unranked {
				continue
			}
			for n := attack; !n.counts; n = n.by {
				found = append(found, n.by.enders...)
			}
		}
	}
	return found
}
