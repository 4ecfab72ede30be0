package peers

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"slices"

	"meshd/internal/status"
	"meshd/membership"
)

const (
	cardDomain = "meshd guest 1\x00"
	maxCard    = 64 << 10
	// GuestSessions is the most sessions that a guest reports.
	GuestSessions = 50
)

// A Card is a guest's presence, signed, so that any member can pass it on and none can change it.
type Card struct {
	Body      []byte `json:"body"`
	Signature []byte `json:"signature"`
}

// CardText is what a card says.
type CardText struct {
	Guest   membership.Key `json:"guest"`
	Pass    membership.Key `json:"pass"`
	Visa    []byte         `json:"visa"`
	Started int64          `json:"started"`
	// Gone is set on its last.
	Gone     bool            `json:"gone,omitempty"`
	Presence status.Presence `json:"presence"`
}

// Sign signs a card, with as many sessions as fit.
func (f CardText) Sign(key ed25519.PrivateKey) *Card {
	f.Presence.Links = nil
	sessions := slices.SortedStableFunc(slices.Values(f.Presence.Sessions), func(a, b status.Announced) int { return cmp.Compare(b.Seen, a.Seen) })
	for most := GuestSessions; ; most /= 2 {
		f.Presence.Sessions = sessions[:min(len(sessions), most)]
		if body, _ := json.Marshal(f); len(body) <= maxCard { // Strings, numbers and flags cannot fail to encode.
			return &Card{body, ed25519.Sign(key, slices.Concat([]byte(cardDomain), body))}
		}
	}
}

// Read returns what a card says, if it is signed by a guest under a live pass.
func (c *Card) Read(roster *membership.Roster) (f CardText, ok bool) {
	ok = roster != nil && len(c.Body) <= maxCard && json.Unmarshal(c.Body, &f) == nil && roster.Hosts(f.Guest, f.Pass, f.Visa) &&
		ed25519.Verify(f.Guest[:], slices.Concat([]byte(cardDomain), c.Body), c.Signature)
	f.Presence.Sessions, f.Presence.Links = f.Presence.Sessions[:min(len(f.Presence.Sessions), GuestSessions)], nil
	f.Presence = f.Presence.Cleaned()
	return f, ok
}
