package membership

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestPassHostsItsOwnGuestsUntilItIsRevoked(t *testing.T) {
	root, ana, guest := private("root"), private("ana"), KeyOf(private("guest"))
	with := func(r *Roster) func(Edit, error) *Roster {
		return func(e Edit, err error) *Roster {
			t.Helper()
			if err == nil {
				e, err = ParseEdit(r.Collective(), e.Bytes())
			}
			if err != nil {
				t.Fatal(err)
			}
			return r.With(e)
		}
	}
	r := NewRoster(KeyOf(root), nil)
	r = with(r)(r.Admit(root, KeyOf(ana), "ana", Admin))
	pass, forged := Pass{Collective: r.Collective(), Key: private("ci")}, Pass{Collective: r.Collective(), Key: private("forged")}
	key := KeyOf(pass.Key)
	r = with(r)(r.AddPass(ana, key, "CI"))

	equal(t, r.Hosts(guest, key, pass.Visa(guest)), true)
	equal(t, len(r.Members()), 1)
	equal(t, r.Hosts(KeyOf(private("other")), key, pass.Visa(guest)), false)
	equal(t, r.Hosts(guest, KeyOf(forged.Key), forged.Visa(guest)), false)
	equal(t, r.Hosts(KeyOf(ana), key, pass.Visa(KeyOf(ana))), false)
	_, taken := r.Admit(ana, guest, "ci", Member)
	_, twice := r.AddPass(ana, guest, "ci")
	_, byPass := r.Admit(pass.Key, guest, "new", Observe)
	_, _, promoted := r.Change(root, key, Admin, nil)
	if taken == nil || twice == nil || byPass == nil || promoted == nil {
		t.Errorf("want four refusals: %v; %v; %v; %v", taken, twice, byPass, promoted)
	}

	revocation, out, err := r.Change(ana, key, Revoked, nil)
	r = with(r)(revocation, err)
	equal(t, out.Old, Guest)
	equal(t, r.Hosts(guest, key, pass.Visa(guest)), false)
	r = with(r)(r.AddPass(ana, KeyOf(forged.Key), "ci"))
	if found, err := r.Find("ci"); err != nil || found != KeyOf(forged.Key) {
		t.Errorf("the name leads to %s, not to its new pass: %v", found.Short(), err)
	}
}

func FuzzParseOfferAndPass(f *testing.F) {
	addrs := []string{"/ip4/192.0.2.7/tcp/443", "/ip4/192.0.2.7/udp/443/quic-v1"}
	offer, _ := decodeText("offer", offerPrefix, Offer{KeyOf(private("vm")), "vm", addrs, []byte("secret")}.String())
	pass, _ := decodeText("pass", passPrefix, Pass{Key{1}, "acme", "ci", private("ci"), []byte{0, 1}}.String())
	f.Add(offer)
	f.Add(pass)
	f.Fuzz(func(t *testing.T, payload []byte) {
		asOffer, badOffer := ParseOffer(offerPrefix + encodeText(offerPrefix, payload))
		if again, _ := ParseOffer(strings.ToUpper(asOffer.String()) + "\r\n"); badOffer == nil {
			equal(t, again, asOffer)
		}
		asPass, badPass := ParsePass(passPrefix + encodeText(passPrefix, payload))
		if badPass == nil {
			again, _ := ParsePass("MESHD_PASS=" + asPass.String())
			equal(t, again, asPass)
		}
		if bytes.Equal(payload, offer) && !slices.Equal(asOffer.Addrs, addrs) || bytes.Equal(payload, pass) && asPass.Name != "ci" {
			t.Errorf("a good text was misread: %v, %v", badOffer, badPass)
		}
	})
}
