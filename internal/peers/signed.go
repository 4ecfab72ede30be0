package peers

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"meshd/internal/status"
	"meshd/membership"
)

const (
	domain   = "meshd receipt 1\x00"
	sigOpen  = `{"sig":"`
	sigClose = `",`
	sigEnd   = len(sigOpen) + 2*ed25519.SignatureSize
	bodyAt   = sigEnd + len(sigClose)
)

// Signed is a receipt with the machine that made it. Like a line it begins with
// its signature and is never encoded again, so any member can pass it on.
type Signed struct {
	status.Receipt
	Node membership.Key
	// raw is nil unless the receipt is as it was signed.
	raw []byte
}

type body struct {
	Node membership.Key `json:"node"`
	status.Receipt
}

// Sign signs a receipt for a collective.
func Sign(key ed25519.PrivateKey, collective membership.Key, r status.Receipt) Signed {
	s := Signed{Receipt: r, Node: membership.KeyOf(key)}
	object, _ := json.Marshal(body{s.Node, r}) // Strings, numbers and flags cannot fail to encode.
	s.raw = fmt.Appendf(nil, "%s%x%s%s", sigOpen, ed25519.Sign(key, signedBytes(collective, object[1:])), sigClose, object[1:])
	return s
}

func signedBytes(collective membership.Key, rest []byte) []byte {
	return slices.Concat([]byte(domain), collective[:], rest)
}

// Portable reports whether it has a signature, with which it can be passed on.
func (s Signed) Portable() bool { return s.raw != nil }

// Verify reports whether its machine signed it for the collective.
func (s Signed) Verify(collective membership.Key) bool {
	if s.raw == nil {
		return false
	}
	sig, err := hex.DecodeString(string(s.raw[len(sigOpen):sigEnd]))
	return err == nil && ed25519.Verify(s.Node[:], signedBytes(collective, s.raw[bodyAt:]), sig)
}

// With returns another receipt of the same machine, which keeps the signature only if it is the same.
func (s Signed) With(r status.Receipt) Signed {
	if !r.Equal(s.Receipt) {
		s.raw = nil
	}
	s.Receipt = r
	return s
}

// From returns the receipt as that of the member who sent it, whomever it names.
func (s Signed) From(node membership.Key) Signed {
	if s.Node != node {
		s.Node, s.raw = node, nil
	}
	return s
}

// MarshalJSON returns the bytes that were signed, if there are any.
func (s Signed) MarshalJSON() ([]byte, error) {
	if s.raw != nil {
		return s.raw, nil
	}
	return json.Marshal(body{s.Node, s.Receipt})
}

// UnmarshalJSON keeps the bytes of a receipt that has a signature, and is no longer than its sessions explain.
func (s *Signed) UnmarshalJSON(data []byte) error {
	var b body
	if err := json.Unmarshal(data, &b); err != nil {
		return err
	}
	*s = Signed{Receipt: b.Receipt, Node: b.Node}
	const room, perSession = 2 << 10, 400
	fits := len(data) > bodyAt && len(data) <= room+perSession*len(b.Sessions) && !bytes.ContainsAny(data, "\r\n")
	if fits && bytes.HasPrefix(data, []byte(sigOpen)) && string(data[sigEnd:bodyAt]) == sigClose {
		s.raw = bytes.Clone(data)
	}
	return nil
}
