package membership

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
)

// An Outcome is what a change does to a roster.
type Outcome struct {
	Key       Key
	Name      string
	Old, New  Role // Revoked for one who is not a member
	Rank      int  // afterwards, of an admin
	Unchanged bool // there was nothing to do, and so there is no edit

	Appointed []Entry // the admins whom a removed admin appointed, who stay
	Undone    int     // the edits that no longer count
	Restored  []Entry // others who are members again, or have a role back
	Dropped   []Entry // others who lost their membership or a role, as they were
}

// CanAdmit returns why signer could not give a newcomer a role now, or nil.
func (r *Roster) CanAdmit(signer Key, role Role) error {
	// No command that admits takes the recovery key.
	_, err := r.authority(signer, role, func(rank int) string {
		return r.hintOr(rank, `have the recovery key make this machine an admin: meshd members set NAME admin --recovery-key FILE`)
	})
	switch {
	case err != nil:
		return err
	case role.level() == 0:
		return fmt.Errorf("%.40q is not a role that can be granted", role)
	case len(r.members) >= MaxMembers:
		return fmt.Errorf("the team has %d members, which is the limit", MaxMembers)
	case len(r.counting) >= MaxEdits && signer != r.collective:
		return errFull()
	}
	return nil
}

// Admit signs a grant for a key that is not a member. The signer is an admin
// or the root.
func (r *Roster) Admit(signer ed25519.PrivateKey, key Key, name string, role Role) (Edit, error) {
	return r.AdmitWith(signer, key, name, role, ID{})
}

// AdmitWith is [Roster.Admit] for a key that came with a ticket which others can
// use too. The id is the inviter's choice. Revoking the key ends that ticket.
func (r *Roster) AdmitWith(signer ed25519.PrivateKey, key Key, name string, role Role, ticket ID) (Edit, error) {
	if err := r.CanAdmit(KeyOf(signer), role); err != nil {
		return Edit{}, err
	}
	name, err := CleanName(name)
	switch {
	case err != nil:
		return Edit{}, err
	case r.members[key] != nil:
		return Edit{}, fmt.Errorf("machine %s is a member already, as %q", key.Short(), r.Name(key))
	case r.Revoked(key):
		return Edit{}, fmt.Errorf("machine %s was revoked and cannot rejoin\nhint: \"meshd leave\" gives it a new identity", key.Short())
	case slices.ContainsFunc(r.passes, func(e Entry) bool { return e.Name == name }):
		return Edit{}, fmt.Errorf("the name %q is that of a pass\nhint: choose another with --name", name)
	case slices.ContainsFunc(r.sorted, func(e Entry) bool { return e.Name == name }):
		return Edit{}, fmt.Errorf("the name %q is taken\nhint: choose another with --name; for a machine that was reinstalled, an admin runs meshd invite --replace %[1]s", name)
	}
	by, _ := r.Member(KeyOf(signer))
	return signEdit(r.collective, signer, draft{By: by.Grant, Key: key, Name: name, Role: role, Ticket: ticket})
}

// Change signs the edit that gives a member another role, or revokes it. The
// signer is an admin or the root. An edit that would not have that effect is
// refused, with the names of those who can make it.
//
// A demotion or revocation keeps the member's own edits that count now, but
// for those for which undo, if it is not nil, reports true.
func (r *Roster) Change(signer ed25519.PrivateKey, key Key, role Role, undo func(Edit) bool) (Edit, Outcome, error) {
	by, err := r.authority(KeyOf(signer), role, r.hint)
	if err != nil {
		return Edit{}, Outcome{}, err
	}
	d, needed, err := r.draft(by, key, role, undo)
	if err != nil {
		return Edit{}, Outcome{}, err
	}
	if !needed {
		return Edit{}, r.outcome(r, key), nil
	}
	e, err := signEdit(r.collective, signer, d)
	if err != nil {
		return Edit{}, Outcome{}, err
	}
	next := r.With(e)
	if next == r {
		return Edit{}, Outcome{}, errFull()
	}
	out := r.outcome(next, key)
	if out.New != role {
		return Edit{}, Outcome{}, fmt.Errorf("cannot make %q %s: %s has revoked that machine\nhint: revoke it, and have them leave and join again",
			out.Name, role, r.signerName(next.revocation(key)))
	}
	return e, out, nil
}

// authority returns the grant under which signer may give a role. The root's
// is the zero Entry, of rank 0, but for its key.
func (r *Roster) authority(signer Key, role Role, hint func(rank int) string) (Entry, error) {
	if signer == r.collective {
		return Entry{Key: signer}, nil
	}
	by, ok := r.Member(signer)
	switch {
	case !ok:
		return by, fmt.Errorf("only an admin can change the membership, and this machine is no longer a member\n%s", hint(maxRank+1))
	case by.Role != Admin:
		return by, fmt.Errorf("only an admin can change the membership, and this machine's role is %s\n%s", by.Role, hint(maxRank+1))
	case role == Admin && by.Rank >= maxRank:
		return by, fmt.Errorf("an admin of rank %d, the last, cannot appoint another\n%s", maxRank, hint(maxRank))
	}
	return by, nil
}

// draft returns the edit that gives key a role, and whether one is needed.
func (r *Roster) draft(by Entry, key Key, role Role, undo func(Edit) bool) (d draft, needed bool, err error) {
	d = draft{By: by.Grant, Key: key, Name: r.Name(key), Role: role}
	old, member := r.Member(key)
	asRoot := by.Key == r.collective
	switch {
	case d.Name == "":
		return d, false, fmt.Errorf("machine %s is not a member", key.Short())
	case r.isPass(key) && role != Revoked:
		return d, false, fmt.Errorf("%q is a pass, whose guests have no role to change", d.Name)
	case r.isPass(key):
		return d, true, nil
	case r.Revoked(key) && role != Revoked && (!asRoot || role != Admin):
		return d, false, fmt.Errorf("%q was revoked\nhint: they can leave and join again; if a thief revoked them, revoke the thief with --undo-since", d.Name)
	case role != Revoked && role.level() > old.Role.level(), role == Admin:
		if undo != nil {
			return d, false, errors.New("only a demotion or a revocation can undo edits\nhint: leave out --undo-since")
		}
		return d, old.Role != Admin || asRoot && old.Rank > 1, nil
	case old.Role == Admin && old.Rank <= by.Rank:
		return d, false, r.outranked(by, old, role)
	}
	if role == Revoked {
		r.endTicket(&d)
		r.namePassEnds(&d)
	}
	undone := false
	for _, n := range r.counting {
		switch {
		case n.signer != key:
		case undo == nil || !undo(Edit{n.edit}):
			d.Keep = append(d.Keep, n.id)
		case n.rank <= by.Rank:
			return d, false, fmt.Errorf("cannot undo the edits of %q: they were made at rank %d, and this machine has rank %d\n%s",
				d.Name, n.rank, by.Rank, r.hint(n.rank))
		default:
			undone = true
		}
	}
	// A revocation ends every grant without naming it.
	for _, n := range r.about[key] {
		if role != Revoked && n.isGrant() {
			d.Ends = append(d.Ends, n.id)
		}
	}
	// An admin who has signed more than one edit can name must still be removable.
	d.Keep = d.Keep[:min(len(d.Keep), max(0, MaxEdits-len(d.Ends)))]
	return d, undone || member && old.Role != role || !member && !r.Revoked(key), nil
}

func (r *Roster) outranked(by, target Entry, role Role) error {
	verb, why := "demote", "an admin senior to this machine"
	if role == Revoked {
		verb = "revoke"
	}
	if by.Key == target.Key {
		why = "an admin cannot resign alone"
	} else if by.Rank == target.Rank {
		why = "an admin of the same rank as this machine"
	}
	return fmt.Errorf("cannot %s %q: %s\n%s", verb, target.Name, why, r.hint(target.Rank))
}

// hint names the admins who are senior to a rank.
func (r *Roster) hint(rank int) string { return r.hintOr(rank, "use --recovery-key") }

func (r *Roster) hintOr(rank int, lastResort string) string {
	seniors := filter(r.sorted, func(e Entry) bool { return e.Role == Admin && e.Rank < rank })
	if len(seniors) == 0 {
		return "hint: " + lastResort
	}
	return "hint: ask " + list(seniors, nameOnly) + ", or " + lastResort
}

func (r *Roster) signerName(n *node) string {
	switch {
	case n == nil:
		return "another admin"
	case n.fromRoot():
		return "the recovery key"
	}
	return r.Name(n.signer)
}

func errFull() error {
	return fmt.Errorf("the roster has %d edits, which is the limit\nhint: if an admin filled it, revoke them: meshd members revoke NAME --undo-since TIME", MaxEdits)
}

// outcome compares r with the roster that follows a change to key.
func (r *Roster) outcome(next *Roster, key Key) Outcome {
	out := Outcome{Key: key, Name: r.Name(key), Old: r.role(key), New: next.role(key), Unchanged: next == r}
	if e, ok := next.Member(key); ok {
		out.Rank = e.Rank
	}
	for _, n := range r.counting {
		if !next.byID[n.id].counts {
			out.Undone++
		}
	}
	out.Restored = filter(next.sorted, func(e Entry) bool { return e.Key != key && e.Role.level() > r.role(e.Key).level() })
	out.Dropped = filter(r.sorted, func(e Entry) bool { return e.Key != key && e.Role.level() > next.role(e.Key).level() })
	if out.Old == Admin && out.New != Admin {
		out.Appointed = filter(next.sorted, func(e Entry) bool { return e.Role == Admin && next.members[e.Key].signer == key })
	}
	return out
}

func (r *Roster) role(key Key) Role {
	if n := r.members[key]; n != nil {
		return n.Role
	}
	if r.isPass(key) {
		return Guest
	}
	return Revoked
}
