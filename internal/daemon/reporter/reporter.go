// Package reporter keeps each sender's receipts and every member's view of this
// machine current, and files what the others send. None of it is a line. Receipts
// are signed, and go through other members where there is no direct way.
package reporter

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"meshd/internal/agents"
	"meshd/internal/agents/brake"
	"meshd/internal/agents/guard"
	"meshd/internal/approval"
	"meshd/internal/archive"
	"meshd/internal/history"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/membership"
)

const (
	// settleStep gathers a burst of session changes into one set of receipts.
	settleStep = 100 * time.Millisecond
	// presenceStep is the least time between two snapshots, and lifeStep that
	// between two which differ only in when and how often sessions were seen. That one grows with the team.
	presenceStep = time.Second
	lifeStep     = 3 * time.Second
	// answerWait is how long a steer may go unanswered before the link is probed.
	answerWait = 750 * time.Millisecond
	// askWait is how long any line may go unanswered before its receipt is asked for.
	askWait = 5 * time.Second
	// maxAsk covers every line that one member can have in the log.
	maxAsk = 2500
)

// Network is the reporter's way to the other members.
type Network interface {
	Tell(ctx context.Context, peer membership.Key, body []byte) error
	Probe(peer membership.Key)
	// Check probes the members that have been silent for a few seconds.
	Check()
}

// Reporter is safe for concurrent use. The methods that report events never block on the network.
type Reporter struct {
	ledger   *ledger.Ledger
	network  Network
	logger   *slog.Logger
	Peers    *peers.Peers
	Receipts *peers.Receipts
	// History, if set, is given the messages of package archive. It must not block.
	History func(membership.Key, archive.Message)
	// GuestHistory, if set, is given the events of each guest that is connected here, with its name.
	GuestHistory func(string, []history.Event)

	// asGuest is set if this machine is a guest.
	asGuest *guestState
	kick    chan struct{}

	mu      sync.Mutex
	pending events
	// news is closed, and replaced, whenever anything changes that a view shows.
	news chan struct{}

	// twin is when a member last said that this key runs on two machines.
	twin time.Time
	// followed has the other members' lines whose whole report was asked for here.
	followed map[string]bool
	// ownRequests are this machine's open requests, and heardRequests the others'.
	ownRequests   []approval.Open
	heardRequests map[membership.Key]heardRequests
	// lastRead is this machine's sessions, for other goroutines than Run's.
	lastRead []*session.Record
	// run names this run of the daemon, and serial counts the presences that it has sent.
	run    string
	serial atomic.Int64

	// The rest belongs to Run.
	gaps agents.Gaps
	// hooks is what the inspector said at the last round.
	inspector *guard.Inspector
	hooks     []agents.Hook
	brake     *brake.Brake
	// work is what the sessions were doing when they were last looked at.
	work   agents.Work
	looked time.Time
	// watchers has, for each line, the peers besides its sender that want its receipts.
	watchers map[string][]membership.Key
	table    *session.Table
	sessions []*session.Record
	// parked is how many of them have a call that waits.
	parked int
	open   map[string]*tracked
	review review
	// outboxes are for the members that are connected, and visitors for the guests.
	outboxes, visitors map[membership.Key]*outbox
	// toProbe and toAsk have this machine's lines, until the time to chase their answers.
	toProbe, toAsk deadlines
	// lastNews is when a line or a session last changed.
	lastNews time.Time
	// pursued is when the members that lack a steer were last probed, or zero if there are none.
	pursued time.Time
	recheck recheck
	// snapshot is what every connected peer was last told.
	snapshot status.Presence
	told     time.Time
	// presentedAhead is set while the sender of a steer has been told more than that.
	presentedAhead bool
}

// events is what has happened since Run last looked.
type events struct {
	lines []*line.Held
	// table is the process table after the last of them was applied, if nothing else has happened since.
	table sys.Table
	// links has the peers that came (true) or went.
	links map[membership.Key]bool
	// notes has what the peers have sent, as far as it is for Run to act on.
	notes           []received
	visits          []visit
	follow          []string
	sessions, round bool
}

// New returns a reporter for an open store.
func New(l *ledger.Ledger, network Network, logger *slog.Logger) *Reporter {
	return &Reporter{
		ledger: l, network: network, logger: logger,
		Peers: peers.OpenPeers(l.Dir()), Receipts: peers.OpenReceipts(l.Dir()),
		kick: make(chan struct{}, 1), news: make(chan struct{}),
		heardRequests: map[membership.Key]heardRequests{}, followed: map[string]bool{}, watchers: map[string][]membership.Key{}, run: rand.Text()[:8],
		brake: brake.New(l.Dir(), l.Home(), l.Sessions()), inspector: guard.NewInspector(l.Dir(), l.Home()),
		table: l.Sessions(), open: map[string]*tracked{}, outboxes: map[membership.Key]*outbox{}, visitors: map[membership.Key]*outbox{},
	}
}

func (c *Reporter) record(change func(*events)) {
	c.mu.Lock()
	if c.pending.links == nil {
		c.pending.links = map[membership.Key]bool{}
	}
	c.pending.table = nil
	change(&c.pending)
	c.mu.Unlock()
	select {
	case c.kick <- struct{}{}:
	default:
	}
}

// LinesChanged reports lines that were committed or judged anew. A process table that was
// read once they were applied may come with them, which spares their receipts another.
func (c *Reporter) LinesChanged(lines []*line.Held, table sys.Table) {
	c.record(func(e *events) { e.lines, e.table = append(e.lines, lines...), table })
}

// SessionsChanged reports that a hook wrote, or may have.
func (c *Reporter) SessionsChanged() { c.record(func(e *events) { e.sessions = true }) }

// Connected reports that a member has become reachable.
func (c *Reporter) Connected(peer membership.Key) { c.link(peer, true) }

// Disconnected reports that a member no longer is.
func (c *Reporter) Disconnected(peer membership.Key) { c.link(peer, false) }

func (c *Reporter) link(peer membership.Key, up bool) {
	c.Peers.Connect(peer, up, c.ledger.Now())
	if !up {
		c.Receipts.Outdate(peer)
		c.Peers.Unvouched(peer, c.ledger.Now())
	}
	c.record(func(e *events) { e.links[peer] = up })
	c.announce()
}

func (c *Reporter) line(id string) *line.Held {
	parsed, err := membership.ParseID(id)
	if h := c.ledger.Line(parsed); err == nil && h != nil && h.ID == id {
		return h
	}
	return nil
}

func (c *Reporter) addressedTo(h *line.Held, peer membership.Key) bool {
	return !h.LocalOnly && c.Peers.Get(peer).Addressed(h, peer)
}

// News returns a channel that is closed when a line, a session, a peer or a receipt next changes.
func (c *Reporter) News() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.news
}

func (c *Reporter) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.news)
	c.news = make(chan struct{})
}

// Sessions returns this machine's, as they were last read. The caller must not change them.
func (c *Reporter) Sessions() []*session.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastRead
}

// Twin reports whether a member has lately seen this machine's key run on two machines.
func (c *Reporter) Twin() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ledger.Now().Sub(c.twin) < peers.TwinMemory
}

// Follow has every machine's receipt for a line fetched and kept current, as those
// for this machine's own are. With again it asks for those too.
func (c *Reporter) Follow(id string, again bool) {
	h := c.line(id)
	if h == nil {
		return
	}
	if h.Sender == c.ledger.Team().Key() {
		if again {
			c.record(func(e *events) { e.follow = append(e.follow, id) })
		}
		return
	}
	c.record(func(e *events) {
		// What was filed on the way to someone else may be out of date.
		for key, peer := range c.Peers.All(c.ledger.Now(), true) {
			if !c.followed[id] && (peer.Connected || peer.Indirect) {
				c.Receipts.Forget(id, key)
			}
		}
		c.followed[id], e.follow = true, append(e.follow, id)
	})
}

// wants reports whether this machine wants the others' receipts for a line.
func (c *Reporter) wants(h *line.Held) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !h.LocalOnly && h.Sender == c.ledger.Team().Key() || c.followed[h.ID]
}

// Round forgets what is no longer wanted, and looks at the sessions again.
func (c *Reporter) Round() error {
	roster := c.ledger.Shared()
	c.mu.Lock()
	pauses := c.recheck.pauses
	c.mu.Unlock()
	c.Peers.ForgetGuests(roster, pauses, c.ledger.Now())
	c.Peers.Retain(roster)
	c.record(func(e *events) { e.round = true })
	departed := c.Peers.Departed(c.ledger.Now())
	return c.Receipts.Retain(func(id string) bool { return c.line(id) != nil }, func(node membership.Key) bool {
		return roster == nil || roster.Name(node) != "" || c.Peers.Get(node).Guest != nil || departed[node] != ""
	})
}
