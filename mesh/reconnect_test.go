package mesh

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// pairOverProxy connects two nodes, of which only far can dial.
func pairOverProxy(t testing.TB, n []*node) (near, far *node, p *proxy) {
	p = behindProxy(t, n[0])
	n[1].cfg.Announce = []string{nowhere}
	connected(n[0], n[1].knows(n[0]).start())
	return n[0], n[1], p
}

func ups(story []string) int {
	return len(slices.DeleteFunc(story, func(e string) bool { return e != "up" }))
}

func TestGossipRunsBothWaysAfterAQuickReconnect(t *testing.T) {
	onFakeClock(t, 2, func(t *testing.T, n []*node) {
		a, b, p := pairOverProxy(t, n)
		want := []string{"up"}
		// Gossipsub gives up on a peer after four broken streams.
		for i := range 6 {
			p.silence()
			check(t, b.Close())
			b.start()
			want = append(want, "down", "up")
			eventually(t, "a hears of the new connection", func() bool { return len(a.story(b)) >= len(want) })
			connected(a, b)
			text := fmt.Sprint("after reconnect ", i)
			a.gossipOnly(text)
			b.gossipOnly(text)
			a.gets(b, text)
			b.gets(a, text)
		}
		if got := a.story(b); !slices.Equal(got, want) {
			t.Errorf("events = %v, want %v", got, want)
		}
	})
}

func TestLinkThatGossipHasLostIsReplaced(t *testing.T) {
	onFakeClock(t, 2, func(t *testing.T, n []*node) {
		startAll(n)
		for _, s := range n[0].link(n[1].key).conn.GetStreams() {
			if s.Protocol() == protoGossip {
				_ = s.Reset()
			}
		}
		eventually(t, "both reconnect", func() bool { return ups(n[0].story(n[1])) > 1 && ups(n[1].story(n[0])) > 1 })
		connected(n...)
		n[0].gossipOnly("again")
		n[1].gets(n[0], "again")
	})
}

// Only the end that has nothing to say can dial, so this takes a long silence.
func TestSilentlyDeadLinkIsReplacedUnasked(t *testing.T) {
	onFakeClock(t, 2, func(t *testing.T, n []*node) {
		a, b, p := pairOverProxy(t, n)
		p.silence()
		a.say("into the void")
		b.gets(a, "into the void")
	})
}

func TestProbeCatchesUpOverALiveLink(t *testing.T) {
	t.Parallel()
	_, n := running(t, 2)
	for i := range 3 {
		n[0].write(fmt.Sprint(i))
		n[0].Probe(n[1].key)
		n[1].gets(n[0], fmt.Sprint(i))
	}
	if got := n[0].story(n[1]); len(got) != 1 {
		t.Errorf("events = %v, want the one connection", got)
	}
}

func TestProbeDialsAMemberThatWasGivenUpOn(t *testing.T) {
	onFakeClock(t, 2, func(t *testing.T, n []*node) {
		a, b, _ := pairOverProxy(t, n)
		check(t, b.Close())
		b.saved = nil
		b.start()
		b.book.put(a.book.get(a.key))
		eventually(t, "b has put off dialling", func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			c := b.contact(a.key)
			c.due = c.tried.Add(never)
			return c.dials == 0 && !c.tried.IsZero()
		})
		b.Probe(a.key)
		connected(a, b)
	})
}

func TestHealedPartitionGetsTheLineOfASenderThatHasGone(t *testing.T) {
	onFakeClock(t, 3, func(t *testing.T, n []*node) {
		keeper, sender, cutOff := n[0], n[1], n[2]
		p := behindProxy(t, keeper)
		sender.cfg.Announce, cutOff.cfg.Announce = []string{nowhere}, []string{nowhere}
		connected(keeper, cutOff.knows(keeper).start())
		p.partition()
		sender.knowsAt(keeper, "/ip4/127.0.0.1/tcp/"+strings.Split(*p.target.Load(), ":")[1]).start()
		sender.say("pause")
		keeper.gets(sender, "pause")
		check(t, sender.Close())
		eventually(t, "the partition is noticed", func() bool {
			cutOff.Check() // Left idle, it would take half a minute.
			return !cutOff.sees(keeper)
		})
		p.heal()
		cutOff.gets(sender, "pause")
	})
}

func TestAbsentMembersNewAddressIsPassedOn(t *testing.T) {
	t.Parallel()
	_, n := running(t, 3)
	hub, mover, other := n[0], n[1], n[2]
	check(t, other.Close())
	check(t, mover.Close())
	mover.start() // on a new port
	connected(hub, mover)
	moved := mover.Addrs()
	check(t, mover.Close())

	other.cfg.Announce = []string{nowhere}
	other.start()
	eventually(t, "the address is passed on", func() bool {
		return other.book.get(mover.key).addrs[0].String() == moved[0]
	})
	check(t, hub.Close())
	check(t, other.Close())
	mover.cfg.Listen = moved
	connected(mover.start(), other.start())
}

func TestNodesThatDialAtOnceKeepOneConnection(t *testing.T) {
	t.Parallel()
	_, n := newTeam(t, 6)
	for _, o := range n {
		o.cfg.Listen = []string{anyTCP, anyQUIC}
		o.start()
	}
	for _, a := range n {
		for _, b := range n {
			a.book.put(b.book.get(b.key))
		}
	}
	for _, o := range n {
		o.dialAll(everything, false)
	}
	eventually(t, "each pair has one connection", func() bool {
		return !slices.ContainsFunc(n, func(o *node) bool {
			return len(o.Peers()) != len(n)-1 || len(o.host.swarm.Conns()) != len(n)-1
		})
	})
}

func BenchmarkDeliveryAfterSilentDeath(b *testing.B) {
	_, n := newTeam(b, 2)
	near, far, p := pairOverProxy(b, n)
	for i := 0; b.Loop(); i++ {
		p.silence()
		near.say(fmt.Sprint(i))
		far.gets(near, fmt.Sprint(i))
	}
}

func BenchmarkDeliveryAfterPartitionHeals(b *testing.B) {
	_, n := newTeam(b, 2)
	near, far, p := pairOverProxy(b, n)
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		p.partition()
		near.say(fmt.Sprint(i))
		// This is the worst moment to heal.
		eventually(b, "a dial has just vanished", func() bool { return p.lost.Swap(0) > 0 })
		b.StartTimer()
		p.heal()
		far.gets(near, fmt.Sprint(i))
	}
}
