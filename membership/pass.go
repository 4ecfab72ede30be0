package membership

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
)

const (
	passPrefix = "meshdpass1"
	// visaTag keeps a signature on a guest's key from passing for any other.
	visaTag = "meshd/visa/1\n"
)

// A Pass lets any number of guests obey a collective. It is a key that signs
// each guest's own, and that any member can check against the roster.
//
// On the roster it is a revocation with a mark, so that a version which knows no
// passes gives it no right. A revocation without the mark ends it.
type Pass struct {
	Collective     Key
	CollectiveName string
	Name           string
	Key            ed25519.PrivateKey
	// Addresses is an address book of some members.
	Addresses []byte
}

// String returns the pass, secret included, as one word of lower-case letters and digits.
func (p Pass) String() string {
	return encodeFields(passPrefix, slices.Concat(p.Collective[:], p.Key.Seed()), []string{string(p.Addresses), p.CollectiveName, p.Name})
}

// ParsePass reads a pass as a person pastes it, like [ParseTicket].
func ParsePass(text string) (Pass, error) {
	keys, fields, err := decodeFields("pass", passPrefix, text, 2)
	if err != nil {
		return Pass{}, err
	}
	if len(fields) < 3 {
		return Pass{}, errors.New("the pass is malformed\nhint: ask for a new one")
	}
	name, err := CleanName(fields[2])
	return Pass{keys[0], fields[1], name, ed25519.NewKeyFromSeed(keys[1][:]), []byte(fields[0])}, err
}

// Visa returns the proof that a guest's key is under the pass.
func (p Pass) Visa(guest Key) []byte { return ed25519.Sign(p.Key, visaFor(p.Collective, guest)) }

func visaFor(collective, guest Key) []byte {
	return slices.Concat([]byte(visaTag), collective[:], guest[:])
}

// Passes returns the passes that are live, by name.
func (r *Roster) Passes() []Entry { return slices.Clone(r.passes) }

// Hosts reports whether a visa shows a key to be that of a guest under a live pass.
func (r *Roster) Hosts(guest, pass Key, visa []byte) bool {
	return r.isPass(pass) && len(r.about[guest]) == 0 && ed25519.Verify(pass[:], visaFor(r.collective, guest), visa)
}

// AddPass signs the edit that makes a new key a pass. The signer is an admin or the root.
func (r *Roster) AddPass(signer ed25519.PrivateKey, key Key, name string) (Edit, error) {
	if err := r.CanAdmit(KeyOf(signer), Observe); err != nil {
		return Edit{}, err
	}
	name, err := CleanName(name)
	named := func(e Entry) bool { return e.Name == name }
	switch {
	case err != nil:
		return Edit{}, err
	case len(r.about[key]) > 0:
		return Edit{}, fmt.Errorf("machine %s is on the roster already", key.Short())
	case slices.ContainsFunc(r.sorted, named):
		return Edit{}, fmt.Errorf("the name %q is a member's\nhint: choose another", name)
	case slices.ContainsFunc(r.passes, named):
		return Edit{}, fmt.Errorf("there is a pass called %q, and its secret is shown only once\nhint: to replace it, first run meshd members revoke %[1]s", name)
	}
	by, _ := r.Member(KeyOf(signer))
	return signEdit(r.collective, signer, draft{By: by.Grant, Key: key, Name: name, Role: Revoked, Pass: true})
}

func (r *Roster) isPass(key Key) bool {
	return slices.ContainsFunc(r.passes, func(e Entry) bool { return e.Key == key })
}

// findPasses takes the keys of which every edit that counts is a pass's.
func (r *Roster) findPasses() {
	for _, n := range r.counting {
		if n.Pass && !r.isPass(n.Key) && !slices.ContainsFunc(r.about[n.Key], func(o *node) bool { return o.counts && !o.Pass }) {
			r.passes = append(r.passes, Entry{Key: n.Key, Name: n.Name, Role: Guest, Grant: n.id})
		}
	}
	sortEntries(r.passes)
}
