package membership

import (
	"encoding/binary"
	"fmt"
	"testing"

	"golang.org/x/crypto/blake2b"
)

// flood returns n member grants by an admin, spread over some keys. They are
// not signed: a roster never looks, and signing would take most of the time.
func flood(h *history, admin string, n, keys int) []Edit {
	edits := make([]Edit, n)
	by, signer := h.grant(admin), key(admin)
	for i := range edits {
		d := draft{By: by, Name: fmt.Sprint("m", i%keys), Role: Member}
		d.Key = blake2b.Sum256([]byte(d.Name))
		id := blake2b.Sum256(binary.AppendUvarint(by[:], uint64(i)))
		edits[i] = Edit{&edit{draft: d, id: id, collective: h.Collective(), signer: signer}}
	}
	return edits
}

func TestAdminWhoFillsTheRosterCanBeRemoved(t *testing.T) {
	h := acme(t)
	theft := h.since()
	junk := flood(h, "ana", MaxEdits+100, 10)
	h.add(junk...)
	equal(t, len(h.Edits()), MaxEdits)
	equal(t, h.With(junk...) == h.Roster, true)
	wantError(t, h.CanAdmit(key("fay"), Member), "which is the limit")
	_, _, err := h.Change(private("fay"), key("mo"), Steer, nil)
	wantError(t, err, "which is the limit")

	peer := h.fork()
	h.set("cy", "mo", Observe)
	h.set("root", "sam", Admin)
	h.set("fay", "ana", Revoked)
	for _, e := range h.Proof(key("ana")) {
		if e.d.Role == Revoked {
			if _, err := ParseEdit(h.Collective(), e.Bytes()); err != nil {
				t.Fatal(err)
			}
		}
	}
	peer.add(h.Edits()...)
	equal(t, peer.Members(), h.Members())
	equal(t, NewRoster(h.Collective(), nil).With(h.Edits()...).Members(), h.Members())

	h.undo("fay", "ana", Revoked, theft)
	h.admit("fay", "dee", Member)
	peer.add(h.Edits()...)
	peer.want("ben:admin cy:admin dee:member fay:admin mo:observe sam:admin")
}

func TestAdminWithMoreEditsThanOneCanNameCanBeRemoved(t *testing.T) {
	h := acme(t)
	h.Roster = NewRoster(h.Collective(), append(h.Edits(), flood(h, "ana", MaxEdits+100, 10)...))
	equal(t, h.set("fay", "ana", Revoked).New, Revoked)
}

func TestFullCollectiveAdmitsNobody(t *testing.T) {
	h := acme(t)
	room := MaxMembers - len(h.Members()) - 1
	h.add(flood(h, "ana", room, room)...)
	h.admit("fay", "last", Member)
	wantError(t, h.CanAdmit(key("fay"), Member), "has 1000 members")
}

func TestLastRankAppointsNoAdmin(t *testing.T) {
	h, last := acme(t), "fay"
	for rank := 2; rank <= maxRank; rank++ {
		name := fmt.Sprint("rank", rank)
		h.admit(last, name, Admin)
		last = name
	}
	wantError(t, h.CanAdmit(key(last), Admin), "rank 32")
	equal(t, h.With(sign(t, last, h.grant(last), "eve", Admin, nil, nil)) == h.Roster, true)
	h.admit(last, "eve", Steer)
}

// BenchmarkRoster adds up 1,000 members and 20,000 edits, half of them kept by
// the removal of the admin who made them.
func BenchmarkRoster(b *testing.B) {
	h := acme(b)
	keys := MaxMembers - len(h.Members()) + 1
	h.add(flood(h, "ana", MaxEdits/2, keys)...)
	h.set("fay", "ana", Revoked)
	h.add(flood(h, "ben", MaxEdits-len(h.Edits()), keys)...)
	edits := h.Edits()
	equal(b, []int{len(h.Members()), len(edits)}, []int{MaxMembers, MaxEdits})
	for b.Loop() {
		NewRoster(h.Collective(), edits)
	}
}
