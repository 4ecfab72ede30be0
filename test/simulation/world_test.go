package simulation

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/cryptotest"
	"time"

	"meshd/internal/catchup"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// world is one run: the machines, the network between them, and a record of
// what was really signed, against which the machines are checked.
type world struct {
	t        *testing.T
	rand     *rand.Rand
	now      time.Time
	machines []*member // the first is the founder, who makes every edit
	guest    *guest
	inFlight []packet
	// sent has every line that a member signed, lines the same with their encoding, and edits every edit, in order.
	sent    map[string]*steer.Message
	lines   map[string]*line.Line
	shared  []*steer.Message
	edits   []edit
	trace   []string
	reached map[milestone]bool
}

// member is a machine, and what the world knows of it.
type member struct {
	*fixture.Machine
	name  string
	key   membership.Key
	cache *catchup.Cache
	skew  time.Duration
	// latest is the furthest that its clock has been.
	latest time.Time
	// side is its side of a partition.
	side int
	// answers has the resumes and lifts that have counted here, by id.
	answers map[string]*steer.Message
	// brakes has the pauses and vetoes that have reached it, until they end.
	brakes map[string]*steer.Message
	// early has those among them that have been dated too far ahead since its last round. Only a round is sure to judge them again.
	early []string
	// filled is set once some sender has had to make room here.
	filled      bool
	refusalSize int64
}

// edit is what the founder meant by an edit.
type edit struct {
	id       membership.ID
	node     string
	from, to membership.Role
}

func newWorld(t *testing.T, seed uint64) *world {
	cryptotest.SetGlobalRandom(t, seed)
	w := &world{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		sent: map[string]*steer.Message{}, lines: map[string]*line.Line{}, reached: map[milestone]bool{},
	}
	for i, name := range []string{"ana", "ben", "cy", "dee"}[:3+w.rand.IntN(2)] {
		m := w.newMember(name)
		w.machines = append(w.machines, m)
		w.join(m, []membership.Role{membership.Admin, membership.Steer, w.anyRole(), w.anyRole()}[i])
	}
	w.addGuest()
	return w
}

func (w *world) newMember(name string) *member {
	m := &member{name: name, cache: &catchup.Cache{}, answers: map[string]*steer.Message{}, brakes: map[string]*steer.Message{}}
	m.Machine = fixture.New(w.t, name, func() time.Time { return w.clock(m) })
	m.key = m.Team().Key()
	return m
}

// join tells only the founder and the newcomer, so the others have to catch up.
func (w *world) join(m *member, role membership.Role) {
	founder := w.machines[0]
	if m == founder {
		m.Found()
	} else {
		founder.Admit(m.Machine, role, 1)
	}
	entry, _ := founder.roster().Member(m.key)
	w.edits = append(w.edits, edit{entry.Grant, m.key.String(), membership.Revoked, role})
}

func (w *world) open(m *member) *ledger.Ledger {
	l, err := ledger.Open(w.t.Context(), m.Store, m.Options)
	w.must(err)
	return l
}

func (w *world) clock(m *member) time.Time {
	now := w.now.Add(m.skew)
	if now.After(m.latest) {
		m.latest = now
	}
	return now
}

func (m *member) roster() *membership.Roster { return m.Team().Roster() }

func (m *member) knows(other *member) bool {
	_, ok := m.roster().Member(other.key)
	return ok
}

// members returns the machines that are not revoked.
func (w *world) members() (members []*member) {
	for _, m := range w.machines {
		if w.machines[0].knows(m) {
			members = append(members, m)
		}
	}
	return members
}

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

func (w *world) anyRole() membership.Role {
	return pick(w, membership.Admin, membership.Steer, membership.Steer, membership.Member, membership.Member, membership.Observe)
}

func (w *world) note(text string) {
	text = w.now.Format("Jan 2 15:04:05.000 ") + text
	if w.trace = append(w.trace, text); *oneSeed != 0 {
		w.t.Log(text)
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

func describe(m *steer.Message) string {
	return fmt.Sprintf("%s %.8s from %.8s to %.14s", m.Kind, m.ID, m.Node, m.To)
}
