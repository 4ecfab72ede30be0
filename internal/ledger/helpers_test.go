package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// member is a machine with a clock of its own, and this package's assertions.
type member struct {
	*fixture.Machine
	now time.Time
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func alone(t testing.TB, name string) *member {
	m := &member{now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}
	m.Machine = fixture.New(t, name, func() time.Time { return m.now })
	return m
}

// acme returns an admin, a steerer and a member who all know each other.
func acme(t testing.TB) (ana, ben, cy *member) {
	ana = alone(t, "ana")
	ana.Found()
	ben, cy = ana.admit("ben", membership.Steer), ana.admit("cy", membership.Member)
	ben.learn(ana)
	return ana, ben, cy
}

func (m *member) admit(name string, role membership.Role) *member {
	joiner := alone(m.T, name)
	m.Admit(joiner.Machine, role, 1)
	return joiner
}

func (m *member) learn(from *member) { m.Learn(from.Team().Roster().Edits()...) }

func (m *member) set(name string, role membership.Role) {
	m.Change(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: name, Role: role}, m.now)
		return err
	})
}

func (m *member) wait(d time.Duration) {
	m.T.Helper()
	m.now = m.now.Add(d)
	must(m.T, m.Round(m.T.Context()))
}

func (m *member) flood(n int, o steer.Order) []*line.Held {
	m.T.Helper()
	return m.Steer(slices.Repeat([]steer.Order{o}, n)...)
}

func (m *member) send(o steer.Order) *line.Held { m.T.Helper(); return m.flood(1, o)[0] }

func pause() steer.Order  { return steer.Order{Kind: steer.Pause, AlsoNew: true} }
func resume() steer.Order { return steer.Order{Kind: steer.Resume} }
func veto() steer.Order   { return steer.Order{Kind: steer.Veto, Tools: []string{"Bash"}} }
func tell() steer.Order   { return steer.Order{Kind: steer.Tell, AlsoNew: true} }

func lift(h *line.Held) steer.Order { return steer.Order{Kind: steer.Lift, Lifts: h.ID} }

// filler is a steer that takes an admission and does nothing else.
func filler() steer.Order { return steer.Order{Kind: steer.Veto, To: steer.Address{Lane: "elsewhere"}} }

func (m *member) hear(lines ...*line.Held) (valid bool) {
	m.T.Helper()
	var raws [][]byte
	for _, h := range lines {
		raws = append(raws, h.Raw)
	}
	return m.Offer(raws...)
}

// seal signs fields that Send would not, as this machine and at its time.
func (m *member) seal(fields string) []byte {
	object := fmt.Appendf(nil, `{"v":1,"node":"%s","ms":%d,%s}`, m.Team().Key(), m.now.UnixMilli(), fields)
	return line.Seal(m.Team().Private(), m.Team().Roster().Collective(), object)
}

// inForce returns what a hook would act on: the pause that holds a session, the standing vetoes and the tells.
func (m *member) inForce() (ids []string) {
	m.T.Helper()
	steers, err := index.OpenSteers(m.Store, m.now)
	must(m.T, err)
	defer steers.Close()
	if p := steers.Holding(&steer.Session{ID: "s"}, m.now); p != nil {
		ids = append(ids, p.ID)
	}
	for _, v := range steers.Standing(func(v *steer.Message) bool { return m.now.UnixMilli() < v.Expires() }) {
		ids = append(ids, v.ID)
	}
	tells, _, _ := index.ReadTells(m.Store, index.Cursor{})
	for _, t := range tells {
		ids = append(ids, t.ID)
	}
	return ids
}

func (m *member) wantInForce(lines ...*line.Held) {
	m.T.Helper()
	var want []string
	for _, h := range lines {
		want = append(want, h.ID)
	}
	if got := m.inForce(); !slices.Equal(got, want) {
		m.T.Fatalf("in force: %.8s, want %.8s", got, want)
	}
}

func (m *member) roles() map[string]steer.Role {
	book, err := admission.OpenBook(string(m.Store))
	must(m.T, err)
	return book.Roles()
}

// wantRefusals takes a part of each reason in the refusal log.
func (m *member) wantRefusals(reasons ...string) {
	m.T.Helper()
	got, err := m.Refusals()
	if err != nil || !slices.EqualFunc(got, reasons, func(r admission.Refusal, part string) bool { return strings.Contains(r.Reason, part) }) {
		m.T.Fatalf("refused %v (%v), want %q", got, err, reasons)
	}
}

func (m *member) wantLogged(n int) {
	m.T.Helper()
	if held, stored := len(m.Lines()), strings.Count(m.ReadFile(store.Log), "\n"); held != n || stored != n {
		m.T.Fatalf("%d lines are held and %d stored, want %d", held, stored, n)
	}
}
