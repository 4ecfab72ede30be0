package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/catchup"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

func stop() steer.Order {
	return steer.Order{Kind: steer.Pause, Stop: steer.Suspend, AlsoNew: true, Park: true}
}

func longVeto() steer.Order {
	o := veto()
	o.ForMS = steer.StandingTTL.Milliseconds()
	return o
}

func atLane(o steer.Order, lane string) steer.Order {
	o.To.Lane = lane
	return o
}

// churn sends 1,200 steers that leave nothing in force.
func (m *member) churn() {
	m.T.Helper()
	for range 4 {
		m.flood(299, atLane(pause(), "churn"))
		m.send(atLane(resume(), "churn"))
	}
}

func (m *member) view() *catchup.View {
	buckets, horizon := m.Buckets()
	return catchup.NewView(nil, nil, buckets, horizon, nil)
}

// meet has two members catch up until neither has more to send.
func (m *member) meet(other *member) {
	m.T.Helper()
	for range 4 {
		moved := 0
		from, to := m, other
		for message := from.view().Open(); message != nil; from, to = to, from {
			turn, err := to.view().Answer(message)
			must(m.T, err)
			var raws [][]byte
			for _, id := range turn.Send {
				raws = append(raws, to.Line(id).Raw)
			}
			from.Offer(raws...)
			message, moved = turn.Reply, moved+len(raws)
		}
		if moved == 0 {
			return
		}
	}
	m.T.Fatal("catch-up does not go quiet")
}

func (m *member) wantRefused(o steer.Order, words ...string) {
	m.T.Helper()
	_, err := m.Send(m.T.Context(), o)
	if !errors.Is(err, ledger.ErrFull) {
		m.T.Fatalf("got %v", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			m.T.Errorf("%q is not in: %v", word, err)
		}
	}
}

func TestNoFloodEndsAStopOrAFreeze(t *testing.T) {
	for name, flood := range map[string]func(m *member){
		"pauses of another lane":  func(m *member) { m.flood(498, atLane(pause(), "x")) },
		"vetoes":                  func(m *member) { m.flood(498, filler()) },
		"resumes of another lane": func(m *member) { m.flood(1200, atLane(resume(), "x")) },
		"lifts":                   func(m *member) { m.flood(1200, lift(m.send(filler()))) },
		"pauses that are resumed": (*member).churn,
		"pauses with one key": func(m *member) {
			m.flood(1200, steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "x"}, Key: "k"})
		},
		"stops of another lane": func(m *member) {
			m.flood(600, atLane(stop(), "x"))
			m.flood(600, atLane(stop(), "x"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			ana, ben, cy := acme(t)
			standing := []*line.Held{ana.send(stop()), ana.send(veto())}
			cy.hear(standing...)
			for _, flooder := range []*member{ben, ana} {
				flooder.wait(time.Second)
				flood(flooder)
				cy.meet(flooder)
			}
			ben.meet(cy)
			dee := ana.admit("dee", membership.Member)
			dee.meet(cy)
			for _, m := range []*member{ana, ben, cy, dee} {
				m.wantInForce(standing...)
				m.Restart()
				m.wantInForce(standing...)
			}
		})
	}
}

func TestAFullSenderIsRefusedButCanStopAndEnd(t *testing.T) {
	ana, ben, _ := acme(t)
	keyed := filler()
	keyed.Key = "k"
	ana.send(keyed)
	last := ana.flood(499, filler())[498]
	ana.wantRefused(pause(), "the limit is 500", "meshd lift", last.ID[:8])
	ana.wantRefused(veto())
	ana.send(keyed)
	ana.send(tell())
	s := ana.send(stop())
	ben.meet(ana)
	if ids := ben.inForce(); ids[0] != s.ID || len(ben.roles()) < 501 {
		t.Errorf("%.8s is in force, with %d admissions", ids, len(ben.roles()))
	}
	ana.send(resume())
	ana.wantRefused(pause())
	ana.send(lift(last))
	ana.send(pause())
}

func TestALineThatIsEndedOnlyInPartKeepsItsRoom(t *testing.T) {
	ana, ben, _ := acme(t)
	here := steer.Address{Node: steer.Here}
	p, v := ana.send(pause()), ana.send(veto())
	ana.Steer(steer.Order{Kind: steer.Resume, To: here}, steer.Order{Kind: steer.Lift, To: here, Lifts: v.ID}, atLane(resume(), "free"))
	ana.flood(600, steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Lane: "x"}})
	ana.send(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here, Lane: "x"}})
	ana.churn()
	ana.wantInForce()
	ben.meet(ana)
	ben.wantInForce(p, v)
	var enforced []*steer.Message
	for _, h := range ben.Lines() {
		enforced = append(enforced, &h.Message)
	}
	if steer.Holding(enforced, &steer.Session{Lane: "free"}, ben.now) != nil {
		t.Error("the resume of one lane did not reach a later joiner")
	}
}

func TestATeammatesResumeFreesRoomUnlessPrivateSessionsAreStillHeld(t *testing.T) {
	ana, ben, _ := acme(t)
	ana.flood(500, pause())
	ben.meet(ana)
	ana.hear(ben.send(resume()))
	settings := ana.ReadFile(store.Config)
	ana.WriteFile(store.Config, "private_paths = [\"/private\"]\nshare = \"team\"\n")
	ana.wantRefused(pause())
	ana.WriteFile(store.Config, settings)
	ana.send(pause())
}

func TestStopsGetThroughWhenNothingElseIsLeft(t *testing.T) {
	ana := alone(t, "ana")
	v := ana.send(veto())
	for batch := range 3 {
		orders := make([]steer.Order, 332)
		for i := range orders {
			orders[i] = atLane(stop(), fmt.Sprint(batch, "-", i))
		}
		ana.Steer(orders...)
	}
	ana.flood(2, atLane(stop(), "twice"))
	s := ana.send(stop())
	ana.wantInForce(s, v)
	s = ana.flood(1, steer.Order{Kind: steer.Pause, Stop: steer.Kill, AlsoNew: true, Park: true})[0]
	ana.wait(0)
	ana.wantInForce(s)
	ana.wantLogged(ledger.SteerQuota)
	ana.send(resume())
	ana.send(pause())
}

func TestEndedLongVetoesFreeTheirRoomAndStayEndedOnAMachineThatWasAway(t *testing.T) {
	ana, ben, cy := acme(t)
	vetoes := ana.flood(200, longVeto())
	ana.wantRefused(longVeto(), "the limit is 200", vetoes[199].ID[:8])
	ben.meet(ana)
	for range 3 {
		var lifts []steer.Order
		for _, v := range vetoes {
			lifts = append(lifts, lift(v))
		}
		ana.Steer(lifts...)
		vetoes = ana.flood(200, longVeto())
	}
	for _, m := range []*member{ana, ben, cy} {
		m.wait(80 * 24 * time.Hour)
	}
	cy.meet(ben)
	cy.meet(ana)
	ben.meet(cy)
	for _, m := range []*member{ana, ben, cy} {
		m.wantInForce(vetoes...)
	}
}

func TestWhatAFlooderEndedStaysEnded(t *testing.T) {
	ana, ben, cy := acme(t)
	ended := ana.Steer(pause(), veto(), tell())
	ben.hear(ended...)
	ben.wait(time.Second)
	ben.Steer(resume(), lift(ended[1]), lift(ended[2]))
	ben.churn()
	cy.meet(ben)
	cy.wantInForce()
}

func TestADroppedResumeStaysWhereItEndedAnOwnersPause(t *testing.T) {
	ana, ben, _ := acme(t)
	own := ana.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}})
	ben.wait(time.Second)
	r := ben.send(resume())
	ana.hear(r)
	if ben.churn(); ben.Line(r.Hash) != nil {
		t.Fatal("its sender still holds the resume")
	}
	ana.meet(ben)
	ana.wait(time.Minute)
	ana.Restart()
	ana.wantInForce()
	ana.set("ben", membership.Member)
	ana.wantInForce(own)
}

func TestAStopOutlivesAFloodThatArrivesWithoutItsKeepLines(t *testing.T) {
	ana, ben, _ := acme(t)
	s := ben.send(stop())
	ana.hear(s)
	for range 3 {
		ana.hear(ben.flood(500, atLane(resume(), "x"))...)
	}
	ana.wait(time.Second)
	ana.wantInForce(s)
	ana.meet(ben)
	ana.wantInForce(s)
	if got, want := len(ana.Lines()), len(ben.Lines()); got != want {
		t.Errorf("%d lines are held, and their sender has %d", got, want)
	}
}

func TestAStopCountsAfterAFloodFromAClockThatWasAhead(t *testing.T) {
	for _, way := range []string{"one offer", "catch-up"} {
		t.Run(way, func(t *testing.T) {
			ana, ben, _ := acme(t)
			ben.wait(3 * time.Hour)
			ben.churn()
			ana.meet(ben)
			ben.wait(-3 * time.Hour)
			s := ben.send(stop())
			if way == "catch-up" {
				ana.meet(ben)
			} else {
				ana.hear(ben.Lines()...)
			}
			ana.wantInForce(s)
			ben.Restart()
			if !slices.ContainsFunc(ben.Lines(), func(h *line.Held) bool { return h.ID == s.ID }) {
				t.Error("its sender has lost it")
			}
		})
	}
}

func TestTheFloorsOfAnEarlierReleaseAreObeyed(t *testing.T) {
	ana, ben, _ := acme(t)
	ended := ana.Steer(pause(), veto())
	grant := ben.send(filler()).Grant
	ana.WriteFile(store.Tombstones, fmt.Sprintf(`[{"kind":"resume","to":"all","node":%[1]q,"grant":%[2]q,"ms":%[3]d},{"kind":"lift","to":"all","node":%[1]q,"grant":%[2]q,"ms":%[3]d,"ends":[%[4]q]}]`,
		ben.Team().Key(), grant, ended[1].MS+1000, ended[1].ID))
	ana.Restart()
	ana.wantInForce()
	ana.wantInForce(ana.send(pause()))
	if ana.wait(26 * time.Hour); ana.ReadFile(store.Tombstones) != "" {
		t.Error("the file is still there")
	}
}
