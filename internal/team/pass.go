package team

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"meshd/membership"
)

// GuestName returns the name under which a guest is shown.
func GuestName(pass string, guest membership.Key) string { return pass + "/" + guest.Short() }

// AddPass puts a new pass on the roster. Its secret is stored nowhere.
func (t *Team) AddPass(name string, addresses []byte, now time.Time) (membership.Pass, error) {
	s, err := t.inTeam()
	if err != nil {
		return membership.Pass{}, err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return membership.Pass{}, fmt.Errorf("making the pass: %w", err)
	}
	edit, err := s.roster.AddPass(s.private, membership.KeyOf(key), name)
	if err == nil {
		err = t.add(s, []membership.Edit{edit}, now)
	}
	return membership.Pass{
		Collective: s.record.ID, CollectiveName: s.record.Collective, Name: t.Roster().Name(membership.KeyOf(key)), Key: key, Addresses: addresses,
	}, err
}

// Visit makes a new store that of a guest. It does not get the pass's secret.
func (t *Team) Visit(pass membership.Pass) error {
	if err := writeRecord(t.dir, record{ID: pass.Collective, Collective: pass.CollectiveName, Node: pass.Name, Pass: membership.KeyOf(pass.Key)}); err != nil {
		return err
	}
	_, err := t.Refresh()
	return err
}

// Pass returns the key of the pass whose guest this node is, or zero.
func (t *Team) Pass() membership.Key { return t.state.Load().record.Pass }
