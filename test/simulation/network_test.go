package simulation

import (
	"fmt"
	"slices"

	"meshd/internal/catchup"
	"meshd/internal/ledger"
	"meshd/internal/team"
	"meshd/membership"
)

// packet is a piece of gossip, or one turn of a catch-up.
type packet struct {
	from, to *member
	edits    []membership.Edit
	lines    [][]byte
	compare  []byte
	turn     int
}

func (w *world) gossip(p packet) {
	for _, p.to = range w.machines {
		if p.to != p.from {
			w.inFlight = append(w.inFlight, p)
		}
	}
}

// deliver takes any packet in flight, and may lose it or leave a copy.
func (w *world) deliver() {
	if len(w.inFlight) == 0 {
		return
	}
	i := w.rand.IntN(len(w.inFlight))
	p := w.inFlight[i]
	if !w.oneIn(8) {
		w.inFlight = slices.Delete(w.inFlight, i, i+1)
	}
	if p.from.side != p.to.side || w.oneIn(6) {
		w.note(fmt.Sprintf("a packet from %s to %s is lost", p.from.name, p.to.name))
	} else if reply, ok := w.receive(p); ok {
		w.inFlight = append(w.inFlight, reply)
	}
}

// receive does what the mesh does: edits from anyone, the rest only from members.
func (w *world) receive(p packet) (reply packet, ok bool) {
	m := p.to
	w.note(fmt.Sprintf("%s gets %d edits, %d lines and %d bytes of catch-up from %s", m.name, len(p.edits), len(p.lines), len(p.compare), p.from.name))
	if len(p.edits) > 0 {
		m.Change(func(t *team.Team) error {
			_, err := t.Add(p.edits, w.clock(m))
			return err
		})
		w.check(m)
	}
	if !m.knows(p.from) {
		return packet{}, false
	}
	var batch []ledger.Offered
	for _, raw := range p.lines {
		if o, commit := m.Check(raw); commit {
			batch = append(batch, o)
		}
	}
	if len(batch) > 0 {
		w.must(m.Commit(w.t.Context(), batch...))
		w.check(m)
	}
	if p.compare == nil {
		return packet{}, false
	}
	return w.answer(p), true
}

func (w *world) answer(p packet) packet {
	if p.turn > catchup.MaxTurns {
		w.t.Fatalf("the catch-up of %s and %s does not end", p.from.name, p.to.name)
	}
	turn, err := p.to.view().Answer(p.compare)
	w.must(err)
	reply := packet{from: p.to, to: p.from, compare: turn.Reply, turn: p.turn + 1}
	if turn.Tier == catchup.Edits {
		reply.edits = slices.DeleteFunc(p.to.roster().Edits(), func(e membership.Edit) bool { return !slices.Contains(turn.Send, [32]byte(e.ID())) })
		return reply
	}
	for _, id := range turn.Send {
		reply.lines = append(reply.lines, p.to.Line(id).Raw)
	}
	return reply
}

func (m *member) view() *catchup.View {
	var edits []catchup.Entry
	for _, e := range m.roster().Edits() {
		edits = append(edits, catchup.Entry{ID: e.ID()})
	}
	slices.SortFunc(edits, catchup.Compare)
	lines, horizon := m.Buckets()
	return catchup.NewView(edits, nil, lines, horizon, m.cache)
}

// greeting opens a catch-up, with the proof of membership that a connection starts with.
func greeting(from, to *member) packet {
	p := packet{from: from, to: to, compare: from.view().Open()}
	if !to.knows(from) {
		p.edits = from.roster().Proof(from.key)
	}
	return p
}

// catchUp runs a whole exchange with no faults, and returns how many items it moved.
func (w *world) catchUp(a, b *member) (items int) {
	for p, ok := greeting(a, b), true; ok; p, ok = w.receive(p) {
		items += len(p.edits) + len(p.lines)
	}
	return items
}

// connect has every pair of members catch up, and returns how many items that moved.
func (w *world) connect() (items int) {
	members := w.members()
	for i, a := range members {
		for _, b := range members[i+1:] {
			items += w.catchUp(a, b)
		}
	}
	return items
}

// heal ends the faults. Catch-up must go quiet while the clocks still differ, and again once they are right.
func (w *world) heal() {
	const sweeps = 4
	w.note("the network heals")
	w.inFlight = nil
	quieten := func() {
		for sweep := 1; w.connect() > 0; sweep++ {
			if sweep == sweeps {
				w.t.Fatalf("catch-up still moves items after %d sweeps", sweeps)
			}
		}
	}
	quieten()
	for _, m := range w.machines {
		w.setClock(m, 0)
	}
	quieten()
}
