package membership

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
)

// A Key is the Ed25519 public key of a node, or of a collective's root.
type Key [32]byte

// KeyOf returns the public half of a private key.
func KeyOf(private ed25519.PrivateKey) Key {
	return Key(private[ed25519.SeedSize:])
}

// ParseKey reads a key from 64 lower-case hex digits.
func ParseKey(s string) (Key, error) {
	var k Key
	err := k.UnmarshalText([]byte(s))
	return k, err
}

// String returns the key as 64 lower-case hex digits.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// Short returns the key's first 8 digits, for a person to read.
func (k Key) Short() string { return hex.EncodeToString(k[:4]) }

// MarshalText implements [encoding.TextMarshaler].
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Key) UnmarshalText(text []byte) error { return unhex(k[:], text, "key") }

// An ID names an edit. It is the BLAKE2b-256 hash of what was signed.
type ID [32]byte

// ParseID reads an id from 64 lower-case hex digits.
func ParseID(s string) (ID, error) {
	var id ID
	err := id.UnmarshalText([]byte(s))
	return id, err
}

// String returns the id as 64 lower-case hex digits.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short returns the id's first 8 digits, for a person to read.
func (id ID) Short() string { return hex.EncodeToString(id[:4]) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error { return unhex(id[:], text, "id") }

// unhex fills dst. It refuses upper case, so that a value has one spelling.
func unhex(dst, text []byte, what string) error {
	if len(text) == 2*len(dst) && !bytes.ContainsAny(text, "ABCDEF") {
		if _, err := hex.Decode(dst, text); err == nil {
			return nil
		}
	}
	clear(dst)
	return fmt.Errorf("bad %s %.80q: want %d lower-case hex digits", what, text, 2*len(dst))
}
