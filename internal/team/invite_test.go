package team

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/membership"
)

// redeem presents a ticket to an inviter that has just restarted.
func redeem(t *testing.T, inviter *Team, ticket membership.Ticket, name string, now time.Time) error {
	t.Helper()
	_, err := load(t, inviter.dir).Redeem(membership.Key(sumOf([]byte(name))), ticket.Secret, name, now)
	return err
}

func open(t *testing.T, team *Team, now time.Time) []Invite {
	t.Helper()
	invites, err := team.Invites(now)
	check(t, err)
	return invites
}

func TestUsesHoldAcrossRestarts(t *testing.T) {
	fay, _ := founder(t)
	inv, ticket := invite(t, fay, membership.Steer, 2)
	wantError(t, redeem(t, fay, ticket, "FAY", at(2)), `the name "fay" is taken`)
	wantError(t, redeem(t, fay, ticket, "here", at(2)), "bad name")
	check(t, redeem(t, fay, ticket, "ana", at(2)))
	inv.Used = 1
	equal(t, open(t, fay, at(2)), []Invite{inv})

	check(t, redeem(t, fay, ticket, "ben", at(2)))
	wantError(t, redeem(t, fay, ticket, "cy", at(2)), "used up")
	equal(t, open(t, fay, at(2)), []Invite{})
	wantRoster(t, fay, "ana:steer ben:steer fay:admin")
}

func TestTicketExpires(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Member, 1)
	wantError(t, redeem(t, fay, ticket, "ana", at(3)), "expired at 2030-01-01T03:00:00Z")
	equal(t, open(t, fay, at(3)), []Invite{})

	later := at(4).Add(inviteMemory)
	_, _, err := fay.Invite(membership.Member, time.Hour, 1, nil, later)
	check(t, err)
	wantError(t, redeem(t, fay, ticket, "ana", later), "does not know this ticket")
}

func TestWithdrawal(t *testing.T) {
	fay, _ := founder(t)
	inv, ticket := invite(t, fay, membership.Member, 1)
	other, _ := invite(t, fay, membership.Member, 1)
	for _, id := range []string{"", "nope"} {
		_, err := fay.Withdraw(id)
		wantError(t, err, "no invite")
	}
	got, err := fay.Withdraw(strings.ToUpper(inv.ID[:7]))
	check(t, err)
	equal(t, got, inv)
	wantError(t, redeem(t, fay, ticket, "ana", at(2)), "withdrawn")
	equal(t, open(t, fay, at(2)), []Invite{other})

	check(t, writeInvites(fay.dir, []savedInvite{{Hash: membership.ID{0xa1}}, {Hash: membership.ID{0xa2}}}))
	_, err = fay.Withdraw("a")
	wantError(t, err, "a1000000, a2000000")
}

func TestRepeatedJoinChangesNothing(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Steer, 1)
	check(t, redeem(t, fay, ticket, "ana", at(2)))
	change(t, fay, Change{Member: "ana", Role: membership.Observe}, at(2))
	before := files(t, fay)
	check(t, redeem(t, fay, ticket, "ana", at(9)))
	equal(t, files(t, fay), before)

	change(t, fay, Change{Member: "ana", Role: membership.Revoked}, at(2))
	wantError(t, redeem(t, fay, ticket, "ana", at(2)), "cannot rejoin")
	join(t, fay, "ana", membership.Member)
	wantRoster(t, fay, "ana:member fay:admin")
}

func TestInterruptedJoinCanBeFinishedOnlyByTheSameKey(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Member, 1)
	clear := obstruct(t, fay, store.EditsSeen)
	_, err := fay.Redeem(membership.Key(sumOf([]byte("ana"))), ticket.Secret, "ana", at(2))
	wantError(t, err, "cannot use its own store")
	equal(t, strings.Contains(err.Error(), string(fay.dir)), false)
	wantError(t, errors.Unwrap(err), store.EditsSeen)
	clear()

	wantRoster(t, fay, "fay:admin")
	wantError(t, redeem(t, fay, ticket, "ben", at(2)), "used up")
	check(t, redeem(t, fay, ticket, "ana", at(2)))
	wantRoster(t, load(t, fay.dir), "ana:member fay:admin")
}

func TestDemotedInvitersTicketsFail(t *testing.T) {
	fay, _ := founder(t)
	ana := join(t, fay, "ana", membership.Admin)
	_, ticket := invite(t, ana, membership.Member, 1)
	change(t, fay, Change{Member: "ana", Role: membership.Steer}, at(2))
	hear(t, ana, fay, at(2))
	wantError(t, redeem(t, ana, ticket, "ben", at(2)), "no longer an admin")
	_, _, err := ana.Invite(membership.Member, time.Hour, 1, nil, at(2))
	wantError(t, err, "hint: ask fay")
}

func TestSecretIsNotStored(t *testing.T) {
	fay, _ := founder(t)
	_, ticket := invite(t, fay, membership.Member, 1)
	for _, form := range []string{hex.EncodeToString(ticket.Secret), base64.RawStdEncoding.EncodeToString(ticket.Secret), ticket.String()} {
		equal(t, strings.Contains(files(t, fay)[store.Invites], form), false)
	}
	ticket.Secret[0]++
	wantError(t, redeem(t, fay, ticket, "ana", at(2)), "does not know this ticket")
}

func TestBadInviteIsRefused(t *testing.T) {
	fay, _ := founder(t)
	try := func(role membership.Role, expires time.Duration, uses int) error {
		_, _, err := fay.Invite(role, expires, uses, nil, at(1))
		return err
	}
	wantError(t, try(membership.Revoked, time.Hour, 1), "unknown role")
	wantError(t, try(membership.Member, 0, 1), "cannot expire after 0s")
	wantError(t, try(membership.Member, time.Hour, 0), "want 1 to 1000")
	write(t, fay, store.Invites, "[{")
	wantError(t, try(membership.Member, time.Hour, 1), "invites.json is damaged")
}
