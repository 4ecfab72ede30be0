package peers

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"meshd/internal/approval"
	"meshd/membership"
)

func TestAParcelOpensOnlyForItsMemberAndOnlyAsItsSenders(t *testing.T) {
	key := func(b byte) ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{b}, ed25519.SeedSize))
	}
	guest, ana, host := key(1), key(2), key(3)
	p, _ := Seal(guest, membership.KeyOf(ana), 1, []approval.Shared{{Command: "git push"}})
	if c, ok := p.Open(ana); !ok || c.Requests[0].Command != "git push" || bytes.Contains(p.Box, []byte("git push")) {
		t.Fatalf("got %+v, %v", c, ok)
	}
	renamed, returned := p, p
	renamed.From, returned.From = membership.KeyOf(host), p.To
	_, byHost := p.Open(host)
	_, asHosts := renamed.Open(ana)
	if _, asAnas := returned.Open(guest); byHost || asHosts || asAnas {
		t.Errorf("it opens for the host: %v, as the host's: %v, as Ana's: %v", byHost, asHosts, asAnas)
	}
}
