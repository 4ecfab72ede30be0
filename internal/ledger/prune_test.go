package ledger_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

func TestALineStopsAfterADayAndLeavesTheDiskAnHourLater(t *testing.T) {
	ana := alone(t, "ana")
	p := ana.send(pause())
	ana.wait(24*time.Hour - time.Millisecond)
	ana.wantInForce(p)
	ana.wait(time.Millisecond)
	ana.wantInForce()
	ana.wait(time.Hour)
	ana.wantLogged(1)
	ana.wait(time.Millisecond)
	if ana.wantLogged(0); store.StampOf(ana.Store.Path(store.Admitted)) != (store.Stamp{}) {
		t.Error("the empty admissions have a file")
	}
}

func TestEachQuotaKeepsItsNewestInAnyOrderAndTouchesNoOther(t *testing.T) {
	ana, ben, cy := acme(t)
	p := ben.send(pause())
	here := filler()
	here.To.Node = steer.Here
	own, tells := cy.send(here), cy.flood(2001, tell())
	lines := slices.Concat(tells, []*line.Held{p})
	slices.Reverse(lines)
	ana.hear(lines...)
	cy.hear(p)
	var steers [][]byte
	for range 1001 {
		cy.now = cy.now.Add(-time.Millisecond)
		steers = append(steers, cy.seal(`"class":"steer","kind":"veto","grant":"`+tells[0].Grant+`"`))
	}
	ana.Offer(steers...)
	for m, n := range map[*member]int{ana: 3001, cy: 2002} {
		m.wait(0)
		if m.wantLogged(n); m.Line(tells[0].Hash) != nil {
			t.Error("the oldest is still held")
		}
	}
	ana.wantInForce(append([]*line.Held{p}, lines[1:2001]...)...)
	_, wantsTell := ana.Check(tells[0].Raw)
	if _, wantsSteer := ana.Check(steers[1000]); wantsTell || wantsSteer || cy.Line(own.Hash) == nil {
		t.Error("a pruned line is wanted again, or one that stays was pruned")
	}
}

func TestAFloodDoesNotGrowTheLogUntilTheRound(t *testing.T) {
	ana := alone(t, "ana")
	long := filler()
	long.Text, long.Key = strings.Repeat("x", 4000), "again"
	for range 3 {
		ana.flood(500, long)
	}
	if size, live := len(ana.ReadFile(store.Log)), 500*(len(ana.send(long).Raw)+1); size > 2*live+1<<20 {
		t.Errorf("%d bytes on disk for %d live", size, live)
	}
}

func TestNoFloodThatLeavesItAloneEndsAnOwnersPause(t *testing.T) {
	for name, order := range map[string]func(other string) steer.Order{
		"live vetoes":                func(string) steer.Order { return filler() },
		"resumes of another lane":    func(string) steer.Order { return steer.Order{Kind: steer.Resume, To: steer.Address{Lane: "x"}} },
		"resumes of another machine": func(cy string) steer.Order { return steer.Order{Kind: steer.Resume, To: steer.Address{Node: cy}} },
		"short pauses of another one": func(cy string) steer.Order {
			return steer.Order{Kind: steer.Pause, To: steer.Address{Node: cy}, ForMS: 1}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ana, ben, cy := acme(t)
			own := ana.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}})
			ben.wait(time.Second)
			ana.hear(ben.flood(500, order(cy.Team().Key().String()))...)
			ana.wait(time.Minute)
			ana.wantInForce(own)
		})
	}
}

func TestWhatHasExpiredMakesRoom(t *testing.T) {
	dee := alone(t, "dee")
	own := dee.send(pause())
	for range 4 {
		dee.wait(time.Second)
		dee.flood(300, steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "x"}, ForMS: 1})
	}
	dee.wantInForce(own)
	if held := len(dee.Lines()); held > 501 {
		t.Errorf("%d lines are held", held)
	}
}

func TestLinesOfARevokedMemberAndFromYearsAheadLeaveTheDisk(t *testing.T) {
	ana, ben, cy := acme(t)
	ana.hear(ben.send(pause()), ben.send(tell()))
	cy.now = cy.now.AddDate(3, 0, 0)
	must(t, store.Append(ana.Store.Path(store.Log), append(cy.send(tell()).Raw, '\n')))
	ana.wait(0)
	ana.wantLogged(2)
	ana.set("ben", membership.Revoked)
	ana.wait(0)
	ana.wantLogged(0)
}

func TestAClockSetBackByYearsKeepsThisMachinesPause(t *testing.T) {
	ana := alone(t, "ana")
	own := ana.send(pause())
	ana.wait(-10 * 365 * 24 * time.Hour)
	ana.wantInForce(own)
}

func TestANewPauseCountsWhenAFasterClockHasFilledTheAdmissions(t *testing.T) {
	ana, ben, _ := acme(t)
	ben.wait(30 * time.Second)
	ana.hear(ben.flood(500, filler())...)
	ana.wantInForce(ana.send(pause()))
}

func TestOnlyOneResumeIsKeptForAPauseDatedNextYear(t *testing.T) {
	ana, ben, _ := acme(t)
	ben.wait(365 * 24 * time.Hour)
	ana.hear(ben.send(pause()))
	for range 3 {
		ana.send(resume())
	}
	ana.wait(26 * time.Hour)
	ana.wantLogged(2)
	ana.wait(364 * 24 * time.Hour)
	ana.wantInForce()
}

func TestResumesThatClaimToOutlastDoNotCrowdOutAPause(t *testing.T) {
	ana, ben, _ := acme(t)
	grant := ben.send(resume()).Grant
	var lines [][]byte
	for range 500 {
		ben.now = ben.now.Add(time.Millisecond)
		lines = append(lines, ben.seal(`"class":"steer","kind":"resume","outlast":99999999999999,"grant":"`+grant+`"`))
	}
	ana.Offer(lines...)
	ana.wantInForce(ana.send(pause()))
}

func TestWhatWasEndedStaysEndedWhenItsAnswerIsPruned(t *testing.T) {
	for name, c := range map[string]struct{ pauseAhead, floodAhead time.Duration }{
		"by a flood that counts":              {0, time.Second},
		"by a flood that is deferred":         {0, 3 * time.Hour},
		"a deferred pause, by a flood":        {time.Hour, time.Second},
		"a deferred pause, by a deferred one": {time.Hour, 3 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			ana, ben, cy := acme(t)
			ana.wait(c.pauseAhead)
			ended := []*line.Held{ana.send(pause()), ana.send(veto()), ana.send(tell())}
			ben.hear(ended...)
			cy.hear(append(ended, ben.send(resume()), ben.send(lift(ended[1])), ben.send(lift(ended[2])))...)
			ben.wait(c.floodAhead)
			ben.churn()
			cy.meet(ben)
			for range 4 {
				cy.wantInForce()
				cy.wait(time.Hour)
				cy.wantInForce()
				cy.Restart()
			}
		})
	}
}

func TestALiftFromASlowClockOutlastsAVetoThatItsSenderRefuses(t *testing.T) {
	ana, _, cy := acme(t)
	cy.wait(20 * time.Hour)
	v := cy.send(veto())
	ana.hear(v)
	cy.hear(ana.send(lift(v)))
	cy.wait(6 * time.Hour)
	cy.wait(0)
	cy.wantInForce()
}

func TestAMembersDroppedResumesAreNotKept(t *testing.T) {
	ana, _, cy := acme(t)
	ana.send(pause())
	r := cy.send(resume())
	ana.hear(r)
	cy.churn()
	if ana.meet(cy); ana.Line(r.Hash) != nil {
		t.Error("it is still held")
	}
}

func TestALongVetoOutlivesFloodsAndReachesALateJoinerAndItsLiftLastsAsLong(t *testing.T) {
	const day = 24 * time.Hour
	ana, ben, cy := acme(t)
	long := veto()
	long.ForMS = (90 * day).Milliseconds()
	v := ben.send(long)
	ana.hear(v)
	for _, m := range []*member{ana, ben, cy} {
		m.wait(89*day + 12*time.Hour)
	}
	ben.churn()
	ana.meet(ben)
	ana.Restart()
	ana.wantInForce(v)
	cy.meet(ana)
	cy.wantInForce(v)
	cy.wait(12 * time.Hour)
	cy.wantInForce()

	dee := alone(t, "dee")
	dee.send(lift(dee.send(long)))
	for range 9 {
		dee.wait(10*day - time.Minute)
		dee.wantInForce()
	}
	dee.wait(2 * day)
	dee.wantLogged(0)
}

func TestAShortStandingVetoOutlivesItsSendersQuota(t *testing.T) {
	ana, ben, _ := acme(t)
	v := ben.send(veto())
	ana.hear(v)
	ben.churn()
	ana.meet(ben)
	ana.Restart()
	ana.wantInForce(v)
	ana.hear(ben.send(lift(v)))
	ben.churn()
	ana.meet(ben)
	ana.wait(0)
	ana.Restart()
	ana.wantInForce()
}
