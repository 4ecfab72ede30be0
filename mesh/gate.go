package mesh

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/multiformats/go-multistream"
	"golang.org/x/time/rate"

	"meshd/membership"
)

// The gate bounds what strangers cost. Every connection is let in, because
// only what it says can show a joiner or a member that this node has not heard of.
type gate struct {
	protocols *multistream.MultistreamMuxer[protocol.ID] // all that a stranger can see
	turn      chan struct{}                              // held while a stranger's request is worked on
	waiting   []*link                                    // strangers, oldest first; guarded by Mesh.mu

	// The budgets are apart so that a flood of junk edits stops neither a
	// joiner nor a recovery. Each former member has its own, as a thief and those
	// whom it revoked are all former members.
	joiners, guests, unknown *rate.Limiter
	former                   map[membership.Key]*rate.Limiter // guarded by Mesh.mu
}

func (m *Mesh) installGate() {
	m.gate = &gate{
		protocols: multistream.NewMultistreamMuxer[protocol.ID](),
		joiners:   rate.NewLimiter(strangerRate, strangerBurst),
		guests:    rate.NewLimiter(strangerRate, strangerBurst),
		unknown:   rate.NewLimiter(strangerRate, strangerBurst),
		former:    map[membership.Key]*rate.Limiter{},
		turn:      make(chan struct{}, 1),
	}
	m.handle(protoLink, m.serveLink)
	m.handle(protoJoin, m.serveJoin)
	m.handle(protoEnlist, m.serveEnlist)
	m.handle(protoGuest, m.serveGuest)
	m.handle(protoCatchUp, m.serveCatchUp)
	m.host.swarm.SetStreamHandler(m.serveStream)
	m.host.swarm.Notify(&network.NotifyBundle{
		ConnectedF:    func(_ network.Network, c network.Conn) { m.connected(c) },
		DisconnectedF: func(_ network.Network, c network.Conn) { m.disconnected(c) },
	})
}

func (m *Mesh) handle(proto protocol.ID, serve func(*link, wire) error) {
	gatedHost{m.host, m.gate}.SetStreamHandler(proto, func(s network.Stream) {
		l := m.linkOn(s.Conn())
		if l == nil {
			_ = s.Reset()
		} else if err := serve(l, newWire(s)); err != nil {
			_ = s.Reset()
			m.log.Debug("stream ended", "protocol", proto, "peer", l.key.Short(), "err", err)
		}
	})
}

// A gatedHost shows strangers the few protocols that are meant for them.
type gatedHost struct {
	*quietHost
	gate *gate
}

func (h gatedHost) SetStreamHandler(proto protocol.ID, serve network.StreamHandler) {
	h.quietHost.SetStreamHandler(proto, serve)
	if slices.Contains([]protocol.ID{protoLink, protoJoin, protoEnlist, protoGuest, circuit.ProtoIDv2Hop}, proto) {
		h.gate.protocols.AddHandler(proto, func(_ protocol.ID, s io.ReadWriteCloser) error {
			serve(s.(network.Stream))
			return nil
		})
	}
}

func (m *Mesh) linkOn(c network.Conn) *link {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conns[c]
}

// connected is called before any of c's streams is served. It must not block.
func (m *Mesh) connected(c network.Conn) {
	key, ok := keyOf(c.RemotePeer())
	if !ok || key == m.self {
		m.tasks.Go(func() { c.Close() })
		return
	}
	l, member := m.newLink(c, key), m.isMember(key)
	m.mu.Lock()
	m.conns[c] = l
	if !member && c.Stat().Direction == network.DirInbound {
		if len(m.gate.waiting) >= maxStrangers {
			// Refusing the newest would let idle connections keep a joiner out.
			m.gate.waiting[0].cancel()
			m.gate.waiting = slices.Delete(m.gate.waiting, 0, 1)
		}
		m.gate.waiting = append(m.gate.waiting, l)
	}
	m.mu.Unlock()
	m.tasks.Go(l.run)
}

func (m *Mesh) disconnected(c network.Conn) {
	if l := m.linkOn(c); l != nil {
		l.cancel()
	}
	if id := c.RemotePeer(); id != m.host.ID() && m.host.swarm.Connectedness(id) == network.NotConnected {
		m.host.Peerstore().RemovePeer(id)
	}
}

// forget must be called with Mesh.mu held.
func (g *gate) forget(l *link) {
	g.waiting = slices.DeleteFunc(g.waiting, func(w *link) bool { return w == l })
}

func (m *Mesh) serveStream(s network.Stream) {
	l := m.linkOn(s.Conn())
	if l == nil || !m.tasks.enter() {
		_ = s.Reset()
		return
	}
	defer m.tasks.leave()
	member := m.isMember(l.key)
	if !member && l.strangerStreams.Add(1) > maxStrangerStreams {
		_ = s.Reset()
		l.cancel()
		return
	}
	serve, err := m.route(s, member)
	if err != nil {
		_ = s.Reset()
		return
	}
	serve()
}

// route agrees on a protocol for s, among those that its sender may use.
func (m *Mesh) route(s network.Stream, member bool) (serve func(), err error) {
	_ = s.SetDeadline(time.Now().Add(stallTimeout))
	defer func() { _ = s.SetDeadline(time.Time{}) }()
	const maxNegotiation = 1 << 10 // bytes
	limited := struct {
		io.Reader
		io.WriteCloser
	}{io.LimitReader(s, maxNegotiation), s}
	protocols := m.host.Mux()
	if !member {
		protocols = m.gate.protocols
	}
	proto, handle, err := protocols.Negotiate(limited)
	if err != nil {
		return nil, err
	}
	return func() { _ = handle(proto, s) }, s.SetProtocol(proto)
}

// allowance returns how many bytes of edits a key may present at once, and the budget that pays for them.
func (m *Mesh) allowance(key membership.Key) (limit int, budget *rate.Limiter) {
	if m.cfg.Members.Roster().Name(key) == "" {
		return maxPresentation, m.gate.unknown
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gate.former[key] == nil {
		m.gate.former[key] = rate.NewLimiter(strangerRate, strangerBurst)
	}
	return maxFormerPresentation, m.gate.former[key]
}

// work runs f, which a stranger's request of size bytes asks for. Strangers
// take turns, so however many there are they use at most one core.
func (g *gate) work(ctx context.Context, budget *rate.Limiter, size int, f func() error) error {
	if err := pay(ctx, budget, max(size, strangerFloor)); err != nil {
		return err
	}
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}
