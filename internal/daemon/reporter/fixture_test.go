package reporter

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/config"
	"meshd/internal/hook"
	"meshd/internal/ledger"
	"meshd/internal/receipt"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

// maxNote is the size past which the mesh refuses a note.
const maxNote = 1 << 20

// machine is a real store and reporter on a network that is a function call.
type machine struct {
	*Reporter
	t   testing.TB
	key membership.Key

	mu     sync.Mutex
	links  map[membership.Key]*machine
	sent   []note
	times  []time.Time
	probes map[membership.Key]int
	// mute loses the notes that it sends, and jammed fails them.
	mute, jammed bool
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTeam returns members that are not connected, and whose reporters do not run yet. The first is the founder.
func newTeam(t testing.TB, names ...string) (machines []*machine) {
	ctx := t.Context()
	for _, name := range names {
		m := &machine{t: t, links: map[membership.Key]*machine{}, probes: map[membership.Key]int{}}
		dir := store.Dir(filepath.Join(t.TempDir(), name))
		_, err := ledger.Create(ctx, dir, name)
		must(t, err)
		l, err := ledger.Open(ctx, dir, ledger.Options{Now: time.Now, Changed: func(lines []*ledger.Held) {
			if m.Reporter != nil {
				m.LinesChanged(lines)
			}
		}})
		must(t, err)
		m.Reporter, m.key = New(l, m, slog.New(slog.DiscardHandler)), l.Team().Key()
		machines = append(machines, m)
	}
	var ticket membership.Ticket
	var edits []membership.Edit
	must(t, machines[0].ledger.Edit(ctx, func(founder *team.Team) (err error) {
		_, err = founder.Found("acme", "", time.Now())
		must(t, err)
		_, ticket, err = founder.Invite(membership.Steer, time.Hour, len(names), nil, time.Now())
		for i := 1; i < len(names) && err == nil; i++ {
			edits, err = founder.Redeem(machines[i].key, ticket.Secret, names[i], time.Now())
		}
		return err
	}))
	for _, m := range machines {
		must(t, m.ledger.Edit(ctx, func(joiner *team.Team) error {
			return errors.Join(joiner.Enter(ticket, edits, time.Now()), config.SetShare(m.ledger.Dir(), config.Team))
		}))
	}
	return machines
}

// running is newTeam inside a bubble, with every reporter running and connected to the founder.
func running(t *testing.T, names ...string) []*machine {
	machines := newTeam(t, names...)
	for _, m := range machines {
		go m.Run(t.Context())
	}
	for _, m := range machines[1:] {
		connect(machines[0], m)
	}
	pass(2 * time.Second)
	return machines
}

// pass moves the bubble's clock.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (m *machine) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func connect(a, b *machine) {
	a.set(func() { a.links[b.key] = b })
	b.set(func() { b.links[a.key] = a })
	a.Connected(b.key)
	b.Connected(a.key)
	synctest.Wait()
}

func disconnect(a, b *machine) {
	a.set(func() { delete(a.links, b.key) })
	b.set(func() { delete(b.links, a.key) })
	a.Disconnected(b.key)
	b.Disconnected(a.key)
	synctest.Wait()
}

func (m *machine) Tell(_ context.Context, peer membership.Key, body []byte) error {
	var n note
	if err := json.Unmarshal(body, &n); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	to := m.links[peer]
	if to == nil || m.jammed || len(body) > maxNote {
		return errors.New("not sent")
	}
	m.sent, m.times = append(m.sent, n), append(m.times, time.Now())
	if !m.mute {
		to.Note(m.key, body)
	}
	return nil
}

func (m *machine) Probe(peer membership.Key) { m.set(func() { m.probes[peer]++ }) }

func (m *machine) probed(peer *machine) (n int) {
	m.set(func() { n = m.probes[peer.key] })
	return n
}

// drain returns the notes sent since the last call, and when each was.
func (m *machine) drain() (notes []note, times []time.Time) {
	m.set(func() { notes, times, m.sent, m.times = m.sent, m.times, nil, nil })
	return notes, times
}

// send signs a line, and hands it to the receivers as the mesh would.
func (m *machine) send(o steer.Order, receivers ...*machine) *ledger.Held {
	m.t.Helper()
	sent, err := m.ledger.Send(m.t.Context(), o)
	must(m.t, err)
	for _, r := range receivers {
		r.receive(sent[0])
	}
	return sent[0]
}

func (m *machine) receive(h *ledger.Held) {
	offered, _ := m.ledger.Check(h.Raw)
	must(m.t, m.ledger.Commit(m.t.Context(), offered))
}

// hookUnwatched runs the generic hook, before the daemon's watch has reported it.
func (m *machine) hookUnwatched(event, session string) {
	input, err := json.Marshal(map[string]string{"event": event, "session": session, "cwd": "/src/shop"})
	must(m.t, err)
	var out strings.Builder
	hook.Run(m.t.Context(), hook.Process{
		Args: []string{"--store", string(m.ledger.Dir()), "generic"}, Getenv: func(string) string { return "" },
		Now: time.Now, Stdin: strings.NewReader(string(input)), Stdout: &out, Stderr: &out,
	})
}

func (m *machine) hook(event, session string) {
	m.hookUnwatched(event, session)
	m.SessionsChanged()
	synctest.Wait()
}

func (m *machine) configure(text string) {
	must(m.t, os.WriteFile(m.ledger.Dir().Path(store.Config), []byte(text), 0o600))
	must(m.t, errors.Join(m.ledger.Round(m.t.Context()), m.Round()))
}

// wantReceipt checks what the sender holds from a peer: its state, and then each session's id and state.
func (m *machine) wantReceipt(h *ledger.Held, from *machine, want ...string) {
	m.t.Helper()
	synctest.Wait()
	r, ok := m.Box.Get(h.ID, from.key)
	if !ok {
		r.State = receipt.Pending
	}
	got := []string{string(r.State)}
	for _, s := range r.Sessions {
		got = append(got, s.ID+" "+s.State)
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the receipt says %q, want %q", got, want)
	}
}

func (m *machine) wantSessions(of *machine, want ...string) {
	m.t.Helper()
	var got []string
	for _, s := range m.Board.Peers(time.Now(), false)[of.key].Sessions {
		got = append(got, s.ID+" "+s.State)
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the presence says %q, want %q", got, want)
	}
}
