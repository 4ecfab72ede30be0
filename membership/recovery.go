package membership

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
)

const recoveryPrefix = "meshdrecovery1"

// FormatRecoveryKey returns a root key in the form to write down: one line of
// capitals in groups of four, with a checksum.
func FormatRecoveryKey(root ed25519.PrivateKey) string {
	groups := []string{"MESHD-RECOVERY-1"}
	for group := range slices.Chunk([]byte(encodeText(recoveryPrefix, root.Seed())), 4) {
		groups = append(groups, strings.ToUpper(string(group)))
	}
	return strings.Join(groups, "-")
}

// ParseRecoveryKey reads a root key, and forgives all that [ParseTicket] does.
func ParseRecoveryKey(text string) (ed25519.PrivateKey, error) {
	seed, err := decodeText("recovery key", recoveryPrefix, text)
	if err != nil {
		return nil, err
	}
	if len(seed) != ed25519.SeedSize {
		return nil, errors.New("the recovery key has the wrong length")
	}
	return ed25519.NewKeyFromSeed(seed), nil
}
