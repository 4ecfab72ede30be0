package mesh

import (
	"context"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// A gossipHost is the network as gossipsub sees it: members only, over the one
// link in use for each. Gossipsub's own filters do not stop a flood publish.
type gossipHost struct {
	*quietHost
	m *Mesh
}

// gossipLink returns the link to id that gossip may use now, if there is one.
func (m *Mesh) gossipLink(id peer.ID) *link {
	key, _ := keyOf(id)
	l := m.link(key)
	if l == nil || l.ctx.Err() != nil {
		return nil
	}
	select {
	case <-l.gossiping:
		return l
	default:
		return nil
	}
}

func (h gossipHost) Network() network.Network { return gossipNetwork{h.swarm, h.m} }

func (h gossipHost) NewStream(_ context.Context, id peer.ID, _ ...protocol.ID) (network.Stream, error) {
	l := h.m.gossipLink(id)
	if l == nil {
		return nil, network.ErrNoConn
	}
	s, err := openStream(l.ctx, l.conn, protoGossip)
	if err != nil {
		l.cancel()
		return nil, err
	}
	return gossipStream{s, l}, nil
}

func (h gossipHost) SetStreamHandler(proto protocol.ID, serve network.StreamHandler) {
	h.m.handle(proto, func(l *link, w wire) error {
		if !await(l.ctx, l.gossiping) {
			return l.ctx.Err()
		}
		serve(gossipStream{w.stream, l})
		return nil
	})
}

type gossipNetwork struct {
	network.Network
	m *Mesh
}

func (n gossipNetwork) Connectedness(id peer.ID) network.Connectedness {
	if n.m.gossipLink(id) == nil {
		return network.NotConnected
	}
	return network.Connected
}

// A gossipStream checks membership at every use, and paces what it reads.
type gossipStream struct {
	network.Stream
	l *link
}

func (s gossipStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if err != nil {
		s.l.cancel()
		return n, err
	}
	s.l.hear()
	return n, pay(s.l.ctx, s.l.contact.gossipBudget, n+readCost)
}

// Write discards what is meant for a former member. An error would end the
// stream, and with it the link, before the goodbye.
func (s gossipStream) Write(p []byte) (int, error) {
	if !s.l.m.isMember(s.l.key) {
		return len(p), nil
	}
	return s.Stream.Write(p)
}

// Reset is how gossipsub gives up on a stream. It does not reliably open another.
func (s gossipStream) Reset() error {
	s.l.cancel()
	return s.Stream.Reset()
}
