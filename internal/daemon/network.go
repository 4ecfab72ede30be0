package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"meshd/internal/config"
	"meshd/internal/ledger"
	"meshd/internal/store"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/mesh"
)

// outgoing is how many of this node's lines may wait to be published. Catch-up
// delivers any more.
const outgoing = 2500

// network keeps a mesh running for as long as the store shares with a team.
type network struct {
	ledger           *ledger.Ledger
	opts             Options
	config           mesh.Config
	intake           *ledger.Queue
	out              chan []byte
	mesh             atomic.Pointer[mesh.Mesh]
	relays, caughtUp atomic.Bool
	hadPasses        atomic.Bool
	started          atomic.Pointer[time.Time]
	// pass is set on a guest, which has a visit and no mesh.
	pass  *membership.Pass
	visit atomic.Pointer[mesh.Guest]
	// revoked is called when a guest hears that its pass has ended.
	revoked func()

	// mu orders the starts and stops.
	mu sync.Mutex
	// self and roster are what the mesh last heard of.
	self   membership.Key
	roster *membership.Roster
	// nobody is the roster of a node that waits to be added to a team.
	nobody  *membership.Roster
	trouble error

	// entered is raised when an admin has taken up this node's offer.
	entered chan struct{}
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
	n := &network{
		ledger: l, opts: opts, config: mesh.Config{Round: cmp.Or(opts.Round, round), Logger: opts.Logger},
		intake: ledger.NewQueue(l, opts.Logger), out: make(chan []byte, outgoing), entered: make(chan struct{}, 1),
	}
	if _, err := mesh.Dialable(n.settings().Listen, n.settings().Announce); err != nil {
		return nil, err
	}
	n.nobody = membership.NewRoster(membership.Key{}, nil)
	n.config.Log, n.config.Addresses = meshLog{l, n.intake}, addressBook(l.Dir().Path(store.Addresses))
	return n, nil
}

// follow starts, stops or informs the mesh, after the settings or the membership may have changed.
func (n *network) follow(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pass != nil {
		return n.followPass(ctx)
	}
	roster, self := n.ledger.Shared(), n.ledger.Team().Key()
	_, unoffered := n.ledger.Team().Offered()
	waiting := unoffered == nil && n.ledger.Config().Share != config.Local
	if waiting {
		roster = n.nobody
	}
	if m := n.mesh.Load(); m != nil && roster != nil && self == n.self && roster.Collective() == n.roster.Collective() {
		if roster != n.roster {
			n.roster = roster
			n.introduce(m)
			m.RosterChanged()
		}
		return nil
	}
	n.stop()
	n.trouble = nil
	if roster == nil || ctx.Err() != nil {
		return nil
	}
	cfg := n.settings()
	cfg.Key, cfg.Members = n.ledger.Team().Private(), &meshMembers{n.ledger, roster, cfg.Logger}
	if waiting {
		cfg.Addresses, cfg.Candidate = nil, candidate{n.ledger, func() { raise(n.entered) }}
	}
	m, err := n.start(ctx, cfg)
	if err != nil {
		n.trouble = err
		return err
	}
	n.self, n.roster = self, roster
	n.hadPasses.Store(len(roster.Passes()) > 0)
	n.started.Store(new(time.Now()))
	n.caughtUp.Store(false)
	n.mesh.Store(m)
	n.introduce(m)
	n.relays.Store(cfg.Relay)
	cfg.Logger.Info("listening", "collective", n.ledger.Team().CollectiveName(), "addrs", m.Addrs())
	if surplus := m.Unannounced(); len(surplus) > 0 {
		cfg.Logger.Warn(words.Unannounced(surplus) + "; " + words.ChooseAddrs)
	}
	if waiting {
		cfg.Logger.Info("waiting for an admin to run meshd members add with this machine's offer")
	}
	if cfg.Relay && len(cfg.Announce) == 0 && !slices.ContainsFunc(m.Addrs(), mesh.Public) {
		cfg.Logger.Warn(words.RelayUnseen + ": " + words.AnnounceIt)
	}
	return nil
}

// settings returns what the options and the file say of the network now.
func (n *network) settings() mesh.Config {
	cfg, file := n.config, n.ledger.Config()
	cfg.Relay, cfg.LAN = *cmp.Or(n.opts.Relay, &file.Relay), *cmp.Or(n.opts.LAN, &file.LAN)
	cfg.Listen, cfg.Announce = n.opts.Listen, n.opts.Announce
	if len(cfg.Listen) == 0 {
		cfg.Listen = file.Listen
	}
	if len(cfg.Announce) == 0 {
		cfg.Announce = file.Announce
	}
	return cfg
}

// introduce hands the mesh the addresses of the members that a command has added.
func (n *network) introduce(m *mesh.Mesh) {
	addresses, _ := store.Read(n.ledger.Dir().Path(store.Introduced)) // Without them, it is for those members to dial.
	m.Introduce(addresses)
}

func (n *network) stop() {
	if visit := n.visit.Load(); visit != nil {
		_ = visit.Close()
	}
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
	if visit := n.visit.Load(); visit != nil {
		return visit.Tell(ctx, peer, body)
	}
	return errors.New("this machine is off the network")
}

// Probe implements [reporter.Network].
func (n *network) Probe(peer membership.Key) {
	if m := n.mesh.Load(); m != nil {
		m.Probe(peer)
	}
}
