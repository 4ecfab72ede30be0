package peers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha512"
	"encoding/json"

	"filippo.io/edwards25519"
	"golang.org/x/crypto/nacl/box"

	"meshd/internal/approval"
	"meshd/membership"
)

// A Parcel has one machine's requests for one member who may answer them. It is encrypted and
// authenticated with their two keys, as it may pass through members who are not to read it: a guest's always does.
type Parcel struct {
	From  membership.Key `json:"from"`
	To    membership.Key `json:"to"`
	Nonce [24]byte       `json:"nonce"`
	Box   []byte         `json:"box"`
	// Hops is how many times more it may be handed on.
	Hops int `json:"hops,omitempty"`
}

// Contents are what a parcel holds.
type Contents struct {
	// From keeps a parcel from being sent back as the other machine's, since both derive the same key.
	From membership.Key `json:"from"`
	// Serial grows with each parcel, so that one which took a longer way does not replace a later one.
	Serial   int64             `json:"serial"`
	Requests []approval.Shared `json:"requests"`
}

// Seal makes a parcel. It fails only for a key that is not one.
func Seal(key ed25519.PrivateKey, to membership.Key, serial int64, requests []approval.Shared) (p Parcel, ok bool) {
	theirs, ours, ok := boxKeys(to, key)
	if !ok {
		return p, false
	}
	p = Parcel{From: membership.KeyOf(key), To: to}
	_, _ = rand.Read(p.Nonce[:])                                // It never fails.
	data, _ := json.Marshal(Contents{p.From, serial, requests}) // Strings, numbers and flags cannot fail to encode.
	p.Box = box.Seal(nil, data, &p.Nonce, theirs, ours)
	return p, true
}

// Open returns a parcel's contents, if the machine that it names made it for this key.
func (p Parcel) Open(key ed25519.PrivateKey) (c Contents, ok bool) {
	theirs, ours, ok := boxKeys(p.From, key)
	if !ok {
		return c, false
	}
	data, ok := box.Open(nil, p.Box, &p.Nonce, theirs, ours)
	ok = ok && json.Unmarshal(data, &c) == nil && c.From == p.From
	c.Requests = c.Requests[:min(len(c.Requests), approval.MaxOpen)]
	return c, ok
}

// boxKeys returns the X25519 forms of another machine's Ed25519 key and of this one's.
func boxKeys(public membership.Key, private ed25519.PrivateKey) (theirs, ours *[32]byte, ok bool) {
	point, err := new(edwards25519.Point).SetBytes(public[:])
	if err != nil {
		return nil, nil, false
	}
	scalar := sha512.Sum512(private.Seed())
	return (*[32]byte)(point.BytesMontgomery()), (*[32]byte)(scalar[:32]), true
}
