package membership

import (
	"strings"
	"testing"
)

func TestPromotionEndsNothingAndDemotionEndsAll(t *testing.T) {
	h := acme(t)
	first := h.grant("mo")
	h.set("ben", "mo", Steer)
	_, live, _ := h.Grant(first)
	equal(t, live, true)

	out := h.set("ben", "mo", Observe)
	equal(t, out, Outcome{Key: key("mo"), Name: "mo", Old: Steer, New: Observe})
	_, live, _ = h.Grant(first)
	equal(t, live, false)
}

func TestRemovingAnAdminListsTheAppointeesWhoStay(t *testing.T) {
	for _, role := range []Role{Revoked, Member} {
		out := acme(t).set("fay", "ana", role)
		equal(t, describe(out.Appointed), "cy:admin")
		equal(t, out.Undone+len(out.Dropped), 0)
	}
}

func TestRevokingADemotedAdminKeepsTheirWork(t *testing.T) {
	h := acme(t)
	h.set("fay", "ana", Member)
	h.set("fay", "ana", Revoked)
	h.want("ben:admin cy:admin fay:admin mo:member sam:steer")
}

func TestChangeToWhatAlreadyHoldsSignsNothing(t *testing.T) {
	h := acme(t)
	h.set("fay", "sam", Revoked)
	before := h.Roster
	for name, role := range map[string]Role{"mo": Member, "cy": Admin, "sam": Revoked} {
		equal(t, h.set("fay", name, role).Unchanged, true)
	}
	equal(t, h.Roster == before, true)
}

func TestIneffectiveChangeIsRefused(t *testing.T) {
	h := acme(t)
	h.set("fay", "sam", Revoked)
	all := func(Edit) bool { return true }
	for _, c := range []struct {
		signer, name string
		role         Role
		undo         func(Edit) bool
		want         string
	}{
		{"ben", "ana", Revoked, nil, "cannot revoke \"ana\": an admin of the same rank as this machine\nhint: ask fay, or use --recovery-key"},
		{"cy", "fay", Member, nil, "cannot demote \"fay\": an admin senior to this machine\nhint: use --recovery-key"},
		{"cy", "cy", Member, nil, "cannot resign alone\nhint: ask ana, ben, fay,"},
		{"mo", "cy", Revoked, nil, "this machine's role is member\nhint: ask ana, ben, cy, fay,"},
		{"sam", "mo", Revoked, nil, "no longer a member"},
		{"fay", "sam", Member, nil, "was revoked"},
		{"fay", "eve", Member, nil, "is not a member"},
		{"fay", "mo", "boss", nil, "unknown role"},
		{"fay", "ana", Admin, all, "only a demotion or a revocation can undo"},
	} {
		_, _, err := h.Change(private(c.signer), key(c.name), c.role, c.undo)
		wantError(t, err, c.want)
	}
	h.set("fay", "ana", Member)
	_, _, err := h.Change(private("ben"), key("ana"), Revoked, all)
	wantError(t, err, "they were made at rank 2, and this machine has rank 2\nhint: ask fay")
}

func TestDemotionThatAnEqualsRevocationWouldEndIsRefused(t *testing.T) {
	h := acme(t)
	h.add(sign(t, "ben", h.grant("ben"), "ana", Revoked, nil, nil))
	_, _, err := h.Change(private("fay"), key("ana"), Member, nil)
	wantError(t, err, "ben has revoked that machine")
}

func TestRootUndoesAThief(t *testing.T) {
	h := acme(t)
	theft := h.since()
	h.admit("fay", "eve", Admin)
	for _, name := range []string{"ana", "ben", "cy", "mo", "sam"} {
		h.set("fay", name, Revoked)
	}
	// A first removal that kept the thief's work does not stand in the way.
	h.set("root", "fay", Revoked)
	h.want("eve:admin")

	out := h.undo("root", "fay", Revoked, theft)
	equal(t, out.Undone, 6)
	equal(t, describe(out.Dropped), "eve:admin")
	equal(t, describe(out.Restored), "ana:admin ben:admin cy:admin mo:member sam:steer")
	equal(t, h.set("root", "ana", Admin).Rank, 1)
	equal(t, h.set("root", "ana", Admin).Unchanged, true)
}

func TestAdmitRefuses(t *testing.T) {
	h := acme(t)
	h.set("fay", "sam", Revoked)
	for _, c := range []struct {
		signer, key, name string
		role              Role
		want              string
	}{
		{"fay", "dee", "MO", Member, `the name "mo" is taken`},
		{"fay", "dee", "All", Member, "addresses"},
		{"fay", "sam", "sam2", Member, "cannot rejoin"},
		{"fay", "mo", "mo2", Member, "a member already"},
		{"fay", "dee", "dee", Revoked, "not a role that can be granted"},
		{"fay", "root", "dee", Member, "cannot be a member"},
		{"mo", "dee", "dee", Member, "only an admin"},
	} {
		_, err := h.Admit(private(c.signer), key(c.key), c.name, c.role)
		wantError(t, err, c.want)
	}
}

func TestFind(t *testing.T) {
	h := acme(t)
	find := func(who, want string) {
		t.Helper()
		got, err := h.Find(who)
		if err != nil || got != key(want) {
			t.Fatalf("Find(%q) = %s, %v, want %s", who, got.Short(), err, want)
		}
	}
	admitAsSam := func(r *Roster, who string) Edit {
		e, err := r.Admit(private("fay"), key(who), "Sam", Member)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	h.set("fay", "sam", Revoked)
	find(" SAM ", "sam")
	one, two := admitAsSam(h.Roster, "one"), admitAsSam(h.Roster, "two")
	h.add(one)
	find("sam", "one")

	h.add(two)
	_, err := h.Find("sam")
	wantError(t, err, key("one").Short())
	wantError(t, err, key("two").Short())
	find(strings.ToUpper(key("two").Short()), "two")
	for _, who := range []string{"", "nobody", key("two").String()[:minPrefix-1]} {
		_, err = h.Find(who)
		wantError(t, err, "the members are ana, ben")
	}
}

func TestNamesAndRoles(t *testing.T) {
	for in, want := range map[string]string{
		" Ana.B_c-9 ": "ana.b_c-9", strings.Repeat("a", 32): strings.Repeat("a", 32),
		strings.Repeat("a", 33): "", "": "", "a b": "", "é": "", "HERE": "", "a/b": "",
	} {
		if got, err := CleanName(in); got != want || (err == nil) != (want != "") {
			t.Errorf("CleanName(%q) = %q, %v", in, got, err)
		}
	}
	role, _ := ParseRole(" Steer\n")
	equal(t, role, Steer)
	_, err := ParseRole("revoked")
	wantError(t, err, "admin, steer, member and observe")
}
