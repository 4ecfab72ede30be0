package team

import (
	"crypto/ed25519"
	"fmt"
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
type Outcome = membership.Outcome

// Change signs and stores the edit that c asks for.
func (t *Team) Change(c Change, now time.Time) (Outcome, error) {
	outcomes, err := t.ChangeAll([]Change{c}, now)
	if err != nil {
		return Outcome{}, err
	}
	return outcomes[0], nil
}

// ChangeAll makes changes in their order, and stores them all or none.
func (t *Team) ChangeAll(changes []Change, now time.Time) (outcomes []Outcome, err error) {
	s, err := t.inTeam()
	if err != nil {
		return nil, err
	}
	var edits []membership.Edit
	roster := s.roster
	for _, c := range changes {
		edit, out, err := t.draft(s, roster, c, now)
		if err != nil {
			return nil, err
		}
		if outcomes = append(outcomes, out); !out.Unchanged {
			edits, roster = append(edits, edit), roster.With(edit)
		}
	}
	return outcomes, t.add(s, edits, now)
}

func (t *Team) draft(s *state, roster *membership.Roster, c Change, now time.Time) (edit membership.Edit, out Outcome, err error) {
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
