package team

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"meshd/internal/store"
	"meshd/membership"
)

// Offer returns this node's offer to a team, which it makes if there is none.
// An empty name means the node's own.
func (t *Team) Offer(name string, addrs []string) (membership.Offer, error) {
	s, err := t.current()
	if err != nil {
		return membership.Offer{}, err
	}
	if s.roster != nil {
		return membership.Offer{}, fmt.Errorf("this machine is already in %s\nhint: to have it relay there, set relay = true in %s, and restart the daemon",
			s.record.Collective, t.dir.Path(store.Config))
	}
	old, err := t.Offered()
	offer := membership.Offer{Node: s.key(), Name: cmp.Or(name, old.Name, s.name()), Addrs: addrs, Secret: old.Secret}
	if err != nil || old.Node != offer.Node {
		offer.Secret = newSecret()
	}
	return offer, store.Replace(t.dir.Path(store.Offer), []byte(offer.String()+"\n"))
}

// Offered returns the offer that stands, or an error if none does.
func (t *Team) Offered() (membership.Offer, error) {
	data, err := store.Read(t.dir.Path(store.Offer))
	if err != nil || len(data) == 0 || t.Roster() != nil {
		return membership.Offer{}, errors.New("it has no open offer\nhint: run meshd init --relay there")
	}
	return membership.ParseOffer(string(data))
}

// CheckOffer returns an error, written for the caller to read, unless the secret is that of the offer.
func (t *Team) CheckOffer(secret []byte) error {
	offer, err := t.Offered()
	if err == nil && hashSecret(secret) != hashSecret(offer.Secret) {
		return errors.New("that is not its present offer\nhint: meshd init --relay there prints it again")
	}
	return err
}

// Admit grants a role to a key that is not a member. For one that is, it does nothing.
func (t *Team) Admit(key membership.Key, name string, role membership.Role, now time.Time) error {
	s, err := t.inTeam()
	if err != nil {
		return err
	}
	if _, member := s.roster.Member(key); member {
		return nil
	}
	grant, err := s.roster.Admit(s.private, key, name, role)
	if err != nil {
		return err
	}
	return t.add(s, []membership.Edit{grant}, now)
}
