package ledger

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// log is messages.jsonl in memory.
type log struct {
	// self is this node's key.
	self     membership.Key
	lines    tail
	arrivals arrivals
	// unrecorded has the lines that passed the checks here, and have no arrival on disk.
	unrecorded []*slot
	byHash     map[[32]byte]*slot
	// order has the slots as they lie on disk, dead ones too.
	order   []*slot
	buckets map[bucketKey]*bucket
	// sorted has the live steers, oldest first, and waiting the other lines that reach new sessions too.
	sorted, waiting []*slot
	// texts has one copy of each key, grant and kind that the lines name.
	texts map[string]string
	// unsynced is set while the file may have lines that are not on disk, and unlisted while its folder may not have it.
	unsynced, unlisted bool
	// lost has the ids of the lines that the disk has failed to take. Only writing the file anew puts that right.
	lost map[string]bool
	// spoilt is set if the file has what must not wait to go: damage, or a line that is unwanted.
	spoilt bool
	// live is the bytes that the live lines take. The rest of the file is waste.
	live int64
	// steerPruned is set if a steer died since the last settling.
	steerPruned bool
	// keeps has the latest keep line of each bucket that has one.
	keeps map[bucketKey]*slot
	// unswept is set if a line has become spare since the spare ones were last judged.
	unswept    bool
	tombstones tombstones
}

func newLog(dir store.Dir) *log {
	g := &log{lines: tail{path: dir.Path(store.Log), most: readSize}, arrivals: arrivals{tail: tail{path: dir.Path(store.Arrivals)}}, tombstones: tombstones{path: dir.Path(store.Tombstones)}}
	g.reset()
	return g
}

func (g *log) reset() {
	for _, s := range g.order {
		s.dead = true
	}
	g.byHash, g.buckets, g.order, g.live = map[[32]byte]*slot{}, map[bucketKey]*bucket{}, nil, 0
	g.sorted, g.waiting, g.texts, g.keeps = nil, nil, map[string]string{}, map[bucketKey]*slot{}
}

// refresh reads what was added to the file, or all of it if it was replaced. A
// line with no arrival is an interrupted commit, or was added by hand: it is
// kept only if it passes check.
func (g *log) refresh(locked bool, now time.Time, check func(raw []byte) *line.Line, took func(*slot)) (whole bool, err error) {
	before := g.byHash
	for more := true; more && err == nil; more = g.lines.more {
		var anew bool
		anew, err = g.readSome(before, locked, now, check, took)
		whole = whole || anew
	}
	if err == nil {
		g.recordArrivals(locked, took)
	}
	if whole {
		g.arrivals.shrink()
	}
	return whole, err
}

// readSome reads the file's next part. Before has the lines that were held when the reading began.
func (g *log) readSome(before map[[32]byte]*slot, locked bool, now time.Time, check func(raw []byte) *line.Line, took func(*slot)) (whole bool, err error) {
	data, whole, err := g.lines.read(locked)
	if err != nil || len(data) == 0 && !whole && len(g.unrecorded) == 0 {
		return false, err
	}
	// Their writer may have been killed before it had waited for the disk.
	g.unsynced, g.unlisted = g.unsynced || len(data) > 0, g.unlisted || whole
	if whole {
		g.reset()
		g.arrivals.rewind()
		g.tombstones.load()
	}
	if err := g.arrivals.refresh(locked); err != nil {
		g.lines.rewind()
		return whole, err
	}
	for raw := range bytes.Lines(data) {
		if raw = bytes.TrimSpace(raw); len(raw) == 0 {
			continue
		}
		l, damage := line.Parse(raw)
		came, checked := g.arrivals.claim(l.ID, checksum(l.Raw))
		if checked = checked && damage == nil; !checked && g.byHash[l.Hash] == nil {
			l = check(l.Raw)
		}
		if l == nil || g.byHash[l.Hash] != nil {
			g.spoilt = true
			continue
		}
		old := before[l.Hash]
		if old != nil {
			came = cmp.Or(came, old.held.Arrived)
		}
		l.Arrived = cmp.Or(came, now.UnixMilli())
		in := g.add(l, !checked)
		if !checked {
			g.unrecorded = append(g.unrecorded, in)
		}
		if old != nil && old.held.Arrived == l.Arrived {
			in.held, in.fresh = old.held, old.fresh // It is no news.
		}
		took(in)
	}
	return whole, nil
}

// recordArrivals settles when each line without an arrival came. Its writer may
// have said so since; if not, and the lock shows that none is at work, it came
// when it was first seen here.
func (g *log) recordArrivals(locked bool, took func(*slot)) {
	var data []byte
	g.unrecorded = slices.DeleteFunc(g.unrecorded, func(s *slot) bool {
		came, checked := g.arrivals.claim(s.held.ID, checksum(s.held.Raw))
		if checked {
			next := *s.held
			next.Arrived = came
			s.held = &next
			took(s)
		} else if locked && !s.dead {
			data = appendArrival(data, &s.held.Line)
		}
		return checked || locked
	})
	if len(data) > 0 {
		_ = g.arrivals.append(data, store.AppendDerived) // or the next writer checks them again
	}
}

// find returns the line with the given id, or nil.
func (g *log) find(id string) *line.Held {
	if hash, err := membership.ParseID(id); err == nil && g.byHash[hash] != nil {
		return g.byHash[hash].held
	}
	return nil
}

// wants reports whether a line is new, and would not be pruned at once for its age.
func (g *log) wants(l *line.Line, now time.Time) bool {
	if g.byHash[l.Hash] != nil || l.Kept() < stale(now) {
		return false
	}
	s := g.buckets[keyOf(l)]
	return s == nil || len(s.slots) < keyOf(l).quota() || byAge(l, &s.slots[0].held.Line) > 0
}

// dropped reports whether its sender's latest keep line has done away with a line.
func (g *log) dropped(l *line.Line) bool {
	last := g.keeps[keyOf(l)]
	switch {
	case last == nil:
		return false
	case l.Keep != nil:
		return steer.Compare(&l.Message, &last.held.Message) < 0
	}
	return last.held.Keep.Drops(l)
}

// append adds new lines to the file with one write. It is for sync to wait for the disk.
func (g *log) append(lines []*line.Line, now time.Time, took func(*slot)) error {
	if len(lines) == 0 {
		return nil
	}
	var data, arrivals []byte
	for _, l := range lines {
		l.Arrived = now.UnixMilli()
		data, arrivals = append(append(data, l.Raw...), '\n'), appendArrival(arrivals, l)
	}
	if err := g.lines.append(data, store.AppendDerived); err != nil {
		return err
	}
	isNewFile := g.lines.stamp.Size == int64(len(data))
	g.unsynced, g.unlisted = true, g.unlisted || isNewFile
	_ = g.arrivals.append(arrivals, store.AppendDerived) // or the next writer checks them again
	for _, l := range lines {
		took(g.add(l, true))
	}
	return nil
}

func (g *log) add(l *line.Line, fresh bool) *slot {
	h := &line.Held{Line: *l}
	in := &slot{held: h, fresh: fresh}
	in.own, in.ends, in.names = h.Sender == g.self, h.Kind == steer.Lift || h.Key != "", h.To.Session != ""
	h.Node, h.Grant = g.shared(h.Node), g.shared(h.Grant)
	h.Raw = bytes.Clone(l.Raw) // Else one line would keep all that was read with it in memory.
	if h.Kind.Known() {
		h.Kind = steer.Kind(g.shared(string(h.Kind)))
	}
	g.byHash[l.Hash], g.order, g.live = in, append(g.order, in), g.live+int64(len(h.Raw)+1)
	if isSteer(&h.Line) {
		i, _ := slices.BinarySearchFunc(g.sorted, in, byDate)
		g.sorted = slices.Insert(g.sorted, i, in)
	} else if h.AlsoNew {
		g.waiting = append(g.waiting, in)
	}
	if l.Keep != nil && !g.dropped(l) {
		g.keeps[keyOf(l)] = in
		g.reshelve(keyOf(l), l.Arrived)
	}
	g.shelve(in, l.Arrived)
	return in
}

// isSteer reports whether a line belongs in sorted.
func isSteer(l *line.Line) bool { return l.Class == line.Steer && l.Keep == nil }

func byDate(a, b *slot) int { return steer.Compare(&a.held.Message, &b.held.Message) }

func (g *log) shared(text string) string {
	if _, ok := g.texts[text]; !ok {
		g.texts[text] = text
	}
	return g.texts[text]
}

// shelve puts a line into its bucket, and takes one out if that is then over its quota.
func (g *log) shelve(in *slot, now int64) {
	key, out := keyOf(&in.held.Line), in
	dropped := g.dropped(&in.held.Line)
	if !dropped {
		b := g.bucket(key)
		if b.insert(in); len(b.slots) <= key.quota() {
			return
		}
		out = b.remove(b.leastNeeded(key, now))
	}
	// The sender cannot know all that its resume or lift has ended here.
	if traits := out.held.Kind.Traits(); traits.Ends || traits.Steers && !dropped {
		key.spare, g.unswept = true, true
		g.bucket(key).insert(out)
		return
	}
	g.kill(out)
}

// reshelve decides anew which of a bucket's lines are offered, which are spare and which go.
func (g *log) reshelve(key bucketKey, now int64) {
	spare := key
	spare.spare = true
	slots := slices.Concat(g.bucket(spare).slots, g.bucket(key).slots)
	delete(g.buckets, spare)
	delete(g.buckets, key)
	for _, s := range slots {
		g.shelve(s, now)
	}
}

func (g *log) bucket(key bucketKey) *bucket {
	if g.buckets[key] == nil {
		g.buckets[key] = &bucket{}
	}
	return g.buckets[key]
}

func (g *log) kill(s *slot) {
	s.dead, g.live = true, g.live-int64(len(s.held.Raw)+1)
	if isSteer(&s.held.Line) {
		i, _ := slices.BinarySearchFunc(g.sorted, s, byDate)
		g.sorted, g.steerPruned = slices.Delete(g.sorted, i, i+1), true
	} else if key := keyOf(&s.held.Line); g.keeps[key] == s {
		delete(g.keeps, key)
	}
	delete(g.byHash, s.held.Hash)
}

func stale(now time.Time) int64 { return now.Add(-steer.TTL - steer.Slack).UnixMilli() }

// expire prunes the lines that are past their TTL and slack.
func (g *log) expire(now time.Time) {
	for key, s := range g.buckets {
		for len(s.slots) > 0 && s.slots[0].held.Kept() < stale(now) {
			g.kill(s.remove(0))
		}
		if len(s.slots) == 0 {
			delete(g.buckets, key)
		}
	}
	g.tombstones.expire(stale(now))
}

// discard prunes the lines that are unwanted.
func (g *log) discard(unwanted func(*line.Held) bool) {
	for _, s := range g.buckets {
		for i := len(s.slots) - 1; i >= 0; i-- {
			if unwanted(s.slots[i].held) {
				g.kill(s.remove(i))
				g.spoilt = true
			}
		}
	}
}
