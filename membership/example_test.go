package membership_test

import (
	"crypto/ed25519"
	"fmt"
	"log"

	"meshd/membership"
)

func Example() {
	_, root, _ := ed25519.GenerateKey(nil)
	_, ana, _ := ed25519.GenerateKey(nil)
	_, ben, _ := ed25519.GenerateKey(nil)
	roster := membership.NewRoster(membership.KeyOf(root), nil)

	appoint := func(signer, who ed25519.PrivateKey, name string) {
		grant, err := roster.Admit(signer, membership.KeyOf(who), name, membership.Admin)
		if err != nil {
			log.Fatal(err)
		}
		roster = roster.With(grant)
	}
	appoint(root, ana, "ana")
	appoint(ana, ben, "ben")

	_, _, err := roster.Change(ben, membership.KeyOf(ana), membership.Revoked, nil)
	fmt.Println(err)

	revocation, _, err := roster.Change(root, membership.KeyOf(ana), membership.Revoked, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range roster.With(revocation).Members() {
		fmt.Println(m.Name, m.Role, m.Rank)
	}
	// Output:
	// cannot revoke "ana": an admin senior to this machine
	// hint: use --recovery-key
	// ben admin 2
}
