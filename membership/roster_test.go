package membership

import (
	"slices"
	"testing"
)

const founded = "ana:admin ben:admin cy:admin fay:admin mo:member sam:steer"

func TestRankIsTheSignersPlusOne(t *testing.T) {
	h := acme(t)
	for name, want := range map[string]int{"fay": 1, "ana": 2, "cy": 3, "mo": 0} {
		e, _ := h.Member(key(name))
		equal(t, e.Rank, want)
	}
}

func TestEditWaitsForAllThatItNames(t *testing.T) {
	h := acme(t)
	ahead := h.fork()
	dee := ahead.admit("ana", "dee", Admin)
	eve := ahead.admit("dee", "eve", Member)

	waiting := NewRoster(h.Collective(), append(h.Edits(), eve))
	equal(t, describe(waiting.Members()), founded)
	_, _, held := waiting.Grant(eve.ID())
	equal(t, held, false)
	equal(t, waiting.With(dee).Members(), ahead.Members())
}

func TestEditsThatCannotCountAreNotTaken(t *testing.T) {
	h := acme(t)
	for name, e := range map[string]Edit{
		"a stranger's":                sign(t, "eve", ID{1}, "eve", Admin, nil, nil),
		"under another admin's grant": sign(t, "eve", h.grant("fay"), "eve", Admin, nil, nil),
		"under a steer grant":         sign(t, "sam", h.grant("sam"), "eve", Member, nil, nil),
		"naming an unknown edit":      sign(t, "fay", h.grant("fay"), "mo", Revoked, []ID{{1}}, nil),
		"held already":                h.Edits()[0],
		"zero":                        {},
	} {
		if h.With(e) != h.Roster {
			t.Errorf("an edit was taken: %s", name)
		}
	}
}

func TestAnotherCollectivesEditIsIgnored(t *testing.T) {
	e, err := signEdit(key("other"), private("other"), draft{Key: key("eve"), Name: "eve", Role: Admin})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, describe(acme(t).With(e).Members()), founded)
	equal(t, len(NewRoster(key("root"), []Edit{e}).Members()), 0)
}

func TestRevocationEndsAGrantThatItHasNotSeen(t *testing.T) {
	h := acme(t)
	other := h.fork()
	h.set("cy", "mo", Revoked)
	other.set("fay", "mo", Steer)
	h.add(other.Edits()...)
	h.want("ana:admin ben:admin cy:admin fay:admin sam:steer")
	equal(t, h.Revoked(key("mo")), true)
	equal(t, h.Name(key("mo")), "mo")
}

func TestOnlyASeniorEndsAnAdminGrant(t *testing.T) {
	h := acme(t)
	h.add(sign(t, "ana", h.grant("ana"), "ben", Revoked, nil, nil))
	h.add(sign(t, "cy", h.grant("cy"), "fay", Member, []ID{h.grant("fay")}, nil))
	h.want(founded)
	equal(t, h.Revoked(key("ben")), false)
}

func TestEndsReachesOnlyGrantsToItsOwnKey(t *testing.T) {
	h := acme(t)
	h.add(sign(t, "fay", h.grant("fay"), "mo", Member, []ID{h.grant("sam")}, nil))
	h.want(founded)
}

func TestRemovedAdminsUnseenWorkIsDroppedAndNoLongerOffered(t *testing.T) {
	h := acme(t)
	remover := h.fork()
	late := h.admit("ana", "dee", Member)
	remover.set("fay", "ana", Revoked)
	h.add(remover.Edits()...)

	h.want("ben:admin cy:admin fay:admin mo:member sam:steer")
	equal(t, ids(h.Edits()), ids(remover.Edits()))
	_, live, held := h.Grant(late.ID())
	equal(t, []bool{live, held, h.Revoked(key("dee"))}, []bool{false, true, false})
}

func TestListingAnEditTwiceDoesNotStandInForASecondKeeper(t *testing.T) {
	h := acme(t)
	mo := h.grant("mo")
	h.add(sign(t, "fay", h.grant("fay"), "ana", Revoked, nil, []ID{mo, mo}), sign(t, "root", ID{}, "ana", Revoked, nil, nil))
	h.want("ben:admin fay:admin sam:steer")
}

func TestEditThatDoesNotCountIsOfferedIfNamed(t *testing.T) {
	h := acme(t)
	void := sign(t, "sam", h.grant("sam"), "mo", Admin, nil, nil)
	h.add(void, sign(t, "fay", h.grant("fay"), "mo", Observe, []ID{void.ID(), h.grant("mo")}, nil))
	h.want("ana:admin ben:admin cy:admin fay:admin mo:observe sam:steer")
	equal(t, slices.Contains(ids(h.Edits()), void.ID()), true)
}

func TestMembersProofIsItsChain(t *testing.T) {
	h := acme(t)
	equal(t, ids(h.Proof(key("mo"))), []ID{h.grant("fay"), h.grant("ana"), h.grant("mo")})
	equal(t, h.Proof(key("eve")) == nil, true)
}

func TestRevokedKeysProofHoldsNothingNewer(t *testing.T) {
	h := acme(t)
	revoked := h.fork()
	h.set("ben", "mo", Revoked)
	h.admit("ben", "dee", Member)
	revoked.add(h.Proof(key("mo"))...)
	revoked.want("ana:admin ben:admin cy:admin fay:admin sam:steer")
	equal(t, revoked.Revoked(key("mo")), true)
}

func TestProofOfAJuniorsRevocationHoldsTheDemotion(t *testing.T) {
	h := acme(t)
	ben := h.fork()
	h.set("fay", "ben", Member)
	h.set("cy", "ben", Revoked)
	equal(t, ben.With(h.Proof(key("ben"))...).Revoked(key("ben")), true)
}

func TestProofCarriesARecoveryToOneWhoHeardOnlyOfTheTheft(t *testing.T) {
	h := acme(t)
	theft, unaware := h.since(), h.fork()
	h.set("ben", "mo", Revoked)
	misled := h.fork()

	h.undo("fay", "ben", Revoked, theft)
	unaware.set("root", "ben", Revoked)
	for _, rescuer := range []*history{h, unaware} {
		_, member := misled.With(rescuer.Proof(key("mo"))...).Member(key("mo"))
		equal(t, member, true)
	}
}
