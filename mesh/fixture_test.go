package mesh

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"meshd/internal/catchup"
	"meshd/membership"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	anyTCP  = "/ip4/127.0.0.1/tcp/0"
	anyQUIC = "/ip4/127.0.0.1/udp/0/quic-v1"
	// nowhere is announced by a node that cannot be dialled: nothing listens on port 0.
	nowhere = anyTCP
	// never is a round so long that only gossip and catch-up on connect can pass a test.
	never = time.Hour
	// slowestNotice is the longest that an idle node takes to drop a dead link: see Mesh.tend.
	slowestNotice = longSilence + 3*tick + maxPatience
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(slowestNotice + handshakeTimeout); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// A team is a collective whose first node is its admin.
type team struct {
	t     testing.TB
	root  ed25519.PrivateKey
	nodes []*node
	tcp   tcpNetwork
}

// newTeam returns nodes that know each other's keys but are not running.
func newTeam(t testing.TB, size int) (*team, []*node) {
	tm := &team{t: t, root: newKey(), tcp: loopback{}}
	roster := membership.NewRoster(membership.KeyOf(tm.root), nil)
	for i := range size {
		n, signer, role := tm.outsider(fmt.Sprint("n", i)), tm.root, membership.Admin
		if i > 0 {
			signer, role = tm.nodes[0].private, membership.Steer
		}
		roster = roster.With(must(roster.Admit(signer, n.key, n.name, role)))
		tm.nodes = append(tm.nodes, n)
	}
	for _, n := range tm.nodes {
		n.roster.Store(roster)
	}
	return tm, tm.nodes
}

// running returns a team in full mesh, whose nodes started with only the first one's address.
func running(t testing.TB, size int) (*team, []*node) {
	tm, nodes := newTeam(t, size)
	startAll(nodes)
	return tm, nodes
}

func startAll(nodes []*node) {
	nodes[0].start()
	for _, n := range nodes[1:] {
		n.knows(nodes[0]).start()
	}
	connected(nodes...)
}

func connected(nodes ...*node) {
	nodes[0].t.Helper()
	for _, a := range nodes {
		for _, b := range nodes {
			if a != b {
				eventually(a.t, a.name+" is connected to "+b.name, func() bool { return a.sees(b) })
			}
		}
	}
}

func (tm *team) outsider(name string) *node {
	n := &node{t: tm.t, team: tm, name: name, private: newKey(), lines: map[[32]byte]string{}, buckets: map[membership.Key][]Entry{}}
	n.key = membership.KeyOf(n.private)
	n.cfg = Config{Key: n.private, Listen: []string{anyTCP}, Round: never, Members: n, Log: n, Events: n, Addresses: n}
	n.roster.Store(membership.NewRoster(membership.KeyOf(tm.root), nil))
	return n
}

// A node is a Mesh with all that it consumes, in memory.
type node struct {
	*Mesh
	t       testing.TB
	team    *team
	name    string
	private ed25519.PrivateKey
	key     membership.Key
	cfg     Config
	roster  atomic.Pointer[membership.Roster]
	offers  atomic.Int64
	// onOffer, if set before start, sees each line first.
	onOffer func(ctx context.Context, from membership.Key)

	state   sync.Mutex
	lines   map[[32]byte]string
	buckets map[membership.Key][]Entry
	events  []string
	saved   []byte
}

func (n *node) start() *node {
	n.t.Helper()
	if testing.Verbose() {
		n.cfg.Logger = slog.New(slog.NewTextHandler(n.t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("node", n.name+"/"+n.key.Short())
	}
	m, err := Start(context.Background(), n.cfg)
	check(n.t, err)
	n.Mesh = m
	n.t.Cleanup(func() { check(n.t, m.Close()) })
	return n
}

func (n *node) knows(others ...*node) *node {
	for _, o := range others {
		n.saved = frame{kindRecord, o.book.get(o.key).raw}.appendTo(n.saved)
	}
	return n
}

// knowsAt gives n an address for o that o itself does not announce.
func (n *node) knowsAt(o *node, addr string) *node {
	r := must(signRecord(o.host.key, must(parseAddrs([]string{addr})), 0))
	n.saved = frame{kindRecord, r.raw}.appendTo(n.saved)
	return n
}

func (n *node) sees(o *node) bool {
	return slices.ContainsFunc(n.Peers(), func(p Peer) bool { return p.Key == o.key })
}

// change signs an edit as signer, and applies it here.
func (n *node) change(signer ed25519.PrivateKey, who *node, role membership.Role, undo func(membership.Edit) bool) {
	e, _, err := n.Roster().Change(signer, who.key, role, undo)
	check(n.t, err)
	check(n.t, n.AddEdits(n.t.Context(), []membership.Edit{e}))
	n.RosterChanged()
}

func (n *node) Roster() *membership.Roster { return n.roster.Load() }

func (n *node) AddEdits(_ context.Context, edits []membership.Edit) error {
	n.state.Lock()
	defer n.state.Unlock()
	n.roster.Store(n.Roster().With(edits...))
	return nil
}

const goodSecret = "open sesame"

func (n *node) Redeem(ctx context.Context, joiner membership.Key, secret []byte, name string) ([]membership.Edit, error) {
	if string(secret) != goodSecret {
		return nil, errors.New("no such\x1b invite")
	}
	e, err := n.Roster().Admit(n.private, joiner, name, membership.Steer)
	if err != nil {
		return nil, err
	}
	err = n.AddEdits(ctx, []membership.Edit{e})
	return n.Roster().Edits(), err
}

func (n *node) ticket(secret string) membership.Ticket {
	return membership.Ticket{Collective: n.Roster().Collective(), Inviter: n.key, Addrs: n.Addrs(), Secret: []byte(secret)}
}

func (n *node) join(ticket membership.Ticket) error {
	edits, book, err := Join(n.t.Context(), n.private, ticket, n.name)
	n.saved = book
	return errors.Join(err, n.AddEdits(n.t.Context(), edits))
}

// A test's line is its author's key and then its text.
func (n *node) line(text string) []byte { return append(n.key[:], text...) }

// write logs a line without publishing it.
func (n *node) write(text string) []byte {
	n.store(n.line(text))
	return n.line(text)
}

func (n *node) say(text string) { check(n.t, n.Publish(n.t.Context(), n.write(text))) }

func (n *node) store(line []byte) bool {
	n.state.Lock()
	defer n.state.Unlock()
	e, author := Entry{ID: sha256.Sum256(line), MS: 1}, membership.Key(line[:32])
	i, known := slices.BinarySearchFunc(n.buckets[author], e, catchup.Compare)
	if !known {
		n.lines[e.ID] = string(line)
		n.buckets[author] = slices.Insert(n.buckets[author], i, e)
	}
	return !known
}

func (n *node) has(author *node, text string) bool {
	_, ok := n.Line(sha256.Sum256(author.line(text)))
	return ok
}

func (n *node) gets(author *node, text string) {
	n.t.Helper()
	eventually(n.t, n.name+" has "+author.name+"'s "+text, func() bool { return n.has(author, text) })
}

func (n *node) count() int {
	n.state.Lock()
	defer n.state.Unlock()
	return len(n.lines)
}

func (n *node) Shelves() (buckets []Shelf, horizon int64) {
	n.state.Lock()
	defer n.state.Unlock()
	for author, entries := range n.buckets {
		buckets = append(buckets, Shelf{Node: author, Quota: 10000, Entries: slices.Clone(entries)})
	}
	return buckets, 0
}

func (n *node) Line(id [32]byte) ([]byte, bool) {
	n.state.Lock()
	defer n.state.Unlock()
	line, ok := n.lines[id]
	return []byte(line), ok
}

func (n *node) Offer(ctx context.Context, from membership.Key, line []byte) bool {
	if n.onOffer != nil {
		n.onOffer(ctx, from)
	}
	n.offers.Add(1)
	return len(line) >= 32 && isMember(n.Roster(), membership.Key(line[:32])) && n.store(line)
}

func (n *node) event(peer membership.Key, what string) {
	n.state.Lock()
	defer n.state.Unlock()
	n.events = append(n.events, peer.Short()+what)
}

func (n *node) Connected(peer membership.Key)         { n.event(peer, "up") }
func (n *node) Disconnected(peer membership.Key)      { n.event(peer, "down") }
func (n *node) Note(peer membership.Key, body []byte) { n.event(peer, string(body)) }

// story returns the events about o: "up", "down" and notes.
func (n *node) story(o *node) (story []string) {
	n.state.Lock()
	defer n.state.Unlock()
	for _, e := range n.events {
		if what, ok := strings.CutPrefix(e, o.key.Short()); ok {
			story = append(story, what)
		}
	}
	return story
}

func (n *node) Load() ([]byte, error) { return n.saved, nil }

func (n *node) Save(book []byte) error {
	n.saved = book
	return nil
}
