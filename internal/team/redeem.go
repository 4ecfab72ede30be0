package team

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"meshd/membership"
)

// Redeem admits the key that presented a ticket's secret, and returns all the
// roster's edits. A key that is a member already gets them again, at no cost
// in uses. The error is written for the joiner to read.
func (t *Team) Redeem(joiner membership.Key, secret []byte, name string, now time.Time) ([]membership.Edit, error) {
	s, err := t.current()
	if err != nil {
		return nil, fault{err}
	}
	invites, err := readInvites(t.dir)
	if err != nil {
		return nil, fault{err}
	}
	// Comparing hashes reveals nothing of the secret, whatever the timing.
	hash := hashSecret(secret)
	i := slices.IndexFunc(invites, func(v savedInvite) bool { return v.Hash == hash })
	if i < 0 || s.roster == nil {
		return nil, errors.New("the inviter does not know this ticket" + askAgain)
	}
	invite := &invites[i]
	repeat := slices.Contains(invite.Joined, joiner)
	_, member := s.roster.Member(joiner)
	if err := invite.check(s.roster, repeat, now); err != nil && (!member || !repeat) {
		return nil, err
	}
	if member {
		return s.roster.Edits(), nil
	}
	// Admit would say so too, but with the admins' names.
	if self, _ := s.roster.Member(s.key()); self.Role != membership.Admin {
		return nil, errors.New("the inviter is no longer an admin\nhint: ask another admin for a ticket")
	}
	var edits []membership.Edit
	if invite.Replaces != (membership.Key{}) {
		name = s.roster.Name(invite.Replaces)
		if edits, err = s.vacate(invite.Replaces); err != nil {
			return nil, fmt.Errorf("the inviter can no longer replace %q%s", name, askAgain)
		}
	}
	var ticket membership.ID
	if invite.Uses > 1 {
		ticket = invite.Hash
	}
	grant, err := s.roster.With(edits...).AdmitWith(s.private, joiner, name, invite.Role, ticket)
	if err != nil {
		return nil, err
	}
	// The use is spent before the grant is stored. A crash between the two
	// leaves a use that only this key can take up, never a free member.
	if !repeat {
		invite.Joined = append(invite.Joined, joiner)
		if err := writeInvites(t.dir, invites); err != nil {
			return nil, fault{err}
		}
	}
	if err := t.add(s, append(edits, grant), now); err != nil {
		return nil, fault{err}
	}
	return t.Roster().Edits(), nil
}

const askAgain = "\nhint: ask for a new ticket"

func (v savedInvite) check(roster *membership.Roster, repeat bool, now time.Time) error {
	switch {
	case v.Withdrawn:
		return errors.New("the ticket was withdrawn" + askAgain)
	case !now.Before(v.Expires):
		return fmt.Errorf("the ticket expired at %s%s", v.Expires.UTC().Format(time.RFC3339), askAgain)
	case !repeat && len(v.Joined) >= v.Uses:
		return errors.New("the ticket is already used up" + askAgain)
	case v.endedBy(roster):
		return errors.New("the ticket ended when a machine that had joined with it was revoked" + askAgain)
	}
	return nil
}

// endedBy reports whether a revoked member knows the ticket. Not every stored grant names its ticket, so the joiners count too.
func (v savedInvite) endedBy(roster *membership.Roster) bool {
	return v.Uses > 1 && (roster.TicketEnded(v.Hash) || slices.ContainsFunc(v.Joined, roster.Revoked))
}

// A fault is the inviter's own trouble. Its text names no path, since anyone
// may ask to join; errors.Unwrap gives the cause, for the log.
type fault struct{ cause error }

func (f fault) Unwrap() error { return f.cause }
func (f fault) Error() string {
	return "the inviter cannot use its own store\nhint: ask them to run \"meshd doctor\""
}
