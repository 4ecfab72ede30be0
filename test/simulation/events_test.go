package simulation

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/catchup"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

const (
	day    = 24 * time.Hour
	freeze = 5 * day
	// floodEvery is how rare the seeds with a flood are, since they cost the most.
	floodEvery = 40
)

func (w *world) step() {
	w.now = w.now.Add(pick(w, 0, time.Millisecond, time.Second, 20*time.Second))
	m := pick(w, w.machines...)
	switch n := w.rand.IntN(115); {
	case n < 30:
		w.gossip(packet{from: m, lines: w.send(m, w.anyOrder(m))})
	case n < 62:
		for range 3 {
			w.deliver()
		}
	case n < 70:
		if peer := pick(w, w.machines...); peer != m && m.knows(peer) {
			w.inFlight = append(w.inFlight, greeting(m, peer))
		}
	case n < 75:
		w.round(m)
	case n < 82:
		w.changeRole(pick(w, w.machines[1:]...))
	case n < 86:
		w.restart(m)
	case n < 91:
		w.setClock(m, pick(w, 0, 0, 50*time.Second, -50*time.Second, 5*time.Minute, -5*time.Minute, 3*time.Hour, -3*time.Hour, 2*day, -2*day))
	case n < 94:
		m.side = w.rand.IntN(2)
		w.note(fmt.Sprintf("%s is on side %d of the partition", m.name, m.side))
	case n < 98:
		w.gossip(packet{from: m, lines: [][]byte{w.counterfeit(m)}})
	case n < 106:
		w.guestActs(m)
	case n < 113:
		w.deliver()
	default:
		w.pass(pick(w, 10*time.Minute, 3*time.Hour, 12*time.Hour, day-time.Minute, day+30*time.Minute, 2*day))
	}
}

func (w *world) anyOrder(m *member) steer.Order {
	o := steer.Order{Kind: pick(w, steer.Pause, steer.Pause, steer.Resume, steer.Resume, steer.Veto, steer.Lift, steer.Tell), Text: "because"}
	if m.knows(m) {
		o.To = pick(w, steer.Address{}, steer.Address{}, steer.Address{}, steer.Address{Node: steer.Here},
			steer.Address{Node: pick(w, w.machines...).key.String()}, steer.Address{Lane: "run"},
			steer.Address{Repo: "acme/shop"}, steer.Address{Node: w.guest.passKey().String()})
	}
	switch o.Kind {
	case steer.Lift:
		lines := slices.DeleteFunc(m.Lines(), func(h *line.Held) bool { return !h.Kind.Liftable() })
		if len(lines) == 0 {
			return w.anyOrder(m)
		}
		o.Lifts, o.To.Lane, o.To.Repo = pick(w, lines...).ID, "", ""
	case steer.Veto:
		o.Tools, o.ForMS, o.Key = []string{"Bash"}, pick(w, 0, freeze.Milliseconds()), pick(w, "", "", "freeze")
	case steer.Pause, steer.Tell:
		o.AlsoNew, o.ForMS = w.oneIn(2), pick(w, 0, 0, time.Hour.Milliseconds())
	}
	if o.Kind == steer.Pause {
		o.Stop, o.Key = pick(w, steer.Leave, steer.Leave, steer.Suspend, steer.Kill), pick(w, "", "", "alert")
		o.AlsoNew, o.Park = o.AlsoNew || o.Stop != steer.Leave, o.Stop != steer.Leave
	}
	return o
}

// send sends as the daemon does, or as a command in a process of its own. It returns what leaves the machine.
func (w *world) send(m *member, orders ...steer.Order) (lines [][]byte) {
	l := m.Ledger
	if w.oneIn(6) {
		l = w.open(m)
	}
	sent, err := l.Send(w.t.Context(), orders...)
	full := errors.Is(err, ledger.ErrFull) && orders[0].Stop == steer.Leave
	if w.saw(sawFull, full); err != nil && m.filled && (full || strings.Contains(err.Error(), "dated in the future")) {
		w.note(m.name + " cannot send: " + err.Error())
		return nil
	}
	w.must(err)
	w.must(m.Sync(w.t.Context()))
	keeps := slices.DeleteFunc(m.Lines(), func(h *line.Held) bool { return h.Keep == nil || w.sent[h.ID] != nil })
	for _, h := range slices.Concat(keeps, sent) {
		if w.record(&h.Line); !h.LocalOnly {
			lines = append(lines, h.Raw)
		}
	}
	w.note(fmt.Sprintf("%s sends %d, the first %s", m.name, len(sent), describe(&sent[0].Message)))
	w.check(m)
	return lines
}

func (w *world) record(l *line.Line) {
	w.lines[l.ID] = l
	if w.sent[l.ID] = &l.Message; !l.LocalOnly {
		w.shared = append(w.shared, &l.Message)
	}
}

// counterfeit returns a pause that m has no right to.
func (w *world) counterfeit(m *member) []byte {
	key, collective := m.Team().Private(), m.roster().Collective()
	pause := steer.Message{Order: steer.Order{Kind: steer.Pause, Text: "mine"}, Grant: w.edits[0].id.String(), MS: w.now.UnixMilli()}
	way := pick(w, "altered", "foreign", "stranger's", "borrowed")
	switch way {
	case "foreign":
		collective[0]++
	case "stranger's":
		_, key, _ = ed25519.GenerateKey(nil)
	case "borrowed":
		pause.Grant = pick(w, w.edits...).id.String() // perhaps its own, from before a demotion
	}
	l, err := line.Sign(key, collective, pause, false)
	w.must(err)
	w.note(fmt.Sprintf("%s makes the %s %s", m.name, way, describe(&l.Message)))
	switch way {
	case "altered":
		return bytes.Replace(l.Raw, []byte(m.key.String()), []byte(w.edits[0].node[1:]+"0"), 1)
	case "borrowed":
		w.sent[l.ID], w.lines[l.ID] = &l.Message, l
	}
	return l.Raw
}

func (w *world) changeRole(m *member) {
	role := w.anyRole()
	if w.oneIn(12) {
		role = membership.Revoked
	}
	w.giveRole(m, role, time.Time{})
}

func (w *world) giveRole(m *member, role membership.Role, undoSince time.Time) {
	founder := w.machines[0]
	old, member := founder.roster().Member(m.key)
	if !member || old.Role == role {
		return
	}
	before := founder.roster().Edits()
	founder.Change(func(t *team.Team) error {
		_, err := t.Change(team.Change{Member: m.name, Role: role, UndoSince: undoSince}, w.clock(founder))
		return err
	})
	made := slices.DeleteFunc(founder.roster().Edits(), func(e membership.Edit) bool {
		return slices.ContainsFunc(before, func(b membership.Edit) bool { return b.ID() == e.ID() })
	})
	w.edits = append(w.edits, edit{made[0].ID(), m.key.String(), old.Role, role})
	w.note(fmt.Sprintf("%s goes from %s to %s by %s", m.name, old.Role, role, made[0].ID().Short()))
	w.gossip(packet{from: founder, edits: made})
	w.check(founder)
}

// restart may follow a crash, which loses what was not waited for and can tear a line.
func (w *world) restart(m *member) {
	lost := pick(w, "", store.Log, store.Arrivals, store.Admitted, store.SteerIndex, store.TellIndex)
	w.note(fmt.Sprintf("%s restarts, with damage to %q", m.name, lost))
	if lost == store.Log {
		data, err := store.Read(m.Store.Path(lost))
		w.must(err)
		w.must(os.WriteFile(m.Store.Path(lost), append(data, `{"id":"12`...), 0o600))
	} else if lost != "" {
		w.must(store.Remove(m.Store.Path(lost)))
	}
	m.Ledger, m.cache = w.open(m), &catchup.Cache{}
	w.check(m)
	w.checkCompact(m)
}

func (w *world) round(m *member) {
	w.must(m.Round(w.t.Context()))
	m.early = nil
	w.check(m)
	w.checkCompact(m)
}

func (w *world) setClock(m *member, skew time.Duration) {
	w.note(fmt.Sprintf("the clock of %s is off by %v", m.name, skew))
	if skew < m.skew {
		// What a fast clock has pruned is gone, and what it let in is early again.
		maps.DeleteFunc(m.answers, func(id string, a *steer.Message) bool {
			return m.held(id) == nil || time.UnixMilli(a.MS).After(w.now.Add(skew))
		})
	}
	m.skew = skew
	w.round(m)
}

func (w *world) pass(d time.Duration) {
	w.note(fmt.Sprint(d, " pass"))
	w.now = w.now.Add(d)
	for _, m := range w.machines {
		w.round(m)
	}
}

// flood has a member send more than a limit allows, after a resume and a lift of
// its own, and a stop and a freeze of the founder's, none of which may be undone.
func (w *world) flood(kind uint64) {
	founder, flooder := w.machines[0], pick(w, w.members()...)
	if kind%10 == 4 {
		flooder = founder // Its steers are sure to count.
	}
	for _, m := range w.machines {
		w.setClock(m, 0)
	}
	w.connect()
	w.send(founder, steer.Order{Kind: steer.Pause, AlsoNew: true}, steer.Order{Kind: steer.Veto, Tools: []string{"Bash"}}, steer.Order{Kind: steer.Tell, AlsoNew: true})
	w.connect()
	last := w.shared[len(w.shared)-2:]
	w.send(flooder, steer.Order{Kind: steer.Resume}, steer.Order{Kind: steer.Lift, Lifts: last[0].ID}, steer.Order{Kind: steer.Lift, Lifts: last[1].ID})
	w.connect()
	w.send(founder, steer.Order{Kind: steer.Pause, Stop: steer.Suspend, To: steer.Address{Lane: "held"}}, steer.Order{Kind: steer.Veto, Tools: []string{"Edit"}})
	w.connect()

	var lines [][]byte
	switch kind % 5 {
	case 0:
		lines = w.send(flooder, slices.Repeat([]steer.Order{{Kind: steer.Tell}}, otherQuota+20)...)
	case 1:
		for i := range 2500 {
			lines = append(lines, fmt.Appendf(nil, `{"id":"%064d"}`, i))
		}
		w.receive(packet{from: founder, to: flooder, lines: lines[:1500]})
		w.receive(packet{from: founder, to: flooder, lines: lines[1500:]})
		return
	case 2, 3:
		// Dated ahead, they fill the log and take no admission.
		w.setClock(flooder, 3*time.Hour)
		fallthrough
	default:
		order := steer.Order{Kind: pick(w, steer.Veto, steer.Pause, steer.Resume), To: steer.Address{Lane: "elsewhere"}}
		if order.Kind != steer.Resume && kind%5 == 3 {
			order.Key = "again" // They all get through, since each ends the last.
		}
		lines = w.send(flooder, slices.Repeat([]steer.Order{order}, keep-50)...)
		flooder.filled = true
		for range 2 {
			lines = append(lines, w.send(flooder, slices.Repeat([]steer.Order{order}, 100)...)...)
		}
		order.Kind, order.Stop = steer.Pause, steer.Suspend
		lines = append(lines, w.send(flooder, slices.Repeat([]steer.Order{order}, 100)...)...)
	}
	w.rand.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for part := range slices.Chunk(lines, len(lines)/2+1) {
		w.gossip(packet{from: flooder, lines: part})
	}
}
