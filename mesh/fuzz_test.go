package mesh

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"golang.org/x/time/rate"

	"meshd/membership"
)

// A script is a stream whose other end says its piece, whatever it is told.
type script struct {
	network.Stream
	says io.Reader
	told bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)     { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error)    { return s.told.Write(p) }
func (*script) Close() error                     { return nil }
func (*script) CloseWrite() error                { return nil }
func (*script) Reset() error                     { return nil }
func (*script) SetReadDeadline(time.Time) error  { return nil }
func (*script) SetWriteDeadline(time.Time) error { return nil }

// fuzzStream gives serve each input as a stream from a member or a stranger.
// Neither may change the roster by it, and a stranger must be told nothing of it.
func fuzzStream(f *testing.F, member bool, seeds func(*node) [][]frame, serve func(*link, wire, []byte)) {
	tm, n := running(f, 2)
	for _, budget := range []*rate.Limiter{n[0].gate.joiners, n[0].gate.unknown} {
		budget.SetLimit(rate.Inf)
	}
	conn, roster, key := n[0].link(n[1].key).conn, n[0].Roster(), n[1].key
	if !member {
		key = tm.outsider("x").key
	}
	for _, frames := range seeds(n[1]) {
		f.Add(pack(frames...))
	}
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x7f})
	unlimited := rate.NewLimiter(rate.Inf, 0)
	f.Fuzz(func(t *testing.T, data []byte) {
		l, s := n[0].newLink(conn, key), &script{says: bytes.NewReader(data)}
		defer l.cancel()
		l.contact = &contact{noteBudget: unlimited, catchUpBudget: unlimited, exchangeBudget: unlimited, offering: make(chan struct{}, 1)}
		close(l.gossiping)
		close(l.ready)
		serve(l, newWire(s), data)
		if n[0].Roster() != roster {
			t.Fatal("the roster changed")
		}
		told, err := unpack(s.told.Bytes())
		check(t, err)
		if !member && slices.ContainsFunc(told, func(f frame) bool { return f.kind != kindVerdict && f.kind != kindAnswer }) {
			t.Fatalf("a stranger was told %q", s.told.Bytes())
		}
	})
}

func greetings(n *node) [][]frame {
	return [][]frame{
		append(n.credentials(n.key, 1), jsonFrame(kindHello, hello{Stamp: 1})),
		{jsonFrame(kindHello, hello{}), {kindNote, []byte("note")}, {kind: kindPing}, {kind: 200}, {kind: kindGoodbye}},
	}
}

func FuzzLinkFromStranger(f *testing.F) {
	fuzzStream(f, false, greetings, func(l *link, w wire, _ []byte) { _ = l.m.serveLink(l, w) })
}

func FuzzLinkFromMember(f *testing.F) {
	fuzzStream(f, true, greetings, func(l *link, w wire, _ []byte) { _ = l.m.serveLink(l, w) })
}

func FuzzJoinRequest(f *testing.F) {
	fuzzStream(f, false, func(*node) [][]frame {
		return [][]frame{{jsonFrame(kindJoin, joinRequest{[]byte("guess"), "name", true})}}
	}, func(l *link, w wire, _ []byte) { _ = l.m.serveJoin(l, w) })
}

func FuzzCatchUp(f *testing.F) {
	fuzzStream(f, true, func(n *node) [][]frame {
		n.write("line")
		open := (&link{m: n.Mesh}).newExchange(wire{}).view.Open()
		return [][]frame{{{kindCompare, open}, {kindLine, n.line("line")}, {kindCompare, []byte{0}}}, n.credentials(n.key, 2)}
	}, func(l *link, w wire, _ []byte) { _ = l.m.serveCatchUp(l, w) })
}

func FuzzGossip(f *testing.F) {
	fuzzStream(f, true, func(n *node) [][]frame {
		return [][]frame{{{kindLine, n.line("line")}}, n.credentials(n.key, 0), editFrames(n.Roster().Edits())}
	}, func(l *link, _ wire, data []byte) { l.takeGossip(data) })
}

func FuzzJoinAnswer(f *testing.F) {
	_, n := running(f, 1)
	roster := n[0].Roster()
	f.Add(pack(append(n[0].credentials(n[0].key, 2), jsonFrame(kindAnswer, joinAnswer{Granted: true}))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, p, _ := readParcel[joinAnswer](frameReader{bytes.NewReader(data)}, kindAnswer, maxEdits)
		edits, saved, err := checkGrant(roster.Collective(), n[0].key, p)
		if err != nil {
			return
		}
		if !isMember(membership.NewRoster(roster.Collective(), edits), n[0].key) {
			t.Fatal("an answer without a grant was accepted")
		}
		check(t, newBook().load(saved))
	})
}
