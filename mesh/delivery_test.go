package mesh

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/membership"
)

// gossipOnly publishes a line that catch-up cannot bring, because its author does not log it.
func (n *node) gossipOnly(text string) { check(n.t, n.Publish(n.t.Context(), n.line(text))) }

func TestFirstPublishArrives(t *testing.T) {
	for name, listen := range map[string]string{"tcp": anyTCP, "quic": anyQUIC} {
		t.Run(name, func(t *testing.T) {
			_, n := newTeam(t, 2)
			a, b := n[0], n[1]
			a.cfg.Listen, b.cfg.Listen = []string{listen}, []string{listen}
			b.knows(a.start()).start()
			eventually(t, "b is connected", func() bool { return b.sees(a) })
			b.gossipOnly("first")
			a.gets(b, "first")
		})
	}
}

func TestBurstLosesNothingEvenWithoutCatchUp(t *testing.T) {
	_, n := running(t, 3)
	const burst = 2500
	for i := range burst {
		n[0].gossipOnly(fmt.Sprintf("%300d", i))
	}
	for _, o := range n[1:] {
		eventually(t, o.name+" has the burst", func() bool { return o.count() == burst })
	}
}

func TestLargestLineArrivesAndLargerIsRefused(t *testing.T) {
	_, n := running(t, 2)
	text := strings.Repeat("x", maxLine-32)
	n[0].gossipOnly(text)
	eventually(t, "the line arrives", func() bool { return n[1].has(n[0], text) })
	if n[0].Publish(t.Context(), n[0].line(text+"x")) == nil {
		t.Error("a line over the limit was published")
	}
}

func TestConnectingCatchesUpBothWays(t *testing.T) {
	t.Parallel()
	_, n := newTeam(t, 2)
	for i := range 1000 {
		n[i%2].write(fmt.Sprint(i))
	}
	n[1].knows(n[0].start()).start()
	eventually(t, "both have all", func() bool { return n[0].count() == 1000 && n[1].count() == 1000 })
}

func TestRoundsBringWhatGossipMissed(t *testing.T) {
	onFakeClock(t, 5, func(t *testing.T, n []*node) {
		for i, o := range n {
			o.cfg.Round = 100 * time.Millisecond
			o.knows(n[:i]...).start()
		}
		connected(n...)
		for i := range 3 { // the first may still go with a catch-up on connect
			n[0].write(fmt.Sprint("unpublished ", i))
			for _, o := range n {
				o.gets(n[0], fmt.Sprint("unpublished ", i))
			}
		}
	})
}

func TestGossipIsForwardedBetweenMembersThatCannotMeet(t *testing.T) {
	onFakeClock(t, 3, func(t *testing.T, n []*node) {
		hub := n[0].start()
		for _, o := range n[1:] {
			o.cfg.Announce = []string{nowhere}
			connected(hub, o.knows(hub).start())
		}
		i := 0
		eventually(t, "a line crosses the hub", func() bool {
			i++
			n[1].gossipOnly(fmt.Sprint(i))
			return n[2].count() > 0
		})
	})
}

func TestNotesArriveInOrder(t *testing.T) {
	t.Parallel()
	tm, n := running(t, 2)
	want := []string{"up", strings.Repeat("x", maxNote)}
	for i := range 1000 {
		want = append(want, fmt.Sprint(i))
	}
	for _, note := range want[1:] {
		check(t, n[0].Tell(t.Context(), n[1].key, []byte(note)))
	}
	eventually(t, "all notes arrive", func() bool { return len(n[1].story(n[0])) >= len(want) })
	if !slices.Equal(n[1].story(n[0]), want) {
		t.Error("the notes differ from those sent")
	}
	if n[0].Tell(t.Context(), n[1].key, make([]byte, maxNote+1)) == nil {
		t.Error("a note over the limit was sent")
	}
	if n[0].Tell(t.Context(), tm.outsider("x").key, nil) == nil {
		t.Error("a note was sent to a stranger")
	}
}

func BenchmarkPublishToOffer(b *testing.B) {
	_, n := newTeam(b, 5)
	arrived := make(chan struct{}, 1024)
	for i, o := range n {
		o.cfg.Log = firstArrivals{o, arrived}
		o.knows(n[:i]...).start()
	}
	connected(n...)
	for i := 0; b.Loop(); i++ {
		n[0].gossipOnly(fmt.Sprintf("%300d", i))
		for range n[1:] {
			<-arrived
		}
	}
}

type firstArrivals struct {
	*node
	arrived chan<- struct{}
}

func (f firstArrivals) Offer(ctx context.Context, from membership.Key, line []byte) bool {
	first := f.node.Offer(ctx, from, line)
	if first {
		f.arrived <- struct{}{}
	}
	return first
}

func (firstArrivals) Shelves() ([]Shelf, int64) { return nil, 0 }
