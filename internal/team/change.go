package team

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/membership"
)

// A Change asks for a member's role to be set.
type Change struct {
	Member      string          // a name, in any case, or the start of a key
	Role        membership.Role // Revoked to revoke
	RecoveryKey string          // if set, the root signs, not this node
	UndoSince   time.Time       // if set, drops the member's edits first seen here after it
}

// An Outcome is what a change did.
type Outcome struct {
	membership.Outcome
	// Tickets has the ids of the tickets that it ended, and Passes the passes.
	Tickets []string
	Passes  []membership.Entry
	// RulesUndone is set if it takes back the version of the rules that was in force.
	RulesUndone bool
}

// A Plan is some changes that are signed, and not stored.
type Plan struct {
	Outcomes []Outcome
	// Roster is the one that they lead to.
	Roster *membership.Roster

	edits []membership.Edit
}

// Change signs and stores the edits that c asks for.
func (t *Team) Change(c Change, now time.Time) (Outcome, error) {
	outcomes, err := t.ChangeAll([]Change{c}, now)
	if err != nil {
		return Outcome{}, err
	}
	return outcomes[0], nil
}

// ChangeAll makes changes in their order, and stores them all or none.
func (t *Team) ChangeAll(changes []Change, now time.Time) ([]Outcome, error) {
	plan, err := t.Plan(changes, now)
	if err != nil {
		return nil, err
	}
	_, err = t.Add(plan.edits, now)
	return plan.Outcomes, err
}

// Plan works out what [Team.ChangeAll] would do. It only reads.
func (t *Team) Plan(changes []Change, now time.Time) (*Plan, error) {
	s, err := t.inTeam()
	if err != nil {
		return nil, err
	}
	p := &Plan{Roster: s.roster}
	for _, c := range changes {
		before := p.Roster
		out, err := t.extend(p, s, c, now)
		if err != nil {
			return nil, err
		}
		out.Tickets = t.endedTickets(out.Key, before, p.Roster, now)
		left := p.Roster.Passes()
		out.Passes = slices.DeleteFunc(before.Passes(), func(pass membership.Entry) bool { return slices.Contains(left, pass) })
		was, is := before.Rules(), p.Roster.Rules()
		out.RulesUndone = len(was) > 0 && (len(is) == 0 || is[0].ID != was[0].ID)
		p.Outcomes = append(p.Outcomes, out)
	}
	return p, nil
}

// extend adds one change to a plan. The passes that a leaver made end first, so that the revocation can name those edits.
func (t *Team) extend(p *Plan, s *state, c Change, now time.Time) (Outcome, error) {
	changes := []Change{c}
	if key, err := p.Roster.Find(c.Member); err == nil && c.Role == membership.Revoked {
		for _, pass := range p.Roster.PassesOf(key) {
			changes = slices.Insert(changes, 0, Change{Member: pass.Key.String(), Role: c.Role, RecoveryKey: c.RecoveryKey})
		}
	}
	var last Outcome
	for _, c := range changes {
		edit, out, err := t.draft(s, p.Roster, c, now)
		if err != nil {
			return Outcome{}, err
		}
		p.add(edit)
		last.Outcome = out
	}
	return last, nil
}

func (p *Plan) add(edit membership.Edit) {
	if next := p.Roster.With(edit); next != p.Roster {
		p.Roster, p.edits = next, append(p.edits, edit)
	}
}

// endedTickets returns the ids of the tickets that a change to a key ends. Of one
// that was made on another machine, nothing here says whether it still worked.
func (t *Team) endedTickets(key membership.Key, before, after *membership.Roster, now time.Time) (ids []string) {
	invites, _ := readInvites(t.dir) // If they cannot be read, none can be redeemed.
	isAdmin := func(r *membership.Roster) bool {
		self, _ := r.Member(t.Key())
		return self.Role == membership.Admin
	}
	works := func(v savedInvite, r *membership.Roster) bool { return isAdmin(r) && v.check(r, false, now) == nil }
	for _, v := range invites {
		if works(v, before) && !works(v, after) {
			ids = append(ids, v.Hash.Short())
		}
	}
	ticket, _ := before.TicketOf(key)
	madeHere := slices.ContainsFunc(invites, func(v savedInvite) bool { return v.Hash == ticket })
	if !madeHere && !before.TicketEnded(ticket) && after.TicketEnded(ticket) {
		ids = append(ids, ticket.Short())
	}
	return ids
}

// Suppose has this view take a roster for the one on disk, until the files change.
func (t *Team) Suppose(roster *membership.Roster) {
	s := *t.state.Load()
	s.roster = roster
	t.state.Store(&s)
}

func (t *Team) draft(s *state, roster *membership.Roster, c Change, now time.Time) (edit membership.Edit, out membership.Outcome, err error) {
	if c.Role != membership.Revoked {
		if c.Role, err = membership.ParseRole(string(c.Role)); err != nil {
			return edit, out, err
		}
	}
	if c.UndoSince.After(now) {
		return edit, out, fmt.Errorf("--undo-since %s is in the future, and would undo nothing", c.UndoSince.Format(time.RFC3339))
	}
	signer, err := s.signer(c.RecoveryKey)
	if err != nil {
		return edit, out, err
	}
	key, err := roster.Find(c.Member)
	if err != nil {
		return edit, out, err
	}
	var undo func(membership.Edit) bool
	undated := 0
	if !c.UndoSince.IsZero() {
		seen, err := readSeen(t.dir)
		if err != nil {
			return edit, out, err
		}
		undo = func(e membership.Edit) bool {
			at, ok := seen[sumOf(e.Bytes())]
			if !ok {
				undated++
			}
			return at.After(c.UndoSince)
		}
	}
	edit, out, err = roster.Change(signer, key, c.Role, undo)
	if err == nil && undated > 0 {
		err = fmt.Errorf("%s does not say when %d of the edits of %q were first seen\nhint: run this on another member's machine",
			t.dir.Path(store.EditsSeen), undated, out.Name)
	}
	return edit, out, err
}

func (s *state) signer(recoveryKey string) (ed25519.PrivateKey, error) {
	if recoveryKey == "" {
		return s.private, nil
	}
	root, err := membership.ParseRecoveryKey(recoveryKey)
	if err != nil {
		return nil, err
	}
	if key := membership.KeyOf(root); key != s.record.ID {
		return nil, fmt.Errorf("that is the recovery key of another team (%s), not of %q (%s)",
			key.Short(), s.record.Collective, s.record.ID.Short())
	}
	return root, nil
}
