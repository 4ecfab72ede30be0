// Package reporter keeps each sender's
// receipts and every member's view of this machine current, and files what the
// others send. None of it is a line, and none of it is passed on.
package reporter

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"meshd/internal/daemon/heard"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/membership"
)

const (
	// settleStep gathers a burst of session changes into one set of receipts.
	settleStep = 100 * time.Millisecond
	// presenceStep is the least time between two snapshots, and lifeStep that
	// between two which differ only in when sessions were last seen.
	presenceStep = time.Second
	lifeStep     = time.Minute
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
}

// note is what goes over the wire. Unknown fields are ignored.
type note struct {
	Presence *status.Presence `json:"presence,omitempty"`
	Receipts []status.Receipt `json:"receipts,omitempty"`
	// Ask lists the lines whose receipts the sender wants again.
	Ask []string `json:"ask,omitempty"`
}

// Reporter is safe for concurrent use. The methods that report events never block on the network.
type Reporter struct {
	ledger   *ledger.Ledger
	network  Network
	logger   *slog.Logger
	Peers    *heard.Peers
	Receipts *heard.Receipts

	kick chan struct{}

	mu      sync.Mutex
	pending events
	// news is closed, and replaced, whenever anything changes that a view shows.
	news chan struct{}

	// The rest belongs to Run.
	table    *session.Table
	sessions []*session.Record
	open     map[string]*tracked
	outboxes map[membership.Key]*outbox
	// toProbe and toAsk have this machine's lines, until the time to chase their answers.
	toProbe, toAsk deadlines
	// snapshot is what every connected peer was last told.
	snapshot status.Presence
	told     time.Time
}

// events is what has happened since Run last looked.
type events struct {
	lines []*line.Held
	// links has the peers that came (true) or went.
	links    map[membership.Key]bool
	asked    map[string]membership.Key
	sessions bool
}

// New returns a reporter for an open store.
func New(l *ledger.Ledger, network Network, logger *slog.Logger) *Reporter {
	return &Reporter{
		ledger: l, network: network, logger: logger,
		Peers: heard.OpenPeers(l.Dir()), Receipts: heard.OpenReceipts(l.Dir()),
		kick: make(chan struct{}, 1), news: make(chan struct{}),
		table: session.NewTable(l.Dir()), open: map[string]*tracked{}, outboxes: map[membership.Key]*outbox{},
	}
}

func (c *Reporter) record(change func(*events)) {
	c.mu.Lock()
	if c.pending.links == nil {
		c.pending.links, c.pending.asked = map[membership.Key]bool{}, map[string]membership.Key{}
	}
	change(&c.pending)
	c.mu.Unlock()
	select {
	case c.kick <- struct{}{}:
	default:
	}
}

// LinesChanged reports lines that were committed or judged anew.
func (c *Reporter) LinesChanged(lines []*line.Held) {
	c.record(func(e *events) { e.lines = append(e.lines, lines...) })
}

// SessionsChanged reports that a hook wrote, or may have.
func (c *Reporter) SessionsChanged() { c.record(func(e *events) { e.sessions = true }) }

// Connected reports that a member has become reachable.
func (c *Reporter) Connected(peer membership.Key) { c.link(peer, true) }

// Disconnected reports that a member no longer is.
func (c *Reporter) Disconnected(peer membership.Key) { c.link(peer, false) }

func (c *Reporter) link(peer membership.Key, up bool) {
	c.Peers.Connect(peer, up, c.ledger.Now())
	c.record(func(e *events) { e.links[peer] = up })
	c.announce()
}

// Note takes what a member sent. The stream says who that is, so a member can
// speak for no machine but its own.
func (c *Reporter) Note(peer membership.Key, body []byte) {
	var n note
	if err := json.Unmarshal(body, &n); err != nil {
		c.logger.Debug("bad note", "peer", peer.Short(), "error", err)
		return
	}
	if n.Presence != nil {
		c.Peers.Post(peer, *n.Presence, c.ledger.Now())
		c.announce()
	}
	self := c.ledger.Team().Key()
	var receipts []status.Receipt
	for _, r := range n.Receipts {
		if h := c.line(r.ID); h != nil && h.Sender == self && addressedTo(h, peer) {
			receipts = append(receipts, r)
		}
	}
	if len(receipts) > 0 {
		if err := c.Receipts.Put(peer, receipts); err != nil {
			c.logger.Warn("cannot file receipts", "error", err)
		}
		c.announce()
	}
	for _, id := range n.Ask[:min(len(n.Ask), maxAsk)] {
		if h := c.line(id); h != nil && h.Sender == peer {
			c.record(func(e *events) { e.asked[h.ID] = peer })
		}
	}
}

func (c *Reporter) line(id string) *line.Held {
	parsed, err := membership.ParseID(id)
	if h := c.ledger.Line(parsed); err == nil && h != nil && h.ID == id {
		return h
	}
	return nil
}

func addressedTo(h *line.Held, peer membership.Key) bool {
	return !h.LocalOnly && h.To.Reaches(peer.String(), h.Node)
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

// Round forgets what is no longer wanted, and looks at the sessions again.
func (c *Reporter) Round() error {
	c.Peers.Retain(c.ledger.Shared())
	c.SessionsChanged()
	return c.Receipts.Retain(func(id string) bool { return c.line(id) != nil })
}
