package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"meshd/internal/beat"
)

// topicName is the only topic. A message is a run of frames.
const topicName = "meshd"

// gossip is gossipsub, run over links only.
type gossip struct {
	m        *Mesh
	router   *pubsub.PubSub
	topic    *pubsub.Topic
	newPeers event.Emitter
}

// Publish sends a line, of at most 32 KiB, to the connected members. It does
// not wait for them, and it is no error if there are none.
func (m *Mesh) Publish(ctx context.Context, line []byte) error {
	if len(line) > maxLine {
		return fmt.Errorf("a line of %d bytes, want at most %d", len(line), maxLine)
	}
	m.published.Store(time.Now().UnixNano())
	return m.gossip.publish(ctx, frame{kindLine, line})
}

func (g *gossip) publish(ctx context.Context, frames ...frame) error {
	const envelope = 1 << 10
	data := pack(frames...)
	if len(data) > maxGossip-envelope {
		return fmt.Errorf("%d bytes are too many to gossip", len(data))
	}
	if err := g.topic.Publish(ctx, data); err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	return nil
}

func (m *Mesh) startGossip() (err error) {
	g := &gossip{m: m}
	m.gossip = g
	if g.newPeers, err = m.host.EventBus().Emitter(new(event.EvtPeerProtocolsUpdated)); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	g.router, err = pubsub.NewGossipSub(m.ctx, gossipHost{m.host, m},
		pubsub.WithGossipSubProtocols([]protocol.ID{protoGossip}, func(f pubsub.GossipSubFeature, _ protocol.ID) bool {
			return f == pubsub.GossipSubFeatureMesh
		}),
		pubsub.WithGossipSubParams(gossipParams()),
		pubsub.WithMessageSignaturePolicy(pubsub.StrictSign),
		pubsub.WithFloodPublish(true),
		pubsub.WithMaxMessageSize(maxGossip),
		pubsub.WithPeerOutboundQueueSize(gossipOutQueue),
		pubsub.WithValidateQueueSize(gossipInQueue),
		pubsub.WithValidateThrottle(gossipInQueue),
		pubsub.WithSeenMessagesTTL(20*time.Second),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(topicName)),
		pubsub.WithAppSpecificRpcInspector(inspectRPC))
	if err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	if err := g.router.RegisterTopicValidator(topicName, g.validate, pubsub.WithValidatorConcurrency(gossipInQueue)); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	if g.topic, err = g.router.Join(topicName); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	// The validator delivers. A subscription would be one more queue to overflow.
	if _, err := g.topic.Relay(); err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	return nil
}

// gossipParams keeps forwarding sparse. The author already sends to everyone
// it can reach, and catch-up does the repairs, so a copy matters only to the
// member that has few links.
func gossipParams() pubsub.GossipSubParams {
	p := pubsub.DefaultGossipSubParams()
	p.D, p.Dlo, p.Dhi, p.Dout, p.Dscore = 2, 1, 12, 0, 1
	p.Dlazy, p.GossipFactor = 0, 0
	p.HistoryLength, p.HistoryGossip = 2, 1
	p.HeartbeatInitialDelay, p.HeartbeatInterval = beat.Until(time.Now(), tick), 2*tick
	p.PruneBackoff = 10 * time.Second
	return p
}

// inspectRPC keeps a member from packing many signatures into a few reads.
func inspectRPC(_ peer.ID, rpc *pubsub.RPC) error {
	if len(rpc.GetPublish()) > 1 {
		return errors.New("more than one message in an RPC")
	}
	return nil
}

// attach starts gossip over l, and returns once a publish would reach the peer.
//
// Gossipsub keeps its state by peer, not by connection. If it learned of a new
// connection before the end of the old, that end would erase what the peer had
// just said, and gossip would run one way for good.
func (g *gossip) attach(l *link) bool {
	id := l.conn.RemotePeer()
	if !poll(l.ctx, func() bool { return !slices.Contains(g.router.ListPeers(""), id) }) {
		return false
	}
	close(l.gossiping)
	if err := g.newPeers.Emit(event.EvtPeerProtocolsUpdated{Peer: id, Added: []protocol.ID{protoGossip}}); err != nil {
		return false
	}
	return poll(l.ctx, func() bool { return slices.Contains(g.topic.ListPeers(), id) })
}

// poll is for state that gossipsub shows but does not announce.
func poll(ctx context.Context, done func() bool) bool {
	for wait := time.Millisecond; !done(); wait = min(2*wait, 200*time.Millisecond) {
		if !sleep(ctx, wait) {
			return false
		}
	}
	return ctx.Err() == nil
}

// dropDeaf ends the links that gossipsub has lost, which it would never mend.
func (g *gossip) dropDeaf() {
	links := g.m.usableLinks()
	listed := g.topic.ListPeers()
	for _, l := range links {
		if !slices.Contains(listed, l.conn.RemotePeer()) {
			l.cancel()
		}
	}
}

// validate takes a message in, and says whether to forward it.
func (g *gossip) validate(_ context.Context, from peer.ID, msg *pubsub.Message) pubsub.ValidationResult {
	m := g.m
	if from == m.host.ID() {
		return pubsub.ValidationAccept
	}
	if !m.tasks.enter() {
		return pubsub.ValidationIgnore
	}
	defer m.tasks.leave()
	forwarder, _ := keyOf(from)
	l := m.link(forwarder)
	if l == nil || !m.isMember(forwarder) {
		return pubsub.ValidationIgnore
	}
	if author, _ := keyOf(msg.GetFrom()); !m.isMember(author) {
		// One of the two is behind on the roster. Catch-up settles that first,
		// and then brings the line if it should.
		l.behind.raise()
		return pubsub.ValidationIgnore
	}
	if l.takeGossip(msg.Data) && l.contact.forwardBudget.AllowN(time.Now(), len(msg.Data)+waitingCost) {
		return pubsub.ValidationAccept
	}
	return pubsub.ValidationIgnore
}

// takeGossip queues each member's messages apart, so that one member's flood
// holds up nobody else's line.
func (l *link) takeGossip(data []byte) (forward bool) {
	m, c := l.m, l.contact
	cost := int64(len(data) + waitingCost)
	defer c.waiting.Add(-cost)
	if c.waiting.Add(cost) > maxGossipWaiting {
		l.behind.raise()
		return false
	}
	select {
	case c.offering <- struct{}{}:
		defer func() { <-c.offering }()
	case <-m.ctx.Done():
		return false
	}
	frames, err := unpack(data)
	if err != nil || len(frames) == 0 || !m.isMember(l.key) {
		return false
	}
	switch first := frames[0]; first.kind {
	case kindLine:
		return len(first.body) <= maxLine && m.cfg.Log.Offer(m.ctx, l.key, first.body)
	case kindRecord:
		news, _ := m.takeRecords([][]byte{first.body})
		return news
	case kindEdit:
		var p parcel
		for _, f := range frames {
			p.add(f)
		}
		all, err := m.takeEdits(m.ctx, p.edits, true)
		if !all && err == nil {
			l.behind.raise()
		}
		return all
	}
	return false
}
