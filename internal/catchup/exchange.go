package catchup

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Turn is one side's answer to a message.
type Turn struct {
	// Send lists the items that the other side lacks, all of one Tier. They
	// go out before Reply, which keeps the tiers in order.
	Send [][32]byte
	Tier Tier
	// Reply is the next message. It is nil if the other side had the last word.
	Reply []byte
	// Done reports that no message follows this turn.
	Done bool
	// Partial reports that more differs than fits in a message, and that
	// another exchange should follow this one.
	Partial bool
}

// Open returns the first message of an exchange.
func (v *View) Open() []byte {
	return message{kind: kindOpen, horizon: v.horizon, roots: v.roots(v.horizon)}.encode()
}

// Answer takes the other side's message and returns what to do about it.
func (v *View) Answer(msg []byte) (Turn, error) {
	in, err := decode(msg)
	if err != nil {
		return Turn{}, fmt.Errorf("bad catch-up message: %w", err)
	}
	if in.kind == kindDone {
		return Turn{Done: true}, nil
	}
	a := answer{view: v, horizon: max(in.horizon, v.horizon), turn: Turn{Tier: in.tier}}
	out := a.reply(in)
	a.turn.Reply, a.turn.Done = out.encode(), out.kind == kindDone
	return a.turn, nil
}

// A Sum stands for all that a view holds.
type Sum [tiers]digest

// Sum changes when an item comes or goes.
func (v *View) Sum() Sum { return Sum(v.roots(v.horizon)) }

func (v *View) roots(horizon int64) []digest {
	roots := make([]digest, tiers)
	for t := range tiers {
		roots[t] = v.root(t, horizon)
	}
	return roots
}

// differing returns a bit for each tier whose root is not theirs.
func (v *View) differing(theirs []digest, horizon int64) (set uint8) {
	for t := range min(tiers, Tier(len(theirs))) {
		if v.root(t, horizon) != theirs[t] {
			set |= 1 << t
		}
	}
	return set
}

// An answer is a turn in the making.
type answer struct {
	view    *View
	horizon int64 // the later of the two sides'
	turn    Turn
	spans   []span
	size    int // of spans when encoded, at most
	scratch []byte
}

func (a *answer) reply(in message) message {
	switch in.kind {
	case kindOpen, kindRoots:
		todo := a.view.differing(in.roots, in.horizon)
		if todo != 0 && in.kind == kindOpen && a.horizon > in.horizon {
			// The difference may lie wholly between the two horizons.
			return message{kind: kindRoots, horizon: a.horizon, roots: a.view.roots(a.horizon)}
		}
		return a.nextTier(todo)
	case kindBuckets:
		a.compareBuckets(in.tier, in.spans)
	default:
		for _, s := range in.spans {
			a.compareSpan(a.view.bucket(in.tier, s.node), s)
		}
	}
	if len(a.spans) == 0 {
		return a.nextTier(in.todo)
	}
	return message{kind: kindSpans, horizon: a.horizon, tier: in.tier, todo: in.todo, spans: a.spans}
}

// nextTier states the floor and digest of each bucket in the first tier of todo.
func (a *answer) nextTier(todo uint8) message {
	if todo == 0 {
		return message{kind: kindDone}
	}
	tier := Tier(bits.TrailingZeros8(todo))
	out := message{kind: kindBuckets, horizon: a.horizon, tier: tier, todo: todo &^ (1 << tier)}
	for _, s := range a.view.buckets[tier] {
		floor := s.floor(a.horizon)
		if kept := s.between(floor, end()); len(kept) > 0 {
			out.spans = append(out.spans, span{node: s.Node, lo: floor, hi: end(), sum: a.view.cache.digest(s, kept)})
		}
	}
	return out
}

func (a *answer) compareBuckets(tier Tier, theirs []span) {
	for _, t := range theirs {
		s := a.view.bucket(tier, t.node)
		lo := later(t.lo, s.floor(a.horizon))
		if mine := s.between(lo, end()); a.view.cache.digest(s, mine) != t.sum {
			a.describe(t.node, lo, later(lo, end()), mine)
		}
	}
	for _, s := range a.view.buckets[tier] {
		_, stated := slices.BinarySearchFunc(theirs, [32]byte(s.Node), func(t span, n [32]byte) int {
			return compareNodes(t.node, n)
		})
		if !stated {
			a.send(s.between(s.floor(a.horizon), end()))
		}
	}
}

func (a *answer) compareSpan(s tiered, theirs span) {
	mine := s.between(theirs.lo, theirs.hi)
	switch theirs.mode {
	case modeDigest:
		if digestOf(mine) != theirs.sum {
			a.describe(s.Node, theirs.lo, theirs.hi, mine)
		}
	case modeHave:
		a.send(pick(mine, theirs.entries, false))
		if lacking := pick(theirs.entries, mine, false); len(lacking) > 0 {
			a.add(span{node: s.Node, lo: theirs.lo, hi: theirs.hi, mode: modeWant, entries: lacking})
		}
	case modeWant:
		a.send(pick(theirs.entries, mine, true))
	}
}

// pick returns the entries of from that are in set, or those that are not.
func pick(from, set []Entry, in bool) (picked []Entry) {
	for _, e := range from {
		if _, found := slices.BinarySearchFunc(set, e, Compare); found == in {
			picked = append(picked, e)
		}
	}
	return picked
}

// describe tells the other side about a range that differs.
func (a *answer) describe(node [32]byte, lo, hi Entry, mine []Entry) {
	if len(mine) <= maxListed {
		a.add(span{node: node, lo: lo, hi: hi, mode: modeHave, entries: mine})
		return
	}
	for part := range fanOut {
		i, j := len(mine)*part/fanOut, len(mine)*(part+1)/fanOut
		cut := hi
		if j < len(mine) {
			cut = separator(mine[j-1], mine[j])
		}
		a.add(span{node: node, lo: lo, hi: cut, sum: digestOf(mine[i:j])})
		lo = cut
	}
}

// separator returns the bound with the shortest id that is above a and not above b.
func separator(a, b Entry) Entry {
	cut := Entry{MS: b.MS}
	for i := 0; i < len(cut.ID) && Compare(cut, a) <= 0; i++ {
		cut.ID[i] = b.ID[i]
	}
	return cut
}

func (a *answer) add(s span) {
	if a.size > replyBudget || len(a.spans) == maxSpans {
		a.turn.Partial = true
		return
	}
	a.scratch = s.append(a.scratch[:0], true)
	a.size += len(a.scratch)
	a.spans = append(a.spans, s)
}

func (a *answer) send(entries []Entry) {
	for _, e := range entries {
		a.turn.Send = append(a.turn.Send, e.ID)
	}
}
