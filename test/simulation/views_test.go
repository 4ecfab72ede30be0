package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// A machine that only obeys is the measure of what the others say holds there. One of
// those is a plain member, whose steers count on its own machine alone.
func TestAllAgreeOnWhatIsInForceForOneMachine(t *testing.T) {
	ended := map[string]int{}
	for seed := *from; seed < *from+*seeds/4; seed++ {
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { newFloor(t, seed, ended).steerOne() }) {
			return
		}
	}
	for _, state := range []string{status.Admitted, "lifted", "replaced", "resumed"} {
		if ended[state] == 0 && *seeds >= usualSeeds {
			t.Errorf("no line was ever %s", state)
		}
	}
}

func (f *floor) steerOne() {
	member := &desk{Machine: fixture.New(f.t, "dee", func() time.Time { return f.now })}
	f.desks[0].Admit(member.Machine, membership.Member, 1)
	f.desks = append(f.desks, member)
	for _, d := range f.desks[1:] {
		d.Learn(f.desks[0].Shared().Edits()...)
	}
	target, senders := f.desks[1], slices.Delete(slices.Clone(f.desks), 1, 2)
	var lasting []*line.Held
	for range 12 {
		f.now = f.now.Add(time.Second)
		d := one(f, senders...)
		sent, err := d.Send(f.t.Context(), f.orderFor(target, lasting))
		d.Must(err)
		h := sent[0]
		f.note(d, "sends the "+describe(&h.Message))
		if h.Kind.Liftable() && h.To.Node == target.Team().Key().String() {
			lasting = append(lasting, h)
		}
		for _, to := range f.desks {
			if to != d && !h.LocalOnly {
				offered, _ := to.Check(h.Raw)
				to.Must(to.Commit(f.t.Context(), offered))
			}
		}
		f.compareViews(target, lasting)
	}
}

func (f *floor) orderFor(target *desk, lasting []*line.Held) steer.Order {
	key := target.Team().Key().String()
	o := steer.Order{Kind: one(f, steer.Pause, steer.Pause, steer.Veto, steer.Resume, steer.Lift), Text: "because"}
	o.To = one(f, steer.Address{Node: key}, steer.Address{Node: key}, steer.Address{Node: key, Lane: "run"}, steer.Address{})
	switch {
	case o.Kind == steer.Lift && len(lasting) > 0:
		o.Lifts, o.To = one(f, lasting...).ID, steer.Address{Node: one(f, key, key, "", steer.Here)}
	case o.Kind == steer.Lift, o.Kind == steer.Resume:
		o.Kind, o.To = steer.Resume, one(f, o.To, o.To, steer.Address{Node: steer.Here})
	case o.Kind == steer.Veto:
		o.Commands, o.Key = []string{"git push"}, one(f, "", "k")
	default:
		o.Key = one(f, "", "k")
	}
	return o
}

func (f *floor) compareViews(target *desk, lines []*line.Held) {
	there := target.look()
	for _, d := range f.desks {
		view := d.look()
		for _, h := range lines {
			want, got := there.Fate(target.Line(h.Hash)).State, view.Fate(d.Line(h.Hash)).State
			if f.reached[want]++; got != want {
				f.fail(fmt.Sprintf("%.8s is %s where it went, and %s says that it is %s", h.ID, want, d.Team().Name(), got))
			}
		}
	}
}
