package ledger

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/config"
	"meshd/internal/hook/index"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

// machine is a store with a clock of its own.
type machine struct {
	*Ledger
	t   testing.TB
	dir store.Dir
	now time.Time
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func alone(t testing.TB, name string) *machine {
	// In memory, waiting for the disk costs nothing.
	dir, err := os.MkdirTemp("/dev/shm", "meshd-ledger") //nolint:usetesting
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	m := &machine{t: t, dir: store.Dir(dir), now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}
	_, err = Create(t.Context(), m.dir, name)
	must(t, err)
	m.restart()
	return m
}

// acme returns an admin, a steerer and a member who all know each other.
func acme(t testing.TB) (ana, ben, cy *machine) {
	ana = alone(t, "ana")
	ana.edit(func(t *team.Team) error {
		_, err := t.Found("acme", "ana", ana.now)
		return err
	})
	ana.share(config.Team)
	ben, cy = ana.admit("ben", membership.Steer), ana.admit("cy", membership.Member)
	ben.learn(ana)
	return ana, ben, cy
}

func (m *machine) restart() {
	m.t.Helper()
	var err error
	m.Ledger, err = Open(m.t.Context(), m.dir, Options{Now: func() time.Time { return m.now }})
	must(m.t, err)
}

func (m *machine) edit(change func(*team.Team) error) {
	m.t.Helper()
	must(m.t, m.Edit(m.t.Context(), change))
}

func (m *machine) share(with config.Share) {
	m.edit(func(*team.Team) error { return config.SetShare(m.dir, with) })
}

func (m *machine) admit(name string, role membership.Role) *machine {
	joiner := alone(m.t, name)
	grant, err := m.Shared().Admit(m.Team().Private(), joiner.Team().Key(), name, role)
	must(m.t, err)
	m.add(grant)
	joiner.edit(func(t *team.Team) error {
		return t.Enter(membership.Ticket{Collective: m.Shared().Collective(), Name: "acme"}, m.Shared().Edits(), m.now)
	})
	joiner.share(config.Team)
	return joiner
}

func (m *machine) add(edits ...membership.Edit) {
	m.edit(func(t *team.Team) error {
		_, err := t.Add(edits, m.now)
		return err
	})
}

func (m *machine) learn(from *machine) { m.add(from.Team().Roster().Edits()...) }

func (m *machine) set(name string, role membership.Role) {
	m.edit(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: name, Role: role}, m.now)
		return err
	})
}

func (m *machine) wait(d time.Duration) {
	m.t.Helper()
	m.now = m.now.Add(d)
	must(m.t, m.Round(m.t.Context()))
}

func (m *machine) flood(n int, o steer.Order) []*Held {
	m.t.Helper()
	sent, err := m.Send(m.t.Context(), slices.Repeat([]steer.Order{o}, n)...)
	must(m.t, err)
	return sent
}

func (m *machine) send(o steer.Order) *Held { m.t.Helper(); return m.flood(1, o)[0] }

func pause() steer.Order  { return steer.Order{Kind: steer.Pause, AlsoNew: true} }
func resume() steer.Order { return steer.Order{Kind: steer.Resume} }
func veto() steer.Order   { return steer.Order{Kind: steer.Veto, Tools: []string{"Bash"}} }
func tell() steer.Order   { return steer.Order{Kind: steer.Tell, AlsoNew: true} }

func lift(h *Held) steer.Order { return steer.Order{Kind: steer.Lift, Lifts: h.ID} }

// filler is a steer that takes an admission and does nothing else.
func filler() steer.Order { return steer.Order{Kind: steer.Veto, To: steer.Address{Lane: "elsewhere"}} }

// offer commits lines from the network, and reports whether all may be passed on.
func (m *machine) offer(raws ...[]byte) (valid bool) {
	m.t.Helper()
	valid = true
	var batch []Offered
	for _, raw := range raws {
		o, commit := m.Check(raw)
		if valid = valid && o.Valid(); commit {
			batch = append(batch, o)
		}
	}
	must(m.t, m.Commit(m.t.Context(), batch...))
	return valid
}

func (m *machine) hear(lines ...*Held) (valid bool) {
	m.t.Helper()
	var raws [][]byte
	for _, h := range lines {
		raws = append(raws, h.Raw)
	}
	return m.offer(raws...)
}

// seal signs fields that Send would not, as this machine and at its time.
func (m *machine) seal(fields string) []byte {
	object := fmt.Appendf(nil, `{"v":1,"node":"%s","ms":%d,%s}`, m.Team().Key(), m.now.UnixMilli(), fields)
	return line.Seal(m.Team().Private(), m.Team().Roster().Collective(), object)
}

// inForce returns what a hook would act on: the pause that holds a session, the standing vetoes and the tells.
func (m *machine) inForce() (ids []string) {
	m.t.Helper()
	steers, err := index.OpenSteers(m.dir, m.now)
	must(m.t, err)
	defer steers.Close()
	if p := steers.Holding(&steer.Session{ID: "s"}, m.now); p != nil {
		ids = append(ids, p.ID)
	}
	for _, v := range steers.Standing(func(*steer.Message) bool { return true }) {
		ids = append(ids, v.ID)
	}
	tells, _, _ := index.ReadTells(m.dir, index.Cursor{})
	for _, t := range tells {
		ids = append(ids, t.ID)
	}
	return ids
}

func (m *machine) wantInForce(lines ...*Held) {
	m.t.Helper()
	var want []string
	for _, h := range lines {
		want = append(want, h.ID)
	}
	if got := m.inForce(); !slices.Equal(got, want) {
		m.t.Fatalf("in force: %.8s, want %.8s", got, want)
	}
}

func (m *machine) roles() map[string]steer.Role {
	book, err := admission.OpenBook(string(m.dir))
	must(m.t, err)
	return book.Roles()
}

// wantRefusals takes a part of each reason in the refusal log.
func (m *machine) wantRefusals(reasons ...string) {
	m.t.Helper()
	got, err := m.Refusals()
	if err != nil || !slices.EqualFunc(got, reasons, func(r admission.Refusal, part string) bool { return strings.Contains(r.Reason, part) }) {
		m.t.Fatalf("refused %v (%v), want %q", got, err, reasons)
	}
}

func (m *machine) read(file string) string {
	data, err := store.Read(m.dir.Path(file))
	must(m.t, err)
	return string(data)
}

func (m *machine) write(file, content string) {
	must(m.t, store.ReplaceDerived(m.dir.Path(file), []byte(content)))
}

func (m *machine) wantLogged(n int) {
	m.t.Helper()
	if held, stored := len(m.Lines()), strings.Count(m.read(store.Log), "\n"); held != n || stored != n {
		m.t.Fatalf("%d lines are held and %d stored, want %d", held, stored, n)
	}
}
