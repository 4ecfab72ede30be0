package simulation

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/catchup"
	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// The documented limits, stated apart from the product's constants.
const (
	keep         = 500
	steerQuota   = 1000
	otherQuota   = 2000
	refusalBound = 256 << 10
	wasteBound   = 1 << 20
	skew         = time.Minute
	lifetime     = day + time.Hour
)

func (m *member) held(id string) *line.Held {
	hash, _ := membership.ParseID(id)
	return m.Line(hash)
}

func (m *member) size(file string) int64 { return store.StampOf(m.Store.Path(file)).Size }

func rank(role membership.Role) int {
	return slices.Index([]membership.Role{membership.Revoked, membership.Observe, membership.Member, membership.Steer, membership.Admin}, role)
}

// judge works out who may steer on one machine from what the founder meant by
// the edits that have reached it, without the product's roster or policy.
type judge struct {
	self  string
	now   time.Time
	edits []edit
	// held has the place in edits of each that the machine holds, by id.
	held map[string]int
	has  []bool
}

func (w *world) judgeOn(m *member) judge { return w.judgeOf(m.key, m.roster(), w.clock(m)) }

func (w *world) judgeOf(self membership.Key, roster *membership.Roster, now time.Time) judge {
	j := judge{self: self.String(), now: now, edits: w.edits, held: map[string]int{}}
	for i, e := range w.edits {
		_, _, held := roster.Grant(e.id)
		if j.has = append(j.has, held); held {
			j.held[e.id.String()] = i
		}
	}
	return j
}

// role returns the role under which a steer may count, if any. It must count if
// sure is set. In between, the machine holds a demotion or a revocation, but not
// the one that ended this grant.
func (j judge) role(l *steer.Message) (role steer.Role, sure bool) {
	ahead := time.UnixMilli(l.MS).Sub(j.now)
	if l.Node == j.self {
		return steer.Local, l.Kind != steer.Resume || ahead <= skew
	}
	i, held := j.held[l.Grant]
	grant := j.edits[i]
	if !held || grant.node != l.Node || rank(grant.to) < rank(membership.Steer) || ahead > skew {
		return "", false
	}
	sure = true
	ended, knowsSelf := false, true
	for k, e := range j.edits {
		later := k > i && e.node == l.Node
		ends := later && !ended && rank(e.to) < rank(grant.to)
		ended, knowsSelf = ended || ends, knowsSelf && (e.node != j.self || j.has[k])
		out := e.node == j.self && e.to == membership.Revoked && !l.Kind.Traits().Ends
		if j.has[k] && (ends || out && knowsSelf) {
			return "", false
		}
		if j.has[k] && (out || later && rank(e.to) < rank(e.from)) {
			sure = false
		}
	}
	return steer.Role(grant.to), sure
}

// check holds after every transaction. It reads what the hook reads.
func (w *world) check(m *member) {
	j := w.judgeOn(m)
	steers, err := index.OpenSteers(m.Store, j.now)
	w.must(err)
	defer steers.Close()
	if !steers.Indexed {
		w.t.Fatalf("on %s the index does not match the admissions", m.name)
	}
	for _, l := range steers.All() {
		w.checkRole(m.name, j, l)
	}
	lines := m.Lines()
	for _, h := range lines {
		if w.sent[h.ID] == nil {
			w.t.Fatalf("%s stores the %s, which no member signed", m.name, describe(&h.Message))
		}
		if h.Counts() && h.ForThisMachine && (h.Kind == steer.Resume || h.Kind == steer.Lift) {
			m.answers[h.ID] = &h.Message
		}
		w.saw(sawDeferred, strings.Contains(h.Verdict.Reason, "ahead"))
		w.saw(sawOutrun, strings.Contains(h.Verdict.Reason, "not arrived"))
		w.saw(sawLapse, strings.Contains(h.Verdict.Reason, "demoted"))
		w.saw(sawEndByID, h.Kind == steer.Resume && len(h.Ends) > 0)
		w.saw(sawLifted, h.Lifted && h.Kind == steer.Veto)
		w.saw(sawStopLifted, h.Lifted && h.Stops() != steer.Leave)
		w.saw(sawReplaced, h.Lifted && h.Key != "")
		w.saw(sawFreeze, h.Long() && h.Counts() && j.now.UnixMilli() > h.MS+2*day.Milliseconds())
	}
	w.checkNothingReturns(m, j, steers)
	w.checkNothingIsPushedOut(m, j, steers, lines)
	w.checkBounds(m, lines)
}

func (w *world) saw(m milestone, now bool) {
	if now {
		w.reached[m] = true
	}
}

func (w *world) checkRole(where string, j judge, l *steer.Message) {
	signed := w.sent[l.ID]
	if signed == nil {
		w.t.Fatalf("on %s the %s counts, which no member signed", where, describe(l))
	}
	// An answer to the machine's own session counts under its role in the team, which the test of answers checks.
	ownAnswer := signed.Node == j.self && signed.Kind.Traits().Answers
	if role, _ := j.role(signed); role != l.Role && !ownAnswer {
		w.t.Fatalf("on %s the %s counts as %q, and its sender's standing is %q", where, describe(signed), l.Role, role)
	}
}

// checkNothingReturns holds every resume and lift that ever counted here, and
// whose sender still may steer, against what is in force now.
func (w *world) checkNothingReturns(m *member, j judge, steers *index.Steers) {
	lifted := map[string]bool{}
	var resumes []*steer.Message
	for _, a := range m.answers {
		if _, sure := j.role(a); sure && a.Kind == steer.Lift {
			lifted[a.Lifts] = true
		} else if sure {
			resumes = append(resumes, a)
		}
	}
	slices.SortFunc(resumes, steer.Compare)
	for _, s := range []*steer.Session{{ID: "plain"}, {ID: "staged", Lane: "run/review"}, {ID: "cloned", Repo: "acme/shop"}} {
		pause := steers.Holding(s, j.now)
		w.saw(sawHolding, pause != nil)
		for _, r := range resumes {
			if pause != nil && r.To.Names(s) && (r.MS > pause.MS && !slices.Contains(w.sent[pause.ID].Outranks, r.ID) || slices.Contains(r.Ends, pause.ID)) {
				w.t.Fatalf("on %s the %s holds again, after the %s", m.name, describe(w.sent[pause.ID]), describe(r))
			}
		}
	}
	w.saw(sawPruned, slices.ContainsFunc(resumes, func(r *steer.Message) bool { return m.held(r.ID) == nil && j.now.UnixMilli() < r.Expires() }))
	if len(lifted) == 0 {
		return
	}
	tells, _, err := index.ReadTells(m.Store, index.Cursor{})
	w.must(err)
	inForce := steers.Standing(func(*steer.Message) bool { return true })
	inForce = append(inForce, slices.DeleteFunc(steers.All(), func(l *steer.Message) bool { return l.Kind != steer.Pause })...)
	for _, t := range tells {
		inForce = append(inForce, &t.Message)
	}
	for _, l := range inForce {
		if lifted[l.ID] && j.now.UnixMilli() < l.Expires() {
			w.t.Fatalf("on %s the lifted %s is in force", m.name, describe(w.sent[l.ID]))
		}
	}
}

// checkNothingIsPushedOut holds that one sender's lines never end another's, nor
// its own: a pause or veto that has reached a machine stays in the hook's files
// until it expires, lapses, or is ended by a line that was meant to end it.
func (w *world) checkNothingIsPushedOut(m *member, j judge, steers *index.Steers, lines []*line.Held) {
	for _, h := range lines {
		if h.Kind.Steers() && h.Kind.Liftable() && h.ForThisMachine {
			m.brakes[h.ID] = &h.Message
		}
	}
	enforced := map[string]bool{}
	for _, l := range steers.All() {
		enforced[l.ID] = true
	}
	for id, brake := range m.brakes {
		if time.UnixMilli(brake.MS).Sub(j.now) > skew && !slices.Contains(m.early, id) {
			m.early = append(m.early, id)
		}
		_, sure := j.role(brake)
		// A clock that was once fast has taken the line for expired, here or on its sender's machine.
		expired := max(m.latest.UnixMilli(), w.latestOn(brake.Node)) >= brake.Expires()
		if expired || !enforced[id] && w.wasEnded(brake) {
			delete(m.brakes, id)
		} else if sure && !enforced[id] && !slices.Contains(m.early, id) {
			w.t.Fatalf("on %s the %s was pushed out", m.name, describe(brake))
		}
		w.saw(sawOutlived, m.filled && enforced[id])
	}
}

func (w *world) latestOn(node string) (ms int64) {
	for _, m := range w.machines {
		if m.key.String() == node {
			ms = m.latest.UnixMilli()
		}
	}
	return ms
}

// wasEnded reports whether anyone has signed a line that is meant to end all of another.
func (w *world) wasEnded(brake *steer.Message) bool {
	for _, l := range w.sent {
		later := steer.Compare(l, brake) > 0
		reaches := l.To.Whole() || l.To.Lane == brake.To.Lane && l.To.Repo == brake.To.Repo
		resumes := l.Kind == steer.Resume && brake.Kind == steer.Pause && reaches && (later || slices.Contains(l.Ends, brake.ID))
		replaces := l.Key != "" && l.Key == brake.Key && l.Node == brake.Node && later
		if resumes || replaces || l.Lifts == brake.ID {
			return true
		}
	}
	return false
}

func (w *world) checkBounds(m *member, lines []*line.Held) {
	type bucket struct {
		node         membership.Key
		steer, stays bool
	}
	counts, live := map[bucket]int{}, int64(0)
	for _, h := range lines {
		counts[bucket{h.Sender, h.Class == line.Steer, h.LocalOnly}]++
		live += int64(len(h.Raw) + 1)
		m.filled = m.filled || h.Keep != nil
		w.saw(sawKeep, h.Keep != nil && h.Sender != m.key)
	}
	for s, n := range counts {
		if s.steer && n > steerQuota || n > otherQuota {
			w.t.Fatalf("%s holds %d lines of one class from %s", m.name, n, s.node.Short())
		}
		m.filled = m.filled || s.steer && n >= keep || n == otherQuota
		w.saw(sawSteerQuota, s.steer && n >= keep)
		w.saw(sawOtherQuota, n == otherQuota)
	}
	refusals := m.size(store.Dropped)
	w.saw(sawHalving, refusals < m.refusalSize)
	m.refusalSize = refusals
	if log := m.size(store.Log); refusals > refusalBound || log > 2*live+wasteBound {
		w.t.Fatalf("%s has %d bytes of refusals, and a log of %d bytes for %d live", m.name, refusals, log, live)
	}
}

// checkCompact holds after a round: the files have no more than the live lines.
func (w *world) checkCompact(m *member) {
	lines := m.Lines()
	for _, h := range lines {
		if w.clock(m).Sub(time.UnixMilli(h.Kept())) > lifetime {
			w.t.Fatalf("%s keeps the %s past its time", m.name, describe(&h.Message))
		}
	}
	admitted := len(lines) + len(m.Rules().Team.Rules)
	for file, most := range map[string]int{store.Log: len(lines), store.Arrivals: len(lines), store.TellIndex: len(lines) + 1, store.Admitted: admitted, store.SteerIndex: admitted + 2} {
		data, err := store.Read(m.Store.Path(file))
		w.must(err)
		if n := bytes.Count(data, []byte{'\n'}); n > most {
			w.t.Fatalf("on %s, %s has %d lines, and at most %d are live", m.name, file, n, most)
		}
	}
}

// checkAgreement holds once the members are connected and their clocks are right.
func (w *world) checkAgreement() {
	founder, horizon := w.machines[0], w.now.Add(-day).UnixMilli()
	current := func(m *member) map[string]bool {
		ids := map[string]bool{}
		for _, h := range m.Lines() {
			spare := h.Kind.Traits().Ends && isDropped(&h.Line, m.Lines())
			if _, member := founder.roster().Member(h.Sender); member && !h.LocalOnly && h.Kept() >= horizon && !spare {
				ids[h.ID] = true
			}
		}
		return ids
	}
	want := current(founder)
	for _, m := range w.members() {
		if !slices.Equal(m.roster().Members(), founder.roster().Members()) {
			w.t.Fatalf("%s has the members %v, and %s has %v", m.name, m.roster().Members(), founder.name, founder.roster().Members())
		}
		got := current(m)
		for _, h := range slices.Concat(m.Lines(), founder.Lines()) {
			if got[h.ID] != want[h.ID] {
				w.t.Fatalf("the %s is current on %s: %v, and on %s: %v", describe(&h.Message), m.name, got[h.ID], founder.name, want[h.ID])
			}
		}
		if turn, err := founder.view().Answer(m.view().Open()); err != nil || !turn.Done || turn.Tier != catchup.Edits {
			w.t.Fatalf("%s and %s agree, and yet exchange more than a digest (%v)", m.name, founder.name, err)
		}
		for _, l := range w.shared {
			kept := l.Kept() >= max(horizon, m.latest.Add(-lifetime).UnixMilli())
			inForce := l.Kind.Steers() && l.Kind.Liftable() && m.latest.UnixMilli() < l.Expires()
			if l.Node == m.key.String() && kept && (!m.filled || inForce && !w.wasEnded(l)) && !want[l.ID] {
				w.t.Fatalf("the %s was sent, and is lost", describe(l))
			}
		}
		w.checkAdmissions(m)
	}
}

// isDropped reports whether a keep line among those held has done away with a line.
// A dropped resume or lift stays where it ends something, and is offered to nobody.
func isDropped(l *line.Line, held []*line.Held) bool {
	return l.Class == line.Steer && slices.ContainsFunc(held, func(h *line.Held) bool {
		if h.Keep == nil || h.Sender != l.Sender || h.LocalOnly {
			return false
		}
		return l.Keep != nil && l.MS < h.MS || l.Keep == nil && h.Keep.Drops(l)
	})
}

// checkAdmissions compares admitted.jsonl with the lines held.
func (w *world) checkAdmissions(m *member) {
	book, err := admission.OpenBook(string(m.Store))
	w.must(err)
	j, roles := w.judgeOn(m), book.Roles()
	for id, role := range roles {
		w.checkRole(m.name, j, &steer.Message{ID: id, Role: role})
	}
	for _, h := range m.Lines() {
		if _, sure := j.role(&h.Message); h.Kind.Steers() && sure && roles[h.ID] == "" {
			w.t.Fatalf("on %s the %s should count, and does not", m.name, describe(&h.Message))
		}
	}
}

// checkAllIsForgotten lets more time pass than any line lasts.
func (w *world) checkAllIsForgotten() {
	w.pass(4*day + 2*freeze)
	for _, m := range w.machines {
		for _, file := range []string{store.Log, store.Arrivals, store.Admitted, store.Tombstones, store.SteerIndex, store.TellIndex} {
			if m.size(file) > 0 {
				w.t.Fatalf("days later, %s still has %d bytes in %s", m.name, m.size(file), file)
			}
		}
	}
}
