package membership

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func person() *rapid.Generator[string] {
	return rapid.SampledFrom([]string{"fay", "ana", "ben", "cy", "mo", "sam", "dee", "eve"})
}

func anyRole() *rapid.Generator[Role] {
	return rapid.SampledFrom([]Role{Admin, Steer, Member, Observe, Revoked})
}

// partitioned returns three nodes that have made honest and dishonest edits,
// and have now and then heard from each other.
func partitioned(t *rapid.T) []*history {
	start := acme(t)
	nodes := []*history{start.fork(), start.fork(), start.fork()}
	pick := rapid.IntRange(0, len(nodes)-1)
	for range rapid.IntRange(1, 25).Draw(t, "steps") {
		h := nodes[pick.Draw(t, "node")]
		signer, target, role := person().Draw(t, "signer"), person().Draw(t, "target"), anyRole().Draw(t, "role")
		switch rapid.SampledFrom([]string{"change", "admit", "forge", "root", "hear"}).Draw(t, "step") {
		case "root":
			signer = "root"
			fallthrough
		case "change":
			// A refusal gives the zero Edit, which adds nothing.
			e, _, _ := h.Change(private(signer), key(target), role, nil)
			h.add(e)
		case "admit":
			e, _ := h.Admit(private(signer), key(target), target, role)
			h.add(e)
		case "forge":
			h.add(forge(t, h, signer))
		case "hear":
			h.add(nodes[pick.Draw(t, "from")].Edits()...)
		}
	}
	return nodes
}

// forge signs anything at all, under any grant that signer ever had.
func forge(t *rapid.T, h *history, signer string) Edit {
	held := ids(h.Edits())
	grants := []ID{{1}}
	for _, n := range h.about[key(signer)] {
		grants = append(grants, n.id)
	}
	some := rapid.SliceOfN(rapid.SampledFrom(held), 0, 4)
	by := rapid.SampledFrom(grants).Draw(t, "by")
	return sign(t, signer, by, person().Draw(t, "key"), anyRole().Draw(t, "role"), some.Draw(t, "ends"), some.Draw(t, "keep"))
}

func TestSameEditsGiveTheSameRoster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []Edit
		for _, h := range partitioned(t) {
			all = append(all, h.Edits()...)
		}
		a := NewRoster(key("root"), all)
		b := NewRoster(key("root"), rapid.Permutation(all).Draw(t, "order"))
		equal(t, b.Members(), a.Members())
		equal(t, ids(b.Edits()), ids(a.Edits()))
	})
}

func TestNodesThatExchangeWhatTheyOfferConverge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := partitioned(t)
		for moved := true; moved; {
			moved = false
			for _, to := range nodes {
				for _, from := range nodes {
					before := to.Roster
					to.add(from.Edits()...)
					moved = moved || to.Roster != before
				}
			}
		}
		for _, h := range nodes[1:] {
			equal(t, h.Members(), nodes[0].Members())
			equal(t, ids(h.Edits()), ids(nodes[0].Edits()))
		}
	})
}

func TestNothingARemovedAdminSignsLaterCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := partitioned(t)[0]
		h.admit("root", "kim", Admin)
		h.admit("kim", "rogue", Admin)
		cutOff := h.fork()
		h.set("kim", "rogue", rapid.SampledFrom([]Role{Revoked, Steer, Observe}).Draw(t, "to"))
		cutOff.admit("rogue", "puppet", Admin)
		for range rapid.IntRange(1, 8).Draw(t, "forgeries") {
			cutOff.add(forge(t, cutOff, rapid.SampledFrom([]string{"rogue", "puppet"}).Draw(t, "signer")))
		}
		equal(t, h.With(cutOff.Edits()...).Members(), h.Members())
		equal(t, cutOff.With(h.Edits()...).Members(), h.Members())
	})
}

func TestConcurrentHonestEditsBothSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := partitioned(t)[0]
		for _, side := range []string{"east", "west"} {
			start.admit("root", side, Admin)
			start.admit("root", side+"-old", Member)
		}
		want := roles(start.Roster)
		merged := start.fork()
		for _, side := range []string{"east", "west"} {
			h, newcomer, old := start.fork(), anyRole().Filter(func(r Role) bool { return r != Revoked }).Draw(t, "new"), anyRole().Draw(t, "old")
			h.admit(side, side+"-new", newcomer)
			h.set(side, side+"-old", old)
			want[key(side+"-new")], want[key(side+"-old")] = newcomer, old
			if old == Revoked {
				delete(want, key(side+"-old"))
			}
			merged.add(h.Edits()...)
		}
		equal(t, roles(merged.Roster), want)
	})
}

func TestEditsAndProofsStandAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := partitioned(t)[0]
		var earlier []ID
		for _, e := range h.Edits() {
			for _, id := range slices.Concat(e.d.Ends, e.d.Keep, []ID{e.d.By}) {
				equal(t, id == ID{} || slices.Contains(earlier, id), true)
			}
			earlier = append(earlier, e.ID())
		}
		who := key(person().Draw(t, "who"))
		listener := NewRoster(h.Collective(), h.Proof(who))
		_, member := h.Member(who)
		_, convinced := listener.Member(who)
		equal(t, []bool{convinced, listener.Revoked(who)}, []bool{member, h.Revoked(who)})
	})
}
