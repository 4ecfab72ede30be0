package reporter

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// maxNote is the size past which the mesh refuses a note.
const maxNote = 1 << 20

// member is a machine and its reporter, on a network that is a function call.
type member struct {
	*Reporter
	host *fixture.Machine
	// slow is how far its clock is behind.
	slow atomic.Int64
	t    testing.TB
	key  membership.Key

	mu     sync.Mutex
	links  map[membership.Key]*member
	sent   []note
	times  []time.Time
	probes map[membership.Key]int
	// mute loses the notes that it sends, and jammed fails them.
	mute, jammed bool
	// lossy is the one member to which they are lost.
	lossy *member
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTeam returns members that are not connected, and whose reporters do not run yet. The first is the founder.
func newTeam(t testing.TB, names ...string) (machines []*member) {
	for i, name := range names {
		m := &member{t: t, links: map[membership.Key]*member{}, probes: map[membership.Key]int{}}
		m.host = fixture.New(t, name, func() time.Time { return time.Now().Add(-time.Duration(m.slow.Load())) })
		machines = append(machines, m)
		if i == 0 {
			m.host.Found()
		} else {
			machines[0].host.Admit(m.host, membership.Steer, 1)
		}
	}
	for _, m := range machines {
		m.host.Options.Changed = func(lines []*line.Held) {
			if m.Reporter != nil {
				m.LinesChanged(lines, nil)
			}
		}
		m.host.Restart()
		m.host.Learn(machines[0].host.Shared().Edits()...)
		m.Reporter, m.key = New(m.host.Ledger, m, slog.New(slog.DiscardHandler)), m.host.Team().Key()
	}
	return machines
}

// running is newTeam inside a bubble, with every reporter running and connected to the founder.
func running(t *testing.T, names ...string) []*member {
	machines := newTeam(t, names...)
	for _, m := range machines {
		go m.Run(t.Context())
		synctest.Wait() // Go's race detector can crash if two goroutines of a bubble find their timers due at once.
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

func (m *member) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// connect tells both of the link before either can send on it, as the mesh delivers no note before that.
func connect(a, b *member) {
	a.set(func() {
		b.set(func() {
			a.links[b.key], b.links[a.key] = b, a
			a.Connected(b.key)
			b.Connected(a.key)
		})
	})
	synctest.Wait()
}

func disconnect(a, b *member) {
	a.set(func() { delete(a.links, b.key) })
	b.set(func() { delete(b.links, a.key) })
	a.Disconnected(b.key)
	b.Disconnected(a.key)
	synctest.Wait()
}

func (m *member) Tell(_ context.Context, peer membership.Key, body []byte) error {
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
	if !m.mute && to != m.lossy {
		to.Note(m.key, body)
	}
	return nil
}

func (m *member) Probe(peer membership.Key) { m.set(func() { m.probes[peer]++ }) }

func (m *member) probed(peer *member) (n int) {
	m.set(func() { n = m.probes[peer.key] })
	return n
}

// drain returns the notes sent since the last call, and when each was.
func (m *member) drain() (notes []note, times []time.Time) {
	m.set(func() { notes, times, m.sent, m.times = m.sent, m.times, nil, nil })
	return notes, times
}

// send signs a line, and hands it to the receivers as the mesh would.
func (m *member) send(o steer.Order, receivers ...*member) *line.Held {
	m.t.Helper()
	sent := m.host.Steer(o)
	for _, r := range receivers {
		r.receive(sent[0])
	}
	return sent[0]
}

func (m *member) receive(h *line.Held) { m.host.Offer(h.Raw) }

// hookUnwatched runs the generic hook, before the daemon's watch has reported it.
func (m *member) hookUnwatched(event, session string) {
	input, err := json.Marshal(map[string]string{"event": event, "session": session, "cwd": "/src/shop"})
	must(m.t, err)
	m.host.Hook(string(input), "generic")
}

func (m *member) hook(event, session string) {
	m.hookUnwatched(event, session)
	m.SessionsChanged()
	synctest.Wait()
}

func (m *member) configure(text string) {
	must(m.t, os.WriteFile(m.ledger.Dir().Path(store.Config), []byte(text), 0o600))
	must(m.t, errors.Join(m.ledger.Round(m.t.Context()), m.Round()))
}

// wantReceipt checks what the sender holds from a peer: its state, and then each session's id and state.
func (m *member) wantReceipt(h *line.Held, from *member, want ...string) {
	m.t.Helper()
	synctest.Wait()
	r, ok := m.Receipts.Get(h.ID, from.key)
	if !ok {
		r.State = status.Pending
	}
	got := []string{string(r.State)}
	for _, s := range r.Sessions {
		got = append(got, s.ID+" "+s.State)
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the receipt says %q, want %q", got, want)
	}
}

func (m *member) wantSessions(of *member, want ...string) {
	m.t.Helper()
	var got []string
	for _, s := range m.Peers.All(time.Now(), false)[of.key].Sessions {
		got = append(got, s.ID+" "+s.State)
	}
	if !slices.Equal(got, want) {
		m.t.Errorf("the presence says %q, want %q", got, want)
	}
}

func (*member) Check() {}
