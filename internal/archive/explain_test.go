package archive

import (
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

func TestEventsReadTrulyWhetherOrNotTheyWereStoredWithTheirScope(t *testing.T) {
	now := time.Now()
	clock := func() time.Time { return now }
	ana, ben, cy := fixture.New(t, "ana", clock), fixture.New(t, "ben", clock), fixture.New(t, "cy", clock)
	ana.Found()
	ana.Admit(ben, membership.Steer, 1)
	ana.Admit(cy, membership.Member, 1)
	record := func() {
		_, _, err := recorder.New(cy.Store).Record(t.Context(), func() *status.Snapshot { return cy.Snapshot(nil) })
		cy.Must(err)
		now = now.Add(time.Minute)
	}
	stop := ana.Steer(steer.Order{Kind: steer.Pause, Stop: steer.Suspend, Text: "fire"})[0]
	cy.Offer(stop.Raw)
	record()
	cy.Steer(steer.Order{Kind: steer.Lift, Lifts: stop.ID}, steer.Order{Kind: steer.Pause, To: steer.Address{Node: ana.Team().Key().String()}})
	record()
	ana.Change(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: "ben", Role: membership.Revoked}, now)
		return err
	})
	cy.Learn(ana.Team().Roster().Edits()...)
	record()
	want := []string{
		"ana let cy join with the role member",
		"ana revoked ben, who had the role steer (dated by when cy heard of it)",
		"ana sent a stop to all: fire",
		"ana's stop of all was lifted by cy on cy alone after 1m, which did not end it on the other machines",
		"cy's lift of ana's stop of all counted on cy alone, and the other machines refused it, as cy had the role member",
		"cy's pause of ana was refused and counted nowhere, as cy had the role member",
	}
	for _, asRelease2 := range []bool{false, true} {
		events, err := history.Read(cy.Store, history.Window{})
		cy.Must(err)
		for i := range events {
			if e := &events[i]; asRelease2 {
				e.Only, e.Reason, e.ByLine = "", "", ""
				if e.Event == history.Member {
					e.By = ""
				}
			}
		}
		var got []string
		for _, e := range Explain(history.Merge(events), cy.Membership(), func(string) []history.Event { return nil }) {
			got = append(got, words.Happened(e))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("as release 2 stored them: %t, got %q", asRelease2, got)
		}
	}
}

func TestAnAnswerThatIsCutKeepsItsSteers(t *testing.T) {
	events := append([]history.Event{{Event: history.Sent}}, slices.Repeat([]history.Event{{Event: history.Blocked}}, 10)...)
	if got := fewer(events, 4); len(got) != 4 || got[0].Event != history.Sent {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAnAdminSpeaksForAMemberAndOnlyOnceThatHasGone(t *testing.T) {
	machines, _ := teamOf(t, 3)
	ana, gone := machines[0], machines[2].Team().Key()
	heard := func(role membership.Role) int {
		e := history.Event{Event: history.Blocked, Time: time.Now(), Former: gone.String()}
		return len(said([]history.Event{e}, membership.Entry{Name: "m1", Role: role}, ana.Snapshot(nil)))
	}
	before := heard(membership.Admin)
	ana.Change(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: "m2", Role: membership.Revoked}, time.Now())
		return err
	})
	if got := []int{before, heard(membership.Steer), heard(membership.Admin)}; !slices.Equal(got, []int{0, 0, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestTheVersionOfTheRulesThatLostSaysSoEvenOnceBothAreReplaced(t *testing.T) {
	now := time.Now()
	clock := func() time.Time { return now }
	ana, ben := fixture.New(t, "ana", clock), fixture.New(t, "ben", clock)
	ana.Found()
	ana.Admit(ben, membership.Admin, 1)
	apply := func(m *fixture.Machine, name string) {
		now = now.Add(time.Minute)
		_, _, err := m.ApplyRules(t.Context(), "rule = [{name = '"+name+"', commands = ['rm']}]", false)
		m.Must(err)
	}
	// marked returns the versions that are said to have lost, each with its winner.
	marked := func() (pairs []string) {
		_, _, err := recorder.New(ana.Store).Record(t.Context(), func() *status.Snapshot { return ana.Snapshot(nil) })
		ana.Must(err)
		events, err := history.Read(ana.Store, history.Window{})
		ana.Must(err)
		for _, e := range Explain(events, ana.Snapshot(nil).Team, func(string) []history.Event { return nil }) {
			if strings.Contains(words.Happened(e), "but that version lost") {
				pairs = append(pairs, e.Line+" "+e.ByLine)
			}
		}
		return pairs
	}
	marked() // The history begins before any version does.
	apply(ana, "one")
	apply(ben, "two")
	if got := marked(); len(got) > 0 {
		t.Errorf("before they meet: %q", got)
	}
	ana.Learn(ben.Team().Roster().Edits()...)
	set := ana.Snapshot(nil).Rules.Team
	want := []string{set.Lost[0].Version + " " + set.Version}
	if got := marked(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	apply(ana, "three")
	if got := marked(); !slices.Equal(got, want) {
		t.Errorf("once both are replaced: got %q, want %q", got, want)
	}
}
