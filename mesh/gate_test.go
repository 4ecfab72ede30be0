package mesh

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"

	"meshd/membership"
)

// A stranger is a bare connection, and counts the streams opened to it.
type stranger struct {
	host    *quietHost
	conn    network.Conn
	streams atomic.Int64
}

func visit(t *testing.T, n *node) *stranger {
	s := &stranger{host: must(newQuietHost(newKey(), n.Mesh.cfg.system.tcp))}
	t.Cleanup(func() { s.host.Close() })
	s.host.swarm.SetStreamHandler(func(stream network.Stream) {
		s.streams.Add(1)
		_ = stream.Reset()
	})
	// On a busy machine, one dial among hundreds can time out.
	var err error
	for range 5 {
		if s.conn, err = s.host.dial(t.Context(), peerID(n.key), must(parseAddrs(n.Addrs()))); err == nil {
			break
		}
	}
	s.conn = must(s.conn, err)
	return s
}

func open(t *testing.T, c network.Conn, proto protocol.ID) wire {
	s, err := openStream(t.Context(), c, proto)
	check(t, err)
	return newWire(s)
}

// ends reports whether the other side ends w before it has sent anything, and
// sooner than it would a stream that merely stalls.
func ends(w wire) bool {
	deadline := time.Now().Add(stallTimeout * 3 / 4)
	_ = w.stream.SetReadDeadline(deadline)
	got, _ := io.ReadAll(w.r)
	return len(got) == 0 && time.Now().Before(deadline)
}

func TestStrangerLearnsNothing(t *testing.T) {
	t.Parallel()
	_, n := running(t, 2)
	for _, proto := range []protocol.ID{
		protoGossip, protoCatchUp, "/ipfs/id/1.0.0", "/ipfs/ping/1.0.0", "/meshsub/1.1.0", "/libp2p/dcutr",
		"/libp2p/circuit/relay/0.2.0/hop", "/libp2p/circuit/relay/0.2.0/stop",
	} {
		if _, err := openStream(t.Context(), visit(t, n[0]).conn, proto); err == nil {
			t.Errorf("a stranger opened %s", proto)
		}
	}

	s := visit(t, n[0])
	w := open(t, s.conn, protoLink)
	n[0].say("secret")
	n[1].gets(n[0], "secret")
	var want []byte
	for range maxGreetings {
		// Edits that anyone may have seen say nothing about who shows them.
		check(t, w.send(append(editFrames(n[1].Roster().Proof(n[1].key)), jsonFrame(kindHello, hello{}))...))
		want = frame{kindVerdict, []byte("{}")}.appendTo(want)
	}
	if got, _ := io.ReadAll(w.r); !slices.Equal(got, want) {
		t.Errorf("a stranger was told %q", got)
	}
	eventually(t, "the stranger is dropped", s.conn.IsClosed)
	if s.streams.Load() > 0 {
		t.Error("a stream was opened to a stranger")
	}
}

func TestStrangerMeetsItsLimits(t *testing.T) {
	t.Parallel()
	tm, n := newTeam(t, 1)
	n[0].cfg.Relay = true
	n[0].start()
	for proto, size := range map[protocol.ID]uint64{protoLink: maxPresentation + 2, protoJoin: maxJoin + 2} {
		w := open(t, visit(t, n[0]).conn, proto)
		if check(t, w.write(binary.AppendUvarint(nil, size))); !ends(w) {
			t.Errorf("%s waits for a frame of %d bytes", proto, size)
		}
	}

	s := visit(t, n[0])
	for range maxStrangerStreams {
		open(t, s.conn, protoJoin)
	}
	if _, err := openStream(t.Context(), s.conn, protoJoin); err == nil {
		t.Error("a stranger opened too many streams")
	}

	if _, err := client.Reserve(t.Context(), visit(t, n[0]).host, peer.AddrInfo{ID: peerID(n[0].key)}); err == nil {
		t.Error("a stranger got a place on the relay")
	}

	before, self := n[0].Roster(), tm.outsider("self-made")
	// It signs under an admin's grant that the node was never shown.
	friend := tm.outsider("friend")
	unseen := before.With(must(before.Admit(tm.root, friend.key, friend.name, membership.Admin)))
	grant := must(unseen.Admit(friend.private, self.key, self.name, membership.Member))
	w := open(t, visit(t, n[0]).conn, protoLink)
	check(t, w.send(frame{kindEdit, grant.Bytes()}, jsonFrame(kindHello, hello{})))
	if v, _, _ := readParcel[verdict](w.frameReader, kindVerdict, maxFrame); v.Welcome || n[0].Roster() != before {
		t.Error("a grant by an unknown admin counted")
	}
}

func TestCrowdOfStrangersHoldsUpNeitherLineNorJoiner(t *testing.T) {
	tm, n := running(t, 2)
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			// Each says half a frame and stalls. Some have been dropped by then.
			if s, err := openStream(t.Context(), visit(t, n[0]).conn, protoLink); err == nil {
				_, _ = s.Write([]byte{100, byte(kindEdit)})
			}
		})
	}
	n[1].gossipOnly("meanwhile")
	wg.Wait()
	n[1].gossipOnly("afterwards")
	n[0].gets(n[1], "meanwhile")
	n[0].gets(n[1], "afterwards")
	n[0].mu.Lock()
	held := len(n[0].gate.waiting)
	n[0].mu.Unlock()
	if held == 0 || held > maxStrangers {
		t.Errorf("%d strangers are held, want 1 to %d", held, maxStrangers)
	}
	n[0].gate.unknown.SetLimit(0) // as if they had used it all up
	n[0].gate.unknown.SetBurst(0)
	check(t, tm.outsider("new").join(n[0].ticket(goodSecret)))
}

func TestMembersFloodHoldsUpNobodyElsesLine(t *testing.T) {
	_, n := newTeam(t, 3)
	admin, victim, flooder := n[0], n[1], n[2]
	var stuck atomic.Int64
	victim.onOffer = func(ctx context.Context, from membership.Key) {
		if from == flooder.key && ctx == victim.ctx { // Catch-up has a context of its own.
			stuck.Add(1)
			<-ctx.Done()
		}
	}
	// The flooder cannot reach the admin, and so cannot be the first to bring its line.
	admin.cfg.Announce, flooder.cfg.Announce = []string{nowhere}, []string{nowhere}
	connected(victim.start(), admin.knows(victim).start())
	connected(victim, flooder.knows(victim).start())
	waiting := &victim.link(flooder.key).contact.waiting
	for i := range 4000 {
		flooder.gossipOnly(fmt.Sprintf("%500d", i))
	}
	eventually(t, "the flooder's queue is full", func() bool { return waiting.Load() > maxGossipWaiting-2*waitingCost })
	admin.gossipOnly("pause")
	victim.gets(admin, "pause")
	eventually(t, "the excess is dropped", func() bool { return waiting.Load() <= maxGossipWaiting })
	if stuck.Load() != maxOffers {
		t.Errorf("%d of the flooder's lines were offered at once, want %d", stuck.Load(), maxOffers)
	}
}

func TestMembersOversizedFramesAreRefused(t *testing.T) {
	t.Parallel()
	_, n := running(t, 2)
	bad, victim := n[1], n[0]
	for name, sent := range map[string][]byte{
		"frame":   binary.AppendUvarint(nil, uint64(maxFrame)+2),
		"line":    pack(frame{kindLine, bad.line(string(make([]byte, maxLine)))}),
		"message": pack(frame{kindCompare, []byte{0xff}}),
	} {
		eventually(t, "there is room for a stream", func() bool { return victim.link(bad.key).exchanges.Load() == 1 })
		w := open(t, bad.link(victim.key).conn, protoCatchUp)
		if check(t, w.write(sent)); !ends(w) {
			t.Errorf("a bad %s did not end the catch-up", name)
		}
	}
	bad.link(victim.key).out.add(frame{kindNote, make([]byte, maxNote+1)})
	eventually(t, "the link is dropped", func() bool { return len(victim.story(bad)) > 1 })
	if victim.offers.Load() > 0 || victim.story(bad)[1] != "down" {
		t.Error("something oversized was delivered")
	}
}

// deaf stops reading notes, and so its link stream, until the test ends.
type deaf struct{ *node }

func (d deaf) Note(membership.Key, []byte) { <-d.t.Context().Done() }

func TestStalledMemberHoldsUpNobody(t *testing.T) {
	onFakeClock(t, 3, func(t *testing.T, n []*node) {
		a, b, stalled := n[0], n[1], n[2]
		stalled.cfg.Events = deaf{stalled}
		connected(a.start(), stalled.knows(a).start())
		for range 10 {
			// Each begins a frame and stalls, unless it is refused as one too many.
			if s, err := openStream(t.Context(), stalled.link(a.key).conn, protoCatchUp); err == nil {
				_, _ = s.Write([]byte{100})
			}
		}
		accepted := 0
		for ; accepted < 100 && a.Tell(t.Context(), stalled.key, make([]byte, maxNote)) == nil; accepted++ {
		}
		if accepted > 3*maxNotesWaiting/maxNote {
			t.Errorf("%d MiB of notes were accepted for a member that does not read", accepted)
		}
		a.write("missed")
		b.knows(a).start().gets(a, "missed")
		connected(a, b)
		check(t, a.Tell(t.Context(), b.key, []byte("note")))
		eventually(t, "the note arrives", func() bool { return slices.Contains(b.story(a), "note") })
		eventually(t, "the stalled member is dropped", func() bool { return slices.Contains(a.story(stalled), "down") })
	})
}

// Loopback is exempt from libp2p's limits, so this asks the limiter itself. No socket is opened.
func TestManyMembersBehindOneAddressAreLetIn(t *testing.T) {
	for _, addr := range []string{"/ip4/192.0.2.7/tcp/1", "/ip6/2001:db8::7/tcp/1"} {
		resources := must(newResources())
		admitted := 0
		for ; admitted < maxConns; admitted++ {
			scope, err := resources.OpenConnection(network.DirInbound, true, ma.StringCast(addr))
			if err != nil {
				break
			}
			check(t, scope.SetPeer(peer.ID(fmt.Sprint(admitted))))
		}
		if admitted != maxConnsPerAddress {
			t.Errorf("%d connections from %s, want %d", admitted, addr, maxConnsPerAddress)
		}
		check(t, resources.Close())
	}
}
