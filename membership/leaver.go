package membership

import "slices"

// A ticket is its inviter's to enforce, but the inviter may be the last to hear of a revocation.
// So a grant names its ticket, and a revocation ends the grants under it that the revoker had not seen.

// TicketOf returns the id of the ticket that a key came in with, if its grant names one.
func (r *Roster) TicketOf(key Key) (ticket ID, ok bool) {
	for _, n := range r.about[key] {
		if n.counts && n.isGrant() && n.Ticket != (ID{}) {
			return n.Ticket, true
		}
	}
	return ID{}, false
}

// TicketEnded reports whether a revocation has ended a ticket.
func (r *Roster) TicketEnded(ticket ID) bool {
	return slices.ContainsFunc(r.byTicket[ticket], func(n *node) bool { return n.counts && !n.isGrant() })
}

// endTicket has a revocation end the ticket that its key came in with, and spare those who are known to have used it.
func (r *Roster) endTicket(d *draft) {
	d.Ticket, _ = r.TicketOf(d.Key)
	for _, n := range r.byTicket[d.Ticket] {
		if n.isGrant() && n.Key != d.Key {
			d.Keep = append(d.Keep, n.id)
		}
	}
}

// lateJoins returns the grants under a revocation's ticket that it does not spare.
func (r *Roster) lateJoins(revocation *node) []*node {
	if revocation.Ticket == (ID{}) {
		return nil
	}
	spared := make(map[*node]bool, len(revocation.keep))
	for _, n := range revocation.keep {
		spared[n] = true
	}
	return filterNodes(r.byTicket[revocation.Ticket], func(n *node) bool { return !spared[n] })
}

// ShutOut returns the grants that were lost only because a revocation ended their ticket, and that
// no admin has dealt with since, by revoking the key or by letting that key or its name in again.
func (r *Roster) ShutOut() (lost []Entry) {
	for _, n := range r.counting {
		if !n.isGrant() || n.Ticket == (ID{}) || r.members[n.Key] != nil || r.Revoked(n.Key) {
			continue
		}
		endedTicket := slices.ContainsFunc(n.enders, func(ender *node) bool { return ender.Key != n.Key })
		if endedTicket && !slices.ContainsFunc(r.sorted, func(e Entry) bool { return e.Name == n.Name }) {
			lost = append(lost, n.entry())
		}
	}
	sortEntries(lost)
	return lost
}

// PassesOf returns the live passes whose secrets a key's owner has seen: those made
// by that key, and by the former machines of that name, which it may have replaced.
func (r *Roster) PassesOf(key Key) []Entry {
	return filter(r.passes, func(pass Entry) bool { return r.madePass(key, r.byID[pass.Grant]) })
}

func (r *Roster) madePass(key Key, n *node) bool {
	return n.Pass && (n.signer == key || r.Revoked(n.signer) && r.Name(n.signer) == r.Name(key))
}

// namePassEnds has a revocation name the edits that ended its key's passes, so that no machine takes
// it without them. A guest that did would drop the leaver's stop, just before it lost the team.
func (r *Roster) namePassEnds(d *draft) {
	for _, pass := range r.counting {
		if !r.madePass(d.Key, pass) {
			continue
		}
		for _, n := range r.about[pass.Key] {
			if n.counts && !n.Pass {
				d.Ends = append(d.Ends, n.id)
			}
		}
	}
}
