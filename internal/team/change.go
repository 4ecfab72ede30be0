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
	s, err := t.inTeam()
	if err != nil {
		return Outcome{}, err
	}
	if c.Role != membership.Revoked {
		if c.Role, err = membership.ParseRole(string(c.Role)); err != nil {
			return Outcome{}, err
		}
	}
	if c.UndoSince.After(now) {
		return Outcome{}, fmt.Errorf("--undo-since %s is in the future, and would undo nothing", c.UndoSince.Format(time.RFC3339))
	}
	signer, err := s.signer(c.RecoveryKey)
	if err != nil {
		return Outcome{}, err
	}
	key, err := s.roster.Find(c.Member)
	if err != nil {
		return Outcome{}, err
	}
	var undo func(membership.Edit) bool
	undated := 0
	if !c.UndoSince.IsZero() {
		seen, err := readSeen(t.dir)
		if err != nil {
			return Outcome{}, err
		}
		undo = func(e membership.Edit) bool {
			at, ok := seen[sumOf(e.Bytes())]
			if !ok {
				undated++
			}
			return at.After(c.UndoSince)
		}
	}
	edit, out, err := s.roster.Change(signer, key, c.Role, undo)
	switch {
	case err != nil:
		return Outcome{}, err
	case undated > 0:
		return Outcome{}, fmt.Errorf("%s does not say when %d of the edits of %q were first seen\nhint: run this on another member's machine",
			t.dir.Path(store.EditsSeen), undated, out.Name)
	case out.Unchanged:
		return out, nil
	}
	if err := t.add(s, []membership.Edit{edit}, now); err != nil {
		return Outcome{}, err
	}
	return out, nil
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
		return nil, fmt.Errorf("that is the recovery key of another collective (%s), not of %q (%s)",
			key.Short(), s.record.Collective, s.record.ID.Short())
	}
	return root, nil
}
