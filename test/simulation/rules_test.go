package simulation

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"meshd/internal/index"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

const (
	sawContest  milestone = "a version of the rules lost to another"
	sawOutlast  milestone = "rules outlasted their author's role"
	sawTooLate  milestone = "a removed admin's version did not count"
	sawUndone   milestone = "a version was undone"
	sawNotAdmin milestone = "a member who is no admin was refused"
)

// A rulebook is a world in which admins apply rules. It works out what each machine is to
// enforce from what was meant by the edits that have reached it, without the product's roster.
type rulebook struct {
	*world
	versions []*version
	// kept has, for each demotion or revocation by its place in edits, the versions that it leaves standing.
	kept map[int][]*version
}

// A version has one rule, whose name is its alone.
type version struct {
	id     membership.ID
	rule   string
	author *member
	// grant is the place in edits of the grant that it was signed under.
	grant    int
	replaces []*version
	depth    int
}

func TestRulesAgreeUnderPartitionsDemotionsAndConcurrentApplies(t *testing.T) {
	reached := map[milestone]bool{}
	first, last := *from, *from+*seeds/4
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	for seed := first; seed <= last; seed++ {
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			b := &rulebook{world: newWorld(t, seed), kept: map[int][]*version{}}
			b.run()
			maps.Copy(reached, b.reached)
		}) {
			return
		}
	}
	for _, m := range []milestone{sawContest, sawOutlast, sawTooLate, sawUndone, sawNotAdmin} {
		if !reached[m] && *oneSeed == 0 && *seeds >= usualSeeds {
			t.Errorf("in no seed: %s", m)
		}
	}
}

func (b *rulebook) run() {
	for _, m := range b.machines[1:3] {
		b.giveRole(m, membership.Admin, time.Time{})
	}
	b.connect()
	for range 40 {
		b.now = b.now.Add(pick(b.world, time.Second, time.Second, 100*day))
		switch m, n := pick(b.world, b.machines...), b.rand.IntN(20); {
		case n < 6:
			b.apply(m)
		case n < 11:
			b.deliver()
		case n < 14:
			if peer := pick(b.world, b.machines...); peer != m && m.knows(peer) && m.side == peer.side {
				b.catchUp(m, peer)
			}
		case n < 16:
			m.side = b.rand.IntN(2)
		case n < 18:
			b.remove(pick(b.world, b.machines[1:]...))
		default:
			b.must(store.Remove(m.Store.Path(pick(b.world, store.Admitted, store.SteerIndex))))
			m.Ledger = b.open(m)
		}
		for _, m := range b.machines {
			b.checkRules(m)
		}
	}
	b.heal()
	founder := b.machines[0]
	want := b.enforced(founder.Ledger)
	for _, m := range b.members() {
		if b.checkRules(m); b.enforced(m.Ledger) != want {
			b.t.Fatalf("%s enforces %q, and the founder %q", m.name, b.enforced(m.Ledger), want)
		}
	}
	if b.visit(founder); b.enforced(b.guest.Ledger) != want {
		b.t.Fatalf("the guest enforces %q, and the founder %q", b.enforced(b.guest.Ledger), want)
	}
}

func (b *rulebook) apply(m *member) {
	v := &version{rule: fmt.Sprint("r", len(b.versions)), author: m, replaces: b.heads(m), depth: 1}
	self, _ := m.roster().Member(m.key)
	_, set, err := m.ApplyRules(b.t.Context(), fmt.Sprintf("[[rule]]\nname = %q\ncommands = [%[1]q]\n", v.rule), false)
	if (err == nil) != (self.Role == membership.Admin) {
		b.t.Fatalf("%s applies rules as %q: %v", m.name, self.Role, err)
	}
	if b.saw(sawNotAdmin, err != nil); err != nil {
		return
	}
	v.id, _ = membership.ParseID(set.Version)
	v.grant = slices.IndexFunc(b.edits, func(e edit) bool { return e.id == self.Grant })
	for _, earlier := range v.replaces {
		v.depth = max(v.depth, earlier.depth+1)
	}
	b.versions = append(b.versions, v)
	b.note(m.name + " applies " + v.rule)
	b.gossip(packet{from: m, edits: slices.DeleteFunc(m.roster().Edits(), func(e membership.Edit) bool { return e.ID() != v.id })})
}

// remove gives a member any role or none, and may undo all that it has signed.
func (b *rulebook) remove(m *member) {
	founder, role := b.machines[0], pick(b.world, membership.Admin, membership.Admin, membership.Steer, membership.Member, membership.Revoked)
	old, _ := founder.roster().Member(m.key)
	kept := slices.DeleteFunc(slices.Clone(b.versions), func(v *version) bool { return v.author != m || !b.counts(founder, v) })
	var undoSince time.Time
	if rank(role) < rank(old.Role) && b.oneIn(2) {
		b.saw(sawUndone, len(kept) > 0)
		undoSince, kept = time.Unix(1, 0), nil
	}
	if b.giveRole(m, role, undoSince); rank(role) < rank(old.Role) {
		b.kept[len(b.edits)-1] = kept
	}
}

// counts reports whether a machine holds a version, and no removal of its author that leaves it out.
func (b *rulebook) counts(m *member, v *version) bool {
	_, _, counts := m.roster().Grant(v.id)
	for i, kept := range b.kept {
		if _, _, held := m.roster().Grant(b.edits[i].id); held && i > v.grant && b.edits[i].node == v.author.key.String() {
			b.saw(sawOutlast, slices.Contains(kept, v))
			b.saw(sawTooLate, counts && len(kept) > 0 && !slices.Contains(kept, v))
			counts = counts && slices.Contains(kept, v)
		}
	}
	return counts
}

// heads returns the versions that count on a machine and that no such version follows, the winner first.
func (b *rulebook) heads(m *member) (heads []*version) {
	replaced := map[*version]bool{}
	for _, v := range slices.Backward(b.versions) {
		counts := b.counts(m, v)
		if counts && !replaced[v] {
			heads = append(heads, v)
		}
		for _, earlier := range v.replaces {
			replaced[earlier] = replaced[earlier] || counts || replaced[v]
		}
	}
	slices.SortFunc(heads, func(x, y *version) int {
		if x.depth != y.depth {
			return y.depth - x.depth
		}
		return slices.Compare(x.id[:], y.id[:])
	})
	return heads
}

func (b *rulebook) checkRules(m *member) {
	heads, want, lost := b.heads(m), "", 0
	if len(heads) > 0 && m.knows(m) {
		want, lost = heads[0].rule, len(heads)-1
	}
	if got := b.enforced(m.Ledger); got != want || len(m.Rules().Team.Lost) != lost {
		b.t.Fatalf("%s enforces %q with %d lost, want %q with %d", m.name, got, len(m.Rules().Team.Lost), want, lost)
	}
	b.saw(sawContest, lost > 0)
}

// enforced names the rules that a machine's hook would hold a call against.
func (b *rulebook) enforced(l *ledger.Ledger) (names string) {
	steers, err := index.OpenSteers(l.Dir(), b.now)
	b.must(err)
	defer steers.Close()
	for _, m := range steers.Matching(&steer.Session{ID: "s"}, b.now, func(*steer.Order) bool { return true }) {
		names += m.Commands[0]
	}
	return names
}
