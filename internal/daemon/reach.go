package daemon

import (
	"context"
	"sync"
	"time"

	"meshd/internal/status"
	"meshd/membership"
	"meshd/mesh"
)

// farewellWait is how long a node that leaves tries to tell a member.
const farewellWait = 5 * time.Second

// describe adds what only the mesh knows to a view.
func (n *network) describe(v *status.Network, brief bool) {
	if !brief {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.trouble != nil {
			v.Trouble = n.trouble.Error()
		}
		defer func() { v.CaughtUp = n.caughtUp.Load() }()
	}
	if started := n.started.Load(); started != nil {
		v.Started, v.HadPasses = *started, n.hadPasses.Load()
	}
	m := n.mesh.Load()
	if m == nil {
		return
	}
	v.Relay = n.relays.Load()
	if !brief {
		v.Addrs, v.Awaited, v.Unannounced = m.Addrs(), m.Awaited(), m.Unannounced()
	}
	for key, p := range v.Peers {
		if p.Guest == nil {
			way := m.Peer(key)
			v.Peers[key] = reached(p, way)
			if way.Agreed {
				n.caughtUp.Store(true)
			}
		}
	}
}

// reached adds the way to a member to what is known of it.
func reached(p status.Peer, way mesh.Peer) status.Peer {
	p.Relayed, p.Via, p.Addr, p.RTT = way.Relayed, way.Via, way.Addr, way.RTT
	// A copy of its store may have left, while it runs on.
	p.Relay, p.Located, p.Left = way.Relay, way.Located, way.Left && !p.Connected && !p.Indirect
	if !way.Heard.IsZero() {
		p.Seen = way.Heard.UnixMilli()
	}
	if p.Left {
		p.Sessions, p.Unguarded = nil, 0
	}
	return p
}

// Check has the links that have been silent for a while tested, since someone is looking.
func (n *network) Check() {
	if m := n.mesh.Load(); m != nil {
		m.Check()
	}
}

// ping pings members, all at once.
func (n *network) ping(ctx context.Context, keys []membership.Key) []status.Ping {
	m := n.mesh.Load()
	if m == nil {
		return nil
	}
	pings := make([]status.Ping, len(keys))
	var all sync.WaitGroup
	for i, key := range keys {
		all.Go(func() {
			way, failures := m.Ping(ctx, key)
			pings[i] = n.ledger.Membership().PingOf(key, reached(status.Peer{Connected: way.Addr != ""}, way), failures)
		})
	}
	all.Wait()
	return pings
}

func (n *network) leave(ctx context.Context) (told bool) {
	ctx, cancel := context.WithTimeout(ctx, farewellWait)
	defer cancel()
	m := n.mesh.Load()
	return m != nil && m.Leave(ctx)
}
