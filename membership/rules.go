package membership

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"slices"
)

const rulesName = "meshd-rules"

// rulesKey is the key that every version of the rules revokes. Nobody has its private half,
// so a meshd that knows no rules stores such an edit and passes it on, to no effect.
func rulesKey() (k Key) {
	copy(k[:], "the team's rules, and no machine")
	return k
}

// A RulesVersion is one version of the team's rules. It is an edit, and so
// counts for as long as its signer's other edits would.
type RulesVersion struct {
	ID ID
	By Key
	// Replaces has the versions that [Roster.Rules] returned when it was signed.
	Replaces []ID
	// Content means nothing to this package.
	Content json.RawMessage
}

func (n *node) isRules() bool { return n.Key == rulesKey() && !n.isGrant() && len(n.Rules) > 0 }

func (n *node) rulesVersion() RulesVersion {
	return RulesVersion{n.id, n.signer, slices.Clone(n.Ends), slices.Clone(n.Rules)}
}

// Rules returns the versions that count and that no such version replaces. The first is in force,
// and any others were made without knowledge of it. The longest line of versions wins, then the lowest id.
func (r *Roster) Rules() (versions []RulesVersion) {
	depths, replaced := map[*node]int{}, map[*node]bool{}
	var depth func(*node) int
	depth = func(n *node) int {
		if depths[n] == 0 && n.isRules() {
			depths[n] = 1
			for _, earlier := range n.ends {
				replaced[earlier] = true
				depths[n] = max(depths[n], 1+depth(earlier))
			}
		}
		return depths[n]
	}
	var counting []*node
	for _, n := range r.about[rulesKey()] {
		if n.counts && depth(n) > 0 {
			counting = append(counting, n)
		}
	}
	slices.SortFunc(counting, func(a, b *node) int { return cmp.Or(depths[b]-depths[a], bytes.Compare(a.id[:], b.id[:])) })
	for _, n := range counting {
		if !replaced[n] {
			versions = append(versions, n.rulesVersion())
		}
	}
	return versions
}

// RulesVersion returns a version that is held, whether or not it counts.
func (r *Roster) RulesVersion(id ID) (RulesVersion, bool) {
	if n := r.byID[id]; n != nil && n.complete && n.isRules() {
		return n.rulesVersion(), true
	}
	return RulesVersion{}, false
}

// CanSetRules returns why signer could not change the rules now, or nil.
func (r *Roster) CanSetRules(signer Key) error {
	if by, _ := r.Member(signer); by.Role != Admin {
		return fmt.Errorf("only an admin can change the team's rules, and this machine is not one\nhint: ask %s",
			list(filter(r.sorted, func(e Entry) bool { return e.Role == Admin }), nameOnly))
	}
	return nil
}

// SetRules signs the version that replaces all those of [Roster.Rules]. The signer is an admin.
func (r *Roster) SetRules(signer ed25519.PrivateKey, content json.RawMessage) (Edit, error) {
	if err := r.CanSetRules(KeyOf(signer)); err != nil {
		return Edit{}, err
	}
	size := len(content)
	for _, n := range r.counting {
		size += len(n.Rules)
	}
	switch {
	case len(r.counting) >= MaxEdits:
		return Edit{}, errFull()
	case size > maxRulesSize && len(content) > smallRules:
		return Edit{}, fmt.Errorf("the versions of the team's rules would take %d bytes, and the limit is %d\nhint: a change of a few lines at a time still fits", size, maxRulesSize)
	}
	by, _ := r.Member(KeyOf(signer))
	d := draft{By: by.Grant, Key: rulesKey(), Name: rulesName, Role: Revoked, Rules: content}
	for _, v := range r.Rules() {
		d.Ends = append(d.Ends, v.ID)
	}
	return signEdit(r.collective, signer, d)
}
