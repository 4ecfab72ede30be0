package membership

import "slices"

// With returns the roster that also holds those of edits that count and those
// that they name, or r itself if there are none. The rest are forgotten, so
// that a stranger cannot make a roster grow: pass an edit together with
// whatever it names that r lacks.
//
// A roster that has [MaxEdits] still takes the root's edits and those that
// demote or revoke a member. Filling it therefore protects nobody.
func (r *Roster) With(edits ...Edit) *Roster {
	var fresh []*edit
	for _, e := range edits {
		if e.d != nil && e.d.collective == r.collective && r.byID[e.d.id] == nil {
			fresh = append(fresh, e.d)
		}
	}
	if len(fresh) == 0 || !r.waiting && !slices.ContainsFunc(fresh, r.knowsSigner) {
		return r
	}
	all := r.plus(fresh)
	if len(all.counting) > MaxEdits {
		return r.ration(all)
	}
	gained := r.lacks(all.offered)
	if len(r.nodes)+len(gained) == len(all.nodes) {
		return all
	}
	return r.plus(gained)
}

// knowsSigner spares a stranger's edits an evaluation: every chain of grants
// starts at the root or passes through one that is held.
func (r *Roster) knowsSigner(e *edit) bool {
	by := r.byID[e.By]
	return e.fromRoot() || by != nil && by.Role == Admin && by.Key == e.signer
}

// ration takes from all, which is too large, what fits, senior first, and
// then the edits that no limit may hold back.
func (r *Roster) ration(all *Roster) *Roster {
	room := MaxEdits - len(r.counting)
	var fitting, removals []*node
	for _, n := range all.counting {
		if r.byID[n.id] == nil && (n.fromRoot() || len(fitting) < room) {
			fitting = append(fitting, n)
		}
	}
	next := r.plus(r.lacks(closure(fitting)))
	// A removal uses up a grant and gives at most a lower one, so there can
	// be only so many. A second removal of one admin is taken if it keeps
	// less, since that is what makes room again.
	for _, g := range next.counting {
		for _, n := range all.byID[g.id].enders {
			if n.Role.level() < g.Role.level() && (g.live() || next.undoes(n, g)) {
				removals = append(removals, n)
			}
		}
	}
	for _, pass := range next.passes {
		if i := slices.IndexFunc(all.about[pass.Key], func(n *node) bool { return n.counts && !n.Pass }); i >= 0 {
			removals = append(removals, all.about[pass.Key][i])
		}
	}
	return next.plus(next.lacks(closure(removals)))
}

// undoes reports whether a removal that r lacks leaves out an edit that was
// signed under the grant and counts in r.
func (r *Roster) undoes(removal, grant *node) bool {
	if r.byID[removal.id] != nil {
		return false
	}
	kept := make(map[ID]bool, len(removal.Keep))
	for _, id := range removal.Keep {
		kept[id] = true
	}
	return slices.ContainsFunc(r.counting, func(n *node) bool { return n.by == grant && !kept[n.id] })
}

func (r *Roster) lacks(nodes []*node) []*edit {
	var missing []*edit
	for _, n := range nodes {
		if r.byID[n.id] == nil {
			missing = append(missing, n.edit)
		}
	}
	return missing
}

func (r *Roster) plus(edits []*edit) *Roster {
	if len(edits) == 0 {
		return r
	}
	all := make([]*edit, 0, len(r.nodes)+len(edits))
	for i := range r.nodes {
		all = append(all, r.nodes[i].edit)
	}
	return evaluate(r.collective, append(all, edits...))
}
