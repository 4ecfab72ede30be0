package ledger_test

import (
	"bytes"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/admission"
	"meshd/internal/config"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

func TestBadLinesAreLoggedOnceAndNeitherStoredNorPassedOn(t *testing.T) {
	ana, ben, _ := acme(t)
	foreigner, _, _ := acme(t)
	stranger := ana.admit("dee", membership.Admin)
	here := pause()
	here.To.Node = steer.Here
	bad := [][]byte{
		bytes.Replace(ana.send(resume()).Raw, []byte("resume"), []byte("pause"), 1),
		foreigner.send(pause()).Raw,
		stranger.send(pause()).Raw,
		ana.send(here).Raw,
		ana.seal(`"class":"steer","kind":"pause","text":"` + strings.Repeat("x", 4001) + `"`),
		ana.seal(`"class":"steer","kind":"resume","Kind":"pause"`),
		[]byte("junk"),
	}
	for _, raw := range slices.Concat(bad, bad) {
		if ben.Offer(raw) {
			t.Errorf("passed on: %.300s", raw)
		}
	}
	ben.wantRefusals("bad signature", "bad signature", "not a member", "machine alone", "limit is 4000", "lower case", "does not begin")
	ben.wantLogged(0)
	ben.wantInForce()
}

func TestAMembersPauseHoldsOnlyItsOwnMachineEvenAfterPromotion(t *testing.T) {
	ana, _, cy := acme(t)
	p := cy.send(pause())
	if !ana.hear(p) || cy.roles()[p.ID] != steer.Local {
		t.Errorf("it is not passed on, or its sender has %v", cy.roles())
	}
	ana.set("cy", membership.Admin)
	ana.Restart()
	ana.hear(p)
	ana.wantInForce()
	ana.wantLogged(1)
	ana.wantRefusals("role was member")
}

func TestAReplayChangesNothing(t *testing.T) {
	ana, ben, _ := acme(t)
	p := ben.send(pause())
	ana.hear(p, p)
	ana.send(resume())
	before := ana.ReadFile(store.Admitted)
	ana.wait(time.Hour)
	if ana.hear(p); ana.ReadFile(store.Admitted) != before {
		t.Error("the admissions changed")
	}
	ana.wantLogged(2)
	ana.wait(25 * time.Hour)
	ana.hear(p)
	ana.wantLogged(0)
}

func TestPromotionKeepsAPauseAndDemotionEndsItForGood(t *testing.T) {
	ana, ben, _ := acme(t)
	p := ben.send(pause())
	ana.hear(p)
	ana.set("ben", membership.Admin)
	ana.wantInForce(p)
	ana.set("ben", membership.Member)
	ana.wantInForce()
	ana.set("ben", membership.Steer)
	ana.wantInForce()
	ben.learn(ana)
	ben.wantInForce(p)
}

func TestARevokedNodesResumeGoesAndItKeepsOnlyItsOwnSteers(t *testing.T) {
	ana, ben, _ := acme(t)
	p, v := ana.send(pause()), ana.send(veto())
	ben.hear(p, v)
	r, own := ben.send(resume()), ben.send(veto())
	ana.hear(r)
	ana.wantInForce(v)
	ana.set("ben", membership.Revoked)
	ana.wantInForce(p, v)
	if ana.hear(r) {
		t.Error("a revoked node's line is passed on because it is held")
	}
	ben.learn(ana)
	ben.wantInForce(own)
}

func TestWhatATeammateHadEndedStaysEndedOnAMachineThatIsOut(t *testing.T) {
	for name, putOut := range map[string]func(ana, ben *member){
		"revoked":     func(ana, ben *member) { ana.set("ben", membership.Revoked); ben.learn(ana) },
		"not sharing": func(_, ben *member) { ben.Share(config.Local) },
	} {
		t.Run(name, func(t *testing.T) {
			ana, ben, _ := acme(t)
			p, v, stands := ben.send(pause()), ben.send(veto()), ben.send(veto())
			ana.hear(p, v, stands)
			ben.hear(ana.send(resume()), ana.send(lift(v)))
			putOut(ana, ben)
			ben.Restart()
			ben.wantInForce(stands)
			ben.hear(ana.send(lift(stands)))
			ben.wantInForce(stands)
		})
	}
}

func TestALineCheckedBeforeARevocationIsNotStoredAfterIt(t *testing.T) {
	ana, ben, _ := acme(t)
	o, _ := ana.Check(ben.send(pause()).Raw)
	ana.set("ben", membership.Revoked)
	must(t, ana.Commit(t.Context(), o))
	ana.wantLogged(0)
}

func TestALineThatOutrunsItsEditCountsOnceThatHasCome(t *testing.T) {
	ana, ben, cy := acme(t)
	ana.set("cy", membership.Steer)
	cy.learn(ana)
	promoted, newcomer := cy.send(pause()), ana.admit("dee", membership.Steer).send(veto())
	ben.hear(promoted, newcomer)
	ben.wantInForce()
	ben.learn(ana)
	ben.wantInForce(promoted)
	ben.hear(newcomer)
	ben.wantInForce(promoted, newcomer)
}

func TestTheAdmissionsDoNotDependOnTheOrderOfArrival(t *testing.T) {
	ana, ben, cy := acme(t)
	lines := []*line.Held{ben.send(pause()), ana.send(veto()), ben.send(resume())}
	ana.set("ben", membership.Member)
	ana.set("ben", membership.Admin)
	ben.learn(ana)
	lines = append(lines, ben.send(pause()), ben.send(lift(lines[1])))
	want := map[string]steer.Role{lines[1].ID: steer.Admin, lines[3].ID: steer.Admin, lines[4].ID: steer.Admin}
	edits := cy.ReadFile(store.Edits)
	for seed := range uint64(30) {
		cy.WriteFile(store.Edits, edits)
		cy.WriteFile(store.Log, "")
		cy.Restart()
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(lines) + 1) {
			if i == len(lines) {
				cy.learn(ana)
			} else {
				cy.hear(lines[i])
			}
		}
		if cy.wantInForce(lines[3]); !maps.Equal(cy.roles(), want) {
			t.Fatalf("seed %d: %v", seed, cy.roles())
		}
	}
}

func TestGoingLocalEndsOthersSteersAndSharesNothing(t *testing.T) {
	ana, ben, _ := acme(t)
	p := ana.send(pause())
	ben.hear(p)
	ben.Share(config.Local)
	own := ben.send(veto())
	if buckets, _ := ben.Buckets(); ben.hear(p) || ben.hear(ana.send(pause())) || len(buckets) > 0 {
		t.Errorf("it passes lines on, or offers %v", buckets)
	}
	ben.wantInForce(own)
	ben.Share(config.Team)
	if buckets, _ := ben.Buckets(); len(buckets) != 1 || buckets[0].Node != ana.Team().Key() {
		t.Errorf("what was sent while local is offered: %v", buckets)
	}
}

func TestAPauseDatedAheadWaitsUnlessAResumeEndsItByID(t *testing.T) {
	ana, ben, cy := acme(t)
	ben.wait(time.Hour)
	p := ben.send(pause())
	ana.hear(p)
	cy.hear(p)
	if v := ana.Line(p.Hash).Verdict; v.State != admission.Deferred || !strings.Contains(v.Reason, "1h0m0s ahead") {
		t.Errorf("got %v", v)
	}
	cy.wantInForce()
	ben.hear(ana.send(resume()))
	ben.wantInForce()
	cy.wait(59 * time.Minute)
	cy.wantInForce(p)
	for range 26 {
		ana.wait(time.Hour)
		ana.wantInForce()
	}
}

func TestAPauseIsDatedAfterAResumeWhoseTimeCameSinceTheRound(t *testing.T) {
	ana, ben, _ := acme(t)
	ben.wait(62 * time.Second)
	ana.hear(ben.send(resume()))
	ana.now = ana.now.Add(4 * time.Second)
	p := ana.send(pause())
	ana.wait(time.Second)
	ana.wantInForce(p)
}

func TestTheSameWordsTwiceBehindAFastClockAreTwoLines(t *testing.T) {
	ana := alone(t, "ana")
	ana.wait(90 * time.Second)
	ana.send(resume())
	ana.wait(-90 * time.Second)
	ana.wantInForce(ana.send(tell()), ana.send(tell()))
}

func TestATellTakesNoAdmissionAndFollowsTheSettings(t *testing.T) {
	ana, _, cy := acme(t)
	told := cy.send(tell())
	ana.hear(told)
	if ana.wantInForce(told); len(ana.roles()) > 0 {
		t.Errorf("admitted %v", ana.roles())
	}
	ana.WriteFile(store.Config, `accept_tells = "steerers"`)
	must(t, ana.Sync(t.Context()))
	ana.wantInForce()
}

func TestAPauseIsQueuedWhileTellsWaitForRoom(t *testing.T) {
	ana, ben, cy := acme(t)
	tells, p := cy.flood(ledger.QueueSize+1, tell()), ben.send(pause())
	synctest.Test(t, func(t *testing.T) {
		q := ledger.NewQueue(ana.Ledger, slog.New(slog.DiscardHandler))
		go func() {
			for _, h := range tells {
				q.Offer(t.Context(), h.Raw)
			}
		}()
		synctest.Wait()
		q.Offer(t.Context(), p.Raw)
		go q.Run(t.Context())
		synctest.Wait()
	})
	ana.wantInForce(append([]*line.Held{p}, tells...)...)
}
