package team

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"meshd/internal/store"
	"meshd/membership"
)

const maxCollectiveName = 64

// Found starts a team with this node as its first admin, under nodeName or,
// if that is empty, its local name. The recovery key is stored nowhere: the
// caller shows it once.
func (t *Team) Found(collectiveName, nodeName string, now time.Time) (recoveryKey string, err error) {
	s, err := t.current()
	if err != nil {
		return "", err
	}
	if s.roster != nil {
		return "", errInTeam(s)
	}
	if nodeName == "" {
		nodeName = s.name()
	}
	_, root, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", fmt.Errorf("making the recovery key: %w", err)
	}
	empty := membership.NewRoster(membership.KeyOf(root), nil)
	grant, err := empty.Admit(root, s.key(), nodeName, membership.Admin)
	if err != nil {
		return "", err
	}
	if err := t.commit(s, collectiveName, empty.With(grant), now); err != nil {
		return "", err
	}
	return membership.FormatRecoveryKey(root), nil
}

// Enter makes this node part of the ticket's team, given the edits that the
// inviter answered with. If it fails the store is as it was.
func (t *Team) Enter(ticket membership.Ticket, edits []membership.Edit, now time.Time) error {
	s, err := t.current()
	if err != nil {
		return err
	}
	var roster *membership.Roster
	switch {
	case s.roster == nil:
		roster = membership.NewRoster(ticket.Collective, edits)
	case s.record.ID == ticket.Collective:
		roster = s.roster.With(edits...)
	default:
		return errInTeam(s)
	}
	if _, ok := roster.Member(s.key()); !ok {
		return errors.New("the inviter's answer does not make this machine a member\nhint: ask an admin for a new ticket")
	}
	if s.roster != nil {
		return t.add(s, edits, now)
	}
	return t.commit(s, ticket.Name, roster, now)
}

// commit turns a local store into a team's.
func (t *Team) commit(s *state, name string, roster *membership.Roster, now time.Time) error {
	name = strings.TrimSpace(name)
	if name == "" || utf8.RuneCountInString(name) > maxCollectiveName || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }) {
		return fmt.Errorf("bad team name %.80q: want 1 to %d printable characters", name, maxCollectiveName)
	}
	lines, seen, err := encodeEdits(roster.Edits(), now)
	if err != nil {
		return err
	}
	err = t.removeTeamFiles()
	if err == nil {
		err = store.Replace(t.dir.Path(store.EditsSeen), seen)
	}
	if err == nil {
		err = store.Replace(t.dir.Path(store.Edits), lines)
	}
	if err == nil {
		err = writeRecord(t.dir, record{ID: roster.Collective(), Collective: name, Node: roster.Name(s.key())})
	}
	if err != nil {
		// The record can be in place though its write failed, at the last sync.
		if rec, readErr := readRecord(t.dir); readErr != nil || !rec.inTeam() || writeRecord(t.dir, s.record) == nil {
			_ = t.removeTeamFiles()
		}
		return fmt.Errorf("saving the team: %w", err)
	}
	_, err = t.Refresh()
	return errors.Join(err, store.Remove(t.dir.Path(store.Offer)))
}

// Leave gives this node a new key and no team. The old key is on the others'
// roster until an admin revokes it.
func (t *Team) Leave() error {
	s, err := t.inTeam()
	if err != nil {
		return err
	}
	// The key goes first. After a crash the node is still in the team, as a
	// stranger, and can leave again; it is never local with a revoked key.
	if err := errors.Join(writeNewKey(t.dir), store.Remove(t.dir.Path(store.Offer))); err != nil {
		return err
	}
	if err := writeRecord(t.dir, record{Node: s.name()}); err != nil {
		return err
	}
	_, err = t.Refresh()
	return errors.Join(err, t.removeTeamFiles())
}

func (t *Team) removeTeamFiles() error {
	return errors.Join(
		store.Remove(t.dir.Path(store.Invites)),
		store.Remove(t.dir.Path(store.Introduced)),
		store.Remove(t.dir.Path(store.Edits)),
		store.Remove(t.dir.Path(store.EditsSeen)),
	)
}

// inTeam is current, for what makes sense only in a team.
func (t *Team) inTeam() (*state, error) {
	s, err := t.current()
	if err == nil && s.roster == nil {
		err = errors.New("this machine is in no team\nhint: start one with \"meshd init NAME\", or run \"meshd join TICKET\"")
	}
	return s, err
}

func errInTeam(s *state) error {
	return fmt.Errorf("this machine is already in the team %q\nhint: run \"meshd leave\" first, or use another --store", s.record.Collective)
}
