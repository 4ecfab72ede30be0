package team

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/blake2b"

	"meshd/internal/store"
	"meshd/membership"
)

const (
	secretSize = 16
	// inviteMemory is how long after its expiry an invite is kept, so that a
	// late joiner is told why it is refused.
	inviteMemory = 30 * 24 * time.Hour
)

// An Invite is the inviter's side of a ticket.
type Invite struct {
	ID      string          `json:"id"`
	Role    membership.Role `json:"role"`
	Created time.Time       `json:"created"`
	Expires time.Time       `json:"expires"`
	Uses    int             `json:"uses"` // in all
	Used    int             `json:"used"`
	// Replaces is the member that the joiner takes the place of.
	Replaces membership.Key `json:"replaces,omitzero"`
}

// A savedInvite is an entry of invites.json.
type savedInvite struct {
	Hash      membership.ID    `json:"hash"` // of the secret
	Role      membership.Role  `json:"role"`
	Created   time.Time        `json:"created"`
	Expires   time.Time        `json:"expires"`
	Uses      int              `json:"uses"`
	Joined    []membership.Key `json:"joined,omitempty"`
	Withdrawn bool             `json:"withdrawn,omitempty"`
	Replaces  membership.Key   `json:"replaces,omitzero"`
}

func (v savedInvite) public() Invite {
	return Invite{v.Hash.Short(), v.Role, v.Created, v.Expires, v.Uses, len(v.Joined), v.Replaces}
}

func hashSecret(secret []byte) membership.ID {
	return blake2b.Sum256(slices.Concat([]byte("meshd/invite/1\n"), secret))
}

func newSecret() []byte {
	secret := make([]byte, secretSize)
	_, _ = rand.Read(secret) // It never fails.
	return secret
}

// Invite makes a ticket that up to uses nodes can redeem here before it
// expires. The ticket holds all of addrs.
func (t *Team) Invite(role membership.Role, expires time.Duration, uses int, addrs []string, now time.Time) (Invite, membership.Ticket, error) {
	return t.invite(savedInvite{Role: role, Created: now, Expires: now.Add(expires), Uses: uses}, addrs)
}

// Reinvite makes a ticket whose joiner takes a member's name and, unless
// another is given, its role. The member is revoked when the ticket is redeemed.
func (t *Team) Reinvite(member string, role membership.Role, expires time.Duration, addrs []string, now time.Time) (Invite, membership.Ticket, error) {
	s, err := t.inTeam()
	if err != nil {
		return Invite{}, membership.Ticket{}, err
	}
	key, err := s.roster.Find(member)
	if err != nil {
		return Invite{}, membership.Ticket{}, err
	}
	if slices.ContainsFunc(s.roster.Passes(), func(e membership.Entry) bool { return e.Key == key }) {
		return Invite{}, membership.Ticket{}, fmt.Errorf("%q is a pass, and no machine\nhint: to replace it, run meshd members revoke %[1]s and meshd pass %[1]s", s.roster.Name(key))
	}
	old, _ := s.roster.Member(key)
	if role = cmp.Or(role, old.Role); role == "" {
		return Invite{}, membership.Ticket{}, fmt.Errorf("%q was revoked, and has no role to hand on\nhint: give one with --role", s.roster.Name(key))
	}
	if _, err := s.vacate(key); err != nil {
		return Invite{}, membership.Ticket{}, err
	}
	return t.invite(savedInvite{Role: role, Created: now, Expires: now.Add(expires), Uses: 1, Replaces: key}, addrs)
}

// vacate signs what it takes to have a key off the roster.
func (s *state) vacate(key membership.Key) ([]membership.Edit, error) {
	if err := s.roster.CanAdmit(s.key(), membership.Observe); err != nil {
		return nil, err
	}
	edit, out, err := s.roster.Change(s.private, key, membership.Revoked, nil)
	if err != nil {
		text, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("%s\nhint: a senior admin can; or run meshd members revoke %s --recovery-key FILE, and invite again", text, s.roster.Name(key))
	}
	if out.Unchanged {
		return nil, nil
	}
	return []membership.Edit{edit}, nil
}

func (t *Team) invite(invite savedInvite, addrs []string) (Invite, membership.Ticket, error) {
	secret := newSecret()
	role, err := membership.ParseRole(string(invite.Role))
	if err != nil {
		return Invite{}, membership.Ticket{}, err
	}
	invite.Hash, invite.Role = hashSecret(secret), role
	s, err := t.inTeam()
	if err == nil {
		err = t.saveInvite(s, invite)
	}
	if err != nil {
		return Invite{}, membership.Ticket{}, err
	}
	ticket := membership.Ticket{Collective: s.record.ID, Name: s.record.Collective, Inviter: s.key(), Addrs: addrs, Secret: secret}
	return invite.public(), ticket, nil
}

func (t *Team) saveInvite(s *state, invite savedInvite) error {
	if life := invite.Expires.Sub(invite.Created); life <= 0 {
		return fmt.Errorf("a ticket cannot expire after %s: want a time such as 24h", life)
	}
	if invite.Uses < 1 || invite.Uses > membership.MaxMembers {
		return fmt.Errorf("a ticket cannot have %d uses: want 1 to %d", invite.Uses, membership.MaxMembers)
	}
	if err := s.roster.CanAdmit(s.key(), invite.Role); err != nil {
		return err
	}
	invites, err := readInvites(t.dir)
	if err != nil {
		return err
	}
	invites = slices.DeleteFunc(invites, func(v savedInvite) bool { return invite.Created.Sub(v.Expires) > inviteMemory })
	return writeInvites(t.dir, append(invites, invite))
}

// Invites returns the invites that can still be redeemed, oldest first.
func (t *Team) Invites(now time.Time) ([]Invite, error) {
	s, err := t.inTeam()
	if err != nil {
		return nil, err
	}
	invites, err := readInvites(t.dir)
	if err != nil {
		return nil, err
	}
	open := []Invite{}
	for _, v := range invites {
		if v.check(s.roster, false, now) == nil {
			open = append(open, v.public())
		}
	}
	return open, nil
}

// Withdraw ends the invite whose id starts with idPrefix. Those who have
// joined with it stay.
func (t *Team) Withdraw(idPrefix string) (Invite, error) {
	if _, err := t.inTeam(); err != nil {
		return Invite{}, err
	}
	invites, err := readInvites(t.dir)
	if err != nil {
		return Invite{}, err
	}
	prefix := strings.ToLower(strings.TrimSpace(idPrefix))
	var found *savedInvite
	var ids []string
	for i, v := range invites {
		if prefix != "" && strings.HasPrefix(v.Hash.String(), prefix) {
			found, ids = &invites[i], append(ids, v.Hash.Short())
		}
	}
	if found == nil {
		return Invite{}, fmt.Errorf("no invite made on this machine has the id %.20q\nhint: see \"meshd invite list\"", idPrefix)
	}
	if len(ids) > 1 {
		return Invite{}, fmt.Errorf("%q could be invite %s\nhint: give more of the id", idPrefix, strings.Join(ids, ", "))
	}
	found.Withdrawn = true
	return found.public(), writeInvites(t.dir, invites)
}

func readInvites(dir store.Dir) ([]savedInvite, error) {
	path := dir.Path(store.Invites)
	data, err := store.Read(path)
	if err != nil {
		return nil, fmt.Errorf("reading the invites: %w", err)
	}
	var invites []savedInvite
	if len(data) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(data, &invites); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w\nhint: delete it, which withdraws every ticket made here", path, err)
	}
	return invites, nil
}

func writeInvites(dir store.Dir, invites []savedInvite) error {
	data, err := json.Marshal(invites)
	if err == nil {
		err = store.Replace(dir.Path(store.Invites), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving the invites: %w", err)
	}
	return nil
}
