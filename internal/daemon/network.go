package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"meshd/internal/ledger"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/mesh"
)

// outgoing is how many of this node's lines may wait to be published. Catch-up
// delivers any more.
const outgoing = 2500

// network keeps a mesh running for as long as the store shares with a team.
type network struct {
	ledger *ledger.Ledger
	config mesh.Config
	intake *ledger.Queue
	out    chan []byte
	mesh   atomic.Pointer[mesh.Mesh]

	// mu orders the starts and stops.
	mu sync.Mutex
	// self and roster are what the mesh last heard of.
	self    membership.Key
	roster  *membership.Roster
	trouble error
}

func newNetwork(l *ledger.Ledger, opts Options) (*network, error) {
	file := l.Config()
	round, err := file.Interval()
	if err != nil {
		return nil, err
	}
	if opts.Round < 0 {
		return nil, fmt.Errorf("a round cannot last %v", opts.Round)
	}
	config := mesh.Config{
		Listen: file.Listen, Announce: file.Announce, Round: cmp.Or(opts.Round, round),
		Relay: *cmp.Or(opts.Relay, &file.Relay), LAN: *cmp.Or(opts.LAN, &file.LAN), Logger: opts.Logger,
	}
	if len(opts.Listen) > 0 {
		config.Listen = opts.Listen
	}
	if len(opts.Announce) > 0 {
		config.Announce = opts.Announce
	}
	for _, addr := range slices.Concat(config.Listen, config.Announce) {
		if err := mesh.CheckAddr(addr); err != nil {
			return nil, err
		}
	}
	n := &network{ledger: l, config: config, intake: ledger.NewQueue(l, opts.Logger), out: make(chan []byte, outgoing)}
	n.config.Log, n.config.Addresses = meshLog{l, n.intake}, addressBook(l.Dir().Path(store.Addresses))
	return n, nil
}

// follow starts, stops or informs the mesh, after the settings or the membership may have changed.
func (n *network) follow(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	roster, self := n.ledger.Shared(), n.ledger.Team().Key()
	if m := n.mesh.Load(); m != nil && roster != nil && self == n.self && roster.Collective() == n.roster.Collective() {
		if roster != n.roster {
			n.roster = roster
			m.RosterChanged()
		}
		return nil
	}
	n.stop()
	n.trouble = nil
	if roster == nil || ctx.Err() != nil {
		return nil
	}
	config := n.config
	config.Key, config.Members = n.ledger.Team().Private(), &meshMembers{n.ledger, roster, config.Logger}
	m, err := mesh.Start(ctx, config)
	if err != nil {
		n.trouble = err
		return err
	}
	n.self, n.roster = self, roster
	n.mesh.Store(m)
	config.Logger.Info("listening", "collective", n.ledger.Team().CollectiveName(), "addrs", m.Addrs())
	return nil
}

func (n *network) stop() {
	if m := n.mesh.Swap(nil); m != nil {
		_ = m.Close()
		n.config.Logger.Info("off the network")
	}
}

func (n *network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stop()
}

// queue hands a new line of this node's to publish.
func (n *network) queue(raw []byte) {
	select {
	case n.out <- raw:
	default:
	}
}

func (n *network) publish(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case line := <-n.out:
			if m := n.mesh.Load(); m != nil {
				_ = m.Publish(ctx, line) // Gossip is a hint: catch-up delivers.
			}
		}
	}
}

// Tell implements [reporter.Network].
func (n *network) Tell(ctx context.Context, peer membership.Key, body []byte) error {
	if m := n.mesh.Load(); m != nil {
		return m.Tell(ctx, peer, body)
	}
	return errors.New("the node is off the network")
}

// Probe implements [reporter.Network].
func (n *network) Probe(peer membership.Key) {
	if m := n.mesh.Load(); m != nil {
		m.Probe(peer)
	}
}

// describe adds what only the mesh knows to a view.
func (n *network) describe(v *status.Network) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.trouble != nil {
		v.Trouble = n.trouble.Error()
	}
	m := n.mesh.Load()
	if m == nil {
		return
	}
	v.Addrs = m.Addrs()
	for _, p := range m.Peers() {
		peer := v.Peers[p.Key]
		peer.Relayed = p.Relayed
		v.Peers[p.Key] = peer
	}
}
