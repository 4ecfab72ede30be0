package team

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"meshd/internal/store"
	"meshd/membership"
)

func TestTwoAdminsEditWhileCutOff(t *testing.T) {
	fay, _ := founder(t)
	mo := join(t, fay, "mo", membership.Member)
	ana := join(t, fay, "ana", membership.Admin)
	join(t, ana, "sam", membership.Steer)
	out := change(t, fay, Change{Member: mo.Key().Short(), Role: "Observe"}, at(2))
	equal(t, out.Outcome, membership.Outcome{Key: mo.Key(), Name: "mo", Old: membership.Member, New: membership.Observe})

	hear(t, ana, fay, at(3))
	for _, want := range []bool{true, false} {
		changed, err := fay.Add(ana.Roster().Edits(), at(3))
		check(t, err)
		equal(t, changed, want)
	}
	for _, team := range []*Team{fay, ana} {
		wantRoster(t, team, "ana:admin fay:admin mo:observe sam:steer")
		equal(t, strings.Count(files(t, team)[store.Edits], "\n"), 5)
	}
	equal(t, change(t, fay, Change{Member: "MO", Role: membership.Observe}, at(4)).Unchanged, true)
}

func TestRemovedAdminsLaterEditsAreNotStored(t *testing.T) {
	fay, _ := founder(t)
	ana := join(t, fay, "ana", membership.Admin)
	change(t, fay, Change{Member: "ana", Role: membership.Revoked}, at(2))
	join(t, ana, "eve", membership.Admin)
	before := files(t, fay)
	hear(t, fay, ana, at(3))
	equal(t, files(t, fay), before)
}

func TestRecoveryOnAMachineThatTheThiefRevoked(t *testing.T) {
	fay, recoveryKey := founder(t)
	ana := join(t, fay, "ana", membership.Admin)
	mo := join(t, ana, "mo", membership.Member)
	hear(t, fay, ana, at(1))

	// The thief also voids all that ana did, mo's grant included.
	join(t, fay, "eve", membership.Admin)
	change(t, fay, Change{Member: "ana", Role: membership.Revoked, UndoSince: at(0)}, at(5))
	hear(t, ana, fay, at(5))
	hear(t, mo, fay, at(5))
	wantRoster(t, ana, "eve:admin fay:admin")

	ana = load(t, ana.dir)
	_, err := ana.Change(Change{Member: "fay", Role: membership.Revoked}, at(6))
	wantError(t, err, "no longer a member")
	out := change(t, ana, Change{Member: "fay", Role: membership.Revoked, RecoveryKey: recoveryKey, UndoSince: at(4)}, at(6))
	equal(t, []int{out.Undone, len(out.Restored), len(out.Dropped)}, []int{2, 2, 1})
	equal(t, change(t, ana, Change{Member: "ana", Role: membership.Admin, RecoveryKey: recoveryKey}, at(6)).Rank, 1)

	for _, team := range []*Team{ana, mo, fay} {
		hear(t, team, ana, at(7))
		wantRoster(t, team, "ana:admin mo:member")
	}
}

func TestChangeRefuses(t *testing.T) {
	fay, _ := founder(t)
	_, otherKey := founder(t)
	ana := join(t, fay, "ana", membership.Admin)
	join(t, ana, "mo", membership.Member)
	hear(t, fay, ana, at(1))
	check(t, os.Remove(fay.dir.Path(store.EditsSeen)))
	before := files(t, fay)
	for want, c := range map[string]Change{
		"another team":      {Member: "ana", Role: membership.Revoked, RecoveryKey: otherKey},
		"cut short":         {Member: "ana", Role: membership.Revoked, RecoveryKey: otherKey[:30]},
		"in the future":     {Member: "ana", Role: membership.Revoked, UndoSince: at(9)},
		"does not say when": {Member: "ana", Role: membership.Revoked, UndoSince: at(0)},
		"unknown role":      {Member: "ana"},
		"no member":         {Member: "anna", Role: membership.Steer},
		"resign alone":      {Member: "fay", Role: membership.Steer},
	} {
		_, err := fay.Change(c, at(2))
		wantError(t, err, want)
	}
	equal(t, files(t, fay), before)
	wantRoster(t, fay, "ana:admin fay:admin mo:member")
}

// BenchmarkLoad is what every command pays.
func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{100, membership.MaxEdits} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fay, _ := founder(b)
			check(b, addGrants(fay, n-1))
			equal(b, len(fay.Roster().Edits()), n)
			for b.Loop() {
				load(b, fay.dir)
			}
		})
	}
}

func addGrants(team *Team, n int) (err error) {
	edits := make([]membership.Edit, n)
	for i := range edits {
		name := fmt.Sprint("m", i%(membership.MaxMembers-1))
		if edits[i], err = team.Roster().Admit(team.Private(), membership.Key(sumOf([]byte(name))), name, membership.Member); err != nil {
			return err
		}
	}
	_, err = team.Add(edits, at(1))
	return err
}
