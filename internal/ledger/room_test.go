package ledger_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

func TestSteersOneByOneLeaveTheSameAdmissionsAsARound(t *testing.T) {
	ana, ben, cy := acme(t)
	senders, random := []*member{ana, ben, ana.admit("dee", membership.Steer)}, rand.New(rand.NewPCG(1, 2))
	for _, m := range append(senders, cy) {
		m.learn(ana)
	}
	order := func() steer.Order {
		o := []steer.Order{pause(), pause(), resume(), filler()}[random.IntN(4)]
		o.To = []steer.Address{{}, {Lane: "a"}, {Lane: "b"}, {Node: ana.Team().Key().String()}}[random.IntN(4)]
		return o
	}
	cy.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}})
	cy.wait(time.Minute)
	// The first sender's lines are the oldest, and the last's have room: so a quota drops both kinds.
	for i, m := range senders {
		orders := make([]steer.Order, 500)
		for j := range orders {
			orders[j] = order()
		}
		m.now = m.now.Add(time.Duration(i+1) * time.Second)
		cy.hear(m.Steer(orders...)...)
	}
	var late []*line.Held
	for step := range 150 {
		m := senders[random.IntN(len(senders))]
		for _, each := range senders {
			each.now = cy.now.Add(time.Duration(step-200) * 10 * time.Millisecond)
		}
		if late = append(late, m.send(order())); random.IntN(4) > 0 {
			for _, h := range slices.Backward(late) {
				cy.hear(h)
			}
			late = nil
		}
		before := cy.roles()
		if cy.wait(0); !maps.Equal(before, cy.roles()) {
			t.Fatalf("at step %d there were %d admissions, and the round left %d", step, len(before), len(cy.roles()))
		}
	}
}

func TestAPauseThatWasCrowdedOutReturnsWhenTheOthersExpire(t *testing.T) {
	ana, ben, cy := acme(t)
	p := ana.send(pause())
	brief := filler()
	brief.ForMS = time.Minute.Milliseconds()
	ben.wait(time.Second)
	cy.hear(append(ben.flood(500, brief), p)...)
	cy.wantInForce()
	cy.wait(2 * time.Minute)
	cy.wantInForce(p)
}
