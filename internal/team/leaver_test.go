package team

import (
	"math/rand/v2"
	"testing"

	"meshd/membership"
)

func joinWith(t *testing.T, admin *Team, ticket membership.Ticket, name string) *Team {
	t.Helper()
	joiner := local(t, name)
	edits, err := admin.Redeem(joiner.Key(), ticket.Secret, name, at(1))
	check(t, err)
	check(t, joiner.Enter(ticket, edits, at(1)))
	return joiner
}

func revoke(t *testing.T, by *Team, name string) Outcome {
	t.Helper()
	return change(t, by, Change{Member: name, Role: membership.Revoked}, at(2))
}

func wantEnded(t *testing.T, admin *Team, ticket membership.Ticket) {
	t.Helper()
	_, err := admin.Redeem(local(t, "again").Key(), ticket.Secret, "again", at(2))
	wantError(t, err, "was revoked")
}

func TestRevocationEndsTheTicketThatTheLeaverCameInWith(t *testing.T) {
	fay, _ := founder(t)
	used, ticket := invite(t, fay, membership.Steer, 30)
	other, _ := invite(t, fay, membership.Steer, 30)
	joinWith(t, fay, ticket, "ben")
	joinWith(t, fay, ticket, "cy")
	join(t, fay, "dee", membership.Member)

	equal(t, revoke(t, fay, "dee").Tickets, nil)
	equal(t, revoke(t, fay, "ben").Tickets, []string{used.ID})
	wantEnded(t, fay, ticket)
	wantRoster(t, fay, "cy:steer fay:admin")
	open, err := fay.Invites(at(2))
	check(t, err)
	equal(t, open, []Invite{other})
	equal(t, revoke(t, fay, "cy").Tickets, nil)
}

func TestTicketEndsEvenIfItsMakerHearsLast(t *testing.T) {
	for _, role := range []membership.Role{membership.Steer, membership.Admin} {
		fay, _ := founder(t)
		kim := join(t, fay, "kim", membership.Admin)
		used, ticket := invite(t, kim, role, 30)
		joinWith(t, kim, ticket, "ben")
		joinWith(t, kim, ticket, "cy")
		hear(t, fay, kim, at(1))
		equal(t, revoke(t, fay, "ben").Tickets, []string{used.ID})

		back := joinWith(t, kim, ticket, "back")
		if role == membership.Admin {
			join(t, back, "friend", membership.Admin)
		}
		want := "cy:" + string(role) + " fay:admin kim:admin"
		for _, team := range []*Team{fay, kim} {
			hear(t, team, back, at(2))
			hear(t, team, fay, at(2))
			wantRoster(t, team, want)
		}
		wantEnded(t, kim, ticket)

		edits, random := kim.Roster().Edits(), rand.New(rand.NewPCG(1, 2))
		for range 20 {
			random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
			equal(t, membership.NewRoster(fay.Roster().Collective(), edits).Members(), fay.Roster().Members())
		}
		if _, in := back.Roster().With(fay.Roster().Proof(back.Key())...).Member(back.Key()); in {
			t.Error("the late joiner is not shown that it is out")
		}
	}
}

func TestTicketEndsThoughNoGrantNamesIt(t *testing.T) {
	fay, _ := founder(t)
	used, ticket := invite(t, fay, membership.Steer, 30)
	ben := local(t, "ben")
	invites, err := readInvites(fay.dir)
	check(t, err)
	invites[0].Joined = []membership.Key{ben.Key()}
	check(t, writeInvites(fay.dir, invites))
	check(t, fay.Admit(ben.Key(), "ben", membership.Steer, at(1)))

	equal(t, revoke(t, fay, "ben").Tickets, []string{used.ID})
	wantEnded(t, fay, ticket)
}

func TestRevocationEndsTheLeaversPassesAndAReplacementDoesNot(t *testing.T) {
	fay, _ := founder(t)
	kim := join(t, fay, "kim", membership.Admin)
	pass := func(by *Team, name string) {
		_, err := by.AddPass(name, nil, at(1))
		check(t, err)
		hear(t, fay, by, at(1))
	}
	names := func(entries []membership.Entry) (all []string) {
		for _, e := range entries {
			all = append(all, e.Name)
		}
		return all
	}
	pass(fay, "dev")
	pass(kim, "ci")
	_, ticket, err := fay.Reinvite("kim", "", at(3).Sub(at(1)), nil, at(1))
	check(t, err)
	kim = joinWith(t, fay, ticket, "laptop")
	pass(kim, "nightly")
	equal(t, change(t, fay, Change{Member: "kim", Role: membership.Member}, at(2)).Passes, []membership.Entry{})
	equal(t, names(fay.Roster().Passes()), []string{"ci", "dev", "nightly"})

	before := files(t, fay)
	plan, err := fay.Plan([]Change{{Member: "kim", Role: membership.Revoked}}, at(2))
	check(t, err)
	equal(t, files(t, fay), before)
	equal(t, names(plan.Outcomes[0].Passes), []string{"ci", "nightly"})
	equal(t, revoke(t, fay, "kim"), plan.Outcomes[0])
	equal(t, names(load(t, fay.dir).Roster().Passes()), []string{"dev"})
}

func TestAnUndoSaysThatItTakesBackTheRules(t *testing.T) {
	fay, _ := founder(t)
	kim := join(t, fay, "kim", membership.Admin)
	check(t, kim.SetRules([]byte(`{}`), at(3)))
	hear(t, fay, kim, at(3))
	for since, want := range map[int]bool{2: true, 4: false} {
		plan, err := fay.Plan([]Change{{Member: "kim", Role: membership.Revoked, UndoSince: at(since)}}, at(5))
		check(t, err)
		equal(t, plan.Outcomes[0].RulesUndone, want)
	}
}
