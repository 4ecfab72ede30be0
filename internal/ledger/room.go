package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// ErrFull is in the error for a steer that there is no room for until others have ended.
var ErrFull = errors.New("this machine's steers are at their limit")

// needs says why each of the candidates has to stay, once the added lines are in the log.
func (l *Ledger) needs(candidates, added []*line.Line, now time.Time) map[string]admission.Need {
	policy := l.policy()
	policy.Apart = false // Whatever share says now: it may be turned on again.
	known := admission.Steers{Now: now}
	if len(l.config.Private()) > 0 {
		known.Private = policy.Self
	}
	taken := map[string]bool{}
	take := func(m steer.Message) {
		verdict := policy.Judge(&m, now)
		// A tell that this machine refuses may count on the others.
		if taken[m.ID] || verdict.State == admission.Refused && m.Kind != steer.Tell {
			return
		}
		m.Role, taken[m.ID] = verdict.Role, true
		if m.To.Node == steer.Here || m.Grant == "" {
			m.To.Node = m.Node
		}
		known.Lines = append(known.Lines, &m)
	}
	for _, ln := range slices.Concat(linesOf(l.log.sorted), added) {
		take(ln.Message)
		if lifted := l.log.find(ln.Lifts); lifted != nil {
			take(lifted.Message)
		}
	}
	isCandidate := map[string]bool{}
	for _, ln := range slices.Concat(candidates, added) {
		isCandidate[ln.ID] = true
	}
	return known.Needs(func(m *steer.Message) bool { return isCandidate[m.ID] })
}

func linesOf(slots []*slot) []*line.Line {
	lines := make([]*line.Line, len(slots))
	for i, s := range slots {
		lines[i] = &s.held.Line
	}
	return lines
}

// ownSteers returns the steers of one of this machine's two buckets that its keep line has not dropped.
func (l *Ledger) ownSteers(key bucketKey) []*line.Line {
	slots := slices.DeleteFunc(slices.Clone(l.log.sorted), func(s *slot) bool {
		return keyOf(&s.held.Line) != key || l.log.dropped(&s.held.Line)
	})
	return linesOf(slots)
}

func (l *Ledger) ownKeys() []bucketKey {
	self := l.team.Key()
	return []bucketKey{{node: self, class: line.Steer}, {node: self, class: line.Steer, localOnly: true}}
}

// InForce returns the ids of this machine's pauses and vetoes that count against [admission.Keep].
func (l *Ledger) InForce() map[string]bool {
	l.needLog()
	l.mu.Lock()
	defer l.mu.Unlock()
	ids := map[string]bool{}
	for _, key := range l.ownKeys() {
		for id, need := range l.needs(l.ownSteers(key), nil, l.opts.Now()) {
			if need == admission.InForce {
				ids[id] = true
			}
		}
	}
	return ids
}

// makeRoom returns the keep lines that must go into the log before this machine's
// new lines do, or why those cannot be sent.
func (l *Ledger) makeRoom(lines []*line.Line, collective membership.Key, now time.Time) (keeps []*line.Line, err error) {
	for _, key := range l.ownKeys() {
		added := slices.DeleteFunc(slices.Clone(lines), func(ln *line.Line) bool { return keyOf(ln) != key })
		if len(added) == 0 {
			continue
		}
		held := l.ownSteers(key)
		gone, err := l.leaving(held, added, now)
		if err != nil {
			return nil, err
		}
		// After the clock was set back, a new line can be dated among the dropped ones.
		if len(gone) == 0 && !slices.ContainsFunc(added, l.log.dropped) {
			continue
		}
		keep, err := l.signKeep(key, slices.Concat(held, added), gone, collective, now)
		if err != nil {
			return nil, err
		}
		keeps = append(keeps, keep)
	}
	return keeps, nil
}

// leaving returns the ids of the lines of one bucket that make room for the added ones.
func (l *Ledger) leaving(held, added []*line.Line, now time.Time) (map[string]bool, error) {
	all := slices.Concat(held, added)
	if len(all) <= admission.Keep && count(all, (*line.Line).Long) <= longQuota {
		return nil, nil
	}
	needs := l.needs(held, added, now)
	if err := l.checkRoom(held, added, needs, now); err != nil {
		return nil, err
	}
	if len(all) <= admission.Keep {
		return nil, nil
	}
	slices.SortFunc(all, func(a, b *line.Line) int { return admission.ByEnd(&a.Message, &b.Message) })
	gone := map[string]bool{}
	dropDownTo := func(most int, lines []*line.Line, mayGo func(*line.Line) bool) {
		for _, ln := range lines {
			if len(all)-len(gone) > most && mayGo(ln) {
				gone[ln.ID] = true
			}
		}
	}
	isSpent := func(ln *line.Line) bool { return needs[ln.ID] == admission.Spent && !farAhead(ln, now) }
	isOld := func(ln *line.Line) bool { return l.log.byHash[ln.Hash] != nil }
	dropDownTo(admission.Keep-pruneStep, all, func(ln *line.Line) bool { return isSpent(ln) && isOld(ln) })
	dropDownTo(mostSteers, all, isSpent)
	// Only stops get this far.
	if len(all)-len(gone) > mostSteers {
		dropDownTo(mostSteers, byWorth(all, needs), isOld)
	}
	if len(all)-len(gone) > mostSteers {
		return nil, fmt.Errorf("%w: at most %d can be sent at once", ErrFull, mostSteers)
	}
	return gone, nil
}

func count(lines []*line.Line, is func(*line.Line) bool) (n int) {
	for _, ln := range lines {
		if is(ln) {
			n++
		}
	}
	return n
}

// checkRoom refuses lines that would take a bucket past a limit. Those that end
// as much as they add are never refused, and neither is a stop.
func (l *Ledger) checkRoom(held, added []*line.Line, needs map[string]admission.Need, now time.Time) error {
	for _, limit := range []struct {
		most  int
		what  string
		least admission.Need
		long  bool
	}{
		{longQuota, "vetoes of over 24h in force", admission.InForce, true},
		{admission.Keep, "pauses and vetoes in force", admission.InForce, false},
		{neededQuota, "steers that are in force or keep another ended", admission.Ending, false},
	} {
		countsIn := func(needs map[string]admission.Need) func(*line.Line) bool {
			return func(ln *line.Line) bool { return needs[ln.ID] >= limit.least && (!limit.long || ln.Long()) }
		}
		counts := countsIn(needs)
		after := count(held, counts) + count(added, counts)
		if after <= limit.most || !slices.ContainsFunc(added, func(ln *line.Line) bool { return counts(ln) && ln.Stops() == steer.Leave }) {
			continue
		}
		before := l.needs(held, nil, now)
		if after > count(held, countsIn(before)) {
			inForce := slices.DeleteFunc(slices.Clone(held), func(ln *line.Line) bool {
				return before[ln.ID] != admission.InForce || limit.long && !ln.Long() || ln.Stops() != steer.Leave
			})
			return fmt.Errorf("%w: that would be %d %s, and the limit is %d\nhint: %s", ErrFull, after, limit.what, limit.most, whatToLift(inForce))
		}
	}
	return nil
}

// whatToLift names a few of the lines that take up the room. It names the
// newest, since the oldest are often the ones that a runaway script would bury.
func whatToLift(inForce []*line.Line) string {
	const always = "meshd stop always gets through"
	if len(inForce) == 0 {
		return "send fewer at once, or one resume for a wider address; " + always
	}
	var named []string
	for _, ln := range slices.Backward(inForce[max(0, len(inForce)-3):]) {
		named = append(named, fmt.Sprintf("%.8s (%s %.30q)", ln.ID, ln.Verb(), steer.Printable(ln.Text)))
	}
	return fmt.Sprintf("end one with meshd lift ID, such as %s; meshd log lists them all, and %s", strings.Join(named, ", "), always)
}

// byWorth sorts lines that are given oldest first by what is lost with each, the least first.
func byWorth(lines []*line.Line, needs map[string]admission.Need) []*line.Line {
	type effect struct {
		to            steer.Address
		stop          steer.Stop
		park, alsoNew bool
	}
	lastsUntil, worth := map[effect]int64{}, map[*line.Line]int{}
	for _, ln := range slices.Backward(lines) {
		does := effect{ln.To, ln.Stops(), ln.Park, ln.AlsoNew}
		holds := ln.Kind.Traits().Holds && needs[ln.ID] == admission.InForce
		switch {
		case holds && lastsUntil[does] >= ln.Expires():
			worth[ln] = 0 // A later one does the same.
		case needs[ln.ID] != admission.InForce:
			worth[ln] = 1 // The machines that have it keep it.
		case ln.Stops() != steer.Leave:
			worth[ln] = 4
		case ln.Standing():
			worth[ln] = 3
		default:
			worth[ln] = 2
		}
		if holds {
			lastsUntil[does] = max(lastsUntil[does], ln.Expires())
		}
	}
	return slices.SortedStableFunc(slices.Values(lines), func(a, b *line.Line) int { return cmp.Compare(worth[a], worth[b]) })
}

// signKeep returns the keep line that drops some of a bucket's lines. It stays
// as long as any line that it or an earlier one has dropped could have.
func (l *Ledger) signKeep(key bucketKey, lines []*line.Line, gone map[string]bool, collective membership.Key, now time.Time) (*line.Line, error) {
	var keep line.Keep
	var outlast int64
	ms := now.UnixMilli()
	if last := l.log.keeps[key]; last != nil {
		keep.Through, ms, outlast = last.held.Keep.Through, max(ms, last.held.MS+1), last.held.Kept()
	}
	for _, ln := range lines {
		if gone[ln.ID] {
			keep.Through = max(keep.Through, ln.MS)
		}
		if !farAhead(ln, now) {
			outlast = max(outlast, ln.Kept()+1)
		}
	}
	for _, ln := range lines {
		if !gone[ln.ID] {
			keep.Add(ln)
		}
	}
	return line.SignKeep(l.team.Private(), collective, keep, ms, outlast, key.localOnly)
}

// sweepSpares prunes the spare lines that this machine has no more need of.
func (l *Ledger) sweepSpares(now time.Time) {
	g := l.log
	var spares []*line.Line
	var keys []bucketKey
	for key, b := range g.buckets {
		if key.spare && len(b.slots) > 0 {
			spares, keys = append(spares, linesOf(b.slots)...), append(keys, key)
		}
	}
	g.unswept = false
	if len(spares) == 0 {
		return
	}
	needs := l.needs(spares, nil, now)
	for _, key := range keys {
		b := g.buckets[key]
		for i := len(b.slots) - 1; i >= 0; i-- {
			if needs[b.slots[i].held.ID] == admission.Spent {
				g.kill(b.remove(i))
			}
		}
		for len(b.slots) > steerQuota {
			g.kill(b.remove(0))
		}
		key.spare = false
		g.reshelve(key, now.UnixMilli())
	}
	// Those that reshelve has put back were judged above.
	g.unswept = false
}
