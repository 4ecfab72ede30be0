package limit

import (
	"encoding/binary"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/store"
)

// lingering is how long the repeats of one agent of a session count while only the others make calls.
const lingering = time.Minute

// A Track follows a session's calls. It has a fixed size, holds only hashes, and is written under the session's lock.
type Track struct {
	// since is that of the allowance that it belongs to.
	since uint64
	// calls counts those of each of the 60 seconds up to second.
	second uint64
	calls  [60]uint64
	// ids are those of the latest calls, newest first.
	ids [64]uint64
	// refused names the last few that a line refused. They are not in the record, so that a run of refusals does not rewrite that.
	refused [8]uint64
	// cycles has one for the session and each of its subagents, the latest to make a call first.
	cycles [8]cycle
}

// words returns every field, in the order in which they are stored.
func (t *Track) words() []*uint64 {
	words := append(make([]*uint64, 0, 400), &t.since, &t.second)
	add := func(array []uint64) {
		for i := range array {
			words = append(words, &array[i])
		}
	}
	add(t.calls[:])
	add(t.ids[:])
	add(t.refused[:])
	for i := range t.cycles {
		c := &t.cycles[i]
		words = append(words, &c.agent, &c.at, &c.open, &c.writing, &c.failing, &c.changed, &c.run)
		add(c.last[:])
		add(c.rounds[:])
	}
	return words
}

func (t *Track) decode(data []byte) {
	if words := t.words(); len(data) == 8*len(words) {
		for i, word := range words {
			*word = binary.LittleEndian.Uint64(data[8*i:])
		}
	}
}

func (t *Track) encode(data []byte) []byte {
	for _, word := range t.words() {
		data = binary.LittleEndian.AppendUint64(data, *word)
	}
	return data
}

// ReadTrack returns a session's track as it is, which is empty if it cannot be read.
func ReadTrack(dir store.Dir, id string) *Track {
	t := &Track{}
	data, _ := store.Read(session.TrackFile(dir, id))
	t.decode(data)
	return t
}

// Repeats returns how often a session's latest cycle of calls has come round, as of its last call.
func Repeats(dir store.Dir, r *session.Record) int {
	if r.Allowance.Repeats == 0 {
		return 0
	}
	t := ReadTrack(dir, r.ID)
	return max(t.repeats(time.UnixMilli(int64(t.cycles[0].at))), r.Allowance.Repeats)
}

// Follow changes a session's track, and notes its repeats in the record. It returns the calls of the last minute.
func Follow(dir store.Dir, r *session.Record, now time.Time, change func(*Track)) (callsPerMinute int64) {
	const room = 4096
	t := &Track{}
	// With a disk that takes nothing, only the count is lost.
	_ = store.Rewrite(session.TrackFile(dir, r.ID), make([]byte, room), func(data []byte) []byte {
		t.decode(data)
		t.advance(r.Allowance, now)
		change(t)
		return t.encode(data[:0])
	})
	r.Allowance.Repeats, r.Allowance.Unhooked = t.repeats(now), t.cycles[0].agent == uint64(harness.DigestOf(unreportedAgent))
	for _, n := range t.calls {
		callsPerMinute += int64(n)
	}
	return callsPerMinute
}

// ForgetCycles starts a session's repeats anew. The caller holds its lock.
func ForgetCycles(dir store.Dir, r *session.Record, now time.Time) {
	Follow(dir, r, now, func(t *Track) { clear(t.cycles[:]) })
}

// advance forgets what came before the allowance, and the calls of over a minute ago.
func (t *Track) advance(a session.Allowance, now time.Time) {
	if t.since != uint64(a.Since) {
		*t = Track{since: uint64(a.Since), ids: t.ids, refused: t.refused}
	}
	second := uint64(now.Unix())
	for i := range min(second-t.second, 60) { // A clock that was set back clears them all.
		t.calls[(second-i)%60] = 0
	}
	t.second = second
}

func (t *Track) repeats(now time.Time) (most int) {
	for i, c := range t.cycles {
		if i > 0 && now.Sub(time.UnixMilli(int64(c.at))) > lingering {
			break
		}
		if again := slices.Max(c.rounds[:]); again > 0 {
			most = max(most, int(again)+1)
		}
	}
	return most
}

// Has reports whether the call with an id has been counted lately.
func (t *Track) Has(call string) bool {
	return call != "" && slices.Contains(t.ids[:], uint64(harness.DigestOf(call)))
}

// Refuse notes that the line with an id has refused the call with a name.
func (t *Track) Refuse(line, name string) {
	copy(t.refused[1:], t.refused[:])
	t.refused[0] = uint64(harness.DigestOf(line, name))
}

// Refused reports whether that is among the last few refusals.
func (t *Track) Refused(line, name string) bool {
	return slices.Contains(t.refused[:], uint64(harness.DigestOf(line, name)))
}

func (t *Track) note(call string) {
	if call != "" {
		copy(t.ids[1:], t.ids[:])
		t.ids[0] = uint64(harness.DigestOf(call))
	}
}

// Skip notes a call that is not to be counted, whatever its harness says of it later.
func (t *Track) Skip(agent string, e *harness.Event, now time.Time) {
	t.note(e.Call)
	if c := t.cycleOf(agent, now); c.open == uint64(e.CallDigest()) {
		c.open = 0
	}
}

// Begin notes a call that will have no event if it fails. If the one before it has had none, that has failed.
func (t *Track) Begin(agent string, e *harness.Event, now time.Time) {
	t.note(e.Call)
	c := t.cycleOf(agent, now)
	if c.open != 0 {
		t.calls[t.second%60]++
		c.add(c.open, now)
	}
	c.open = uint64(e.CallDigest())
	if e.Waits() {
		*c = cycle{agent: c.agent, at: c.at}
	}
}

// End counts a call that has ended, or that was refused.
func (t *Track) End(agent string, e *harness.Event, now time.Time) {
	t.calls[t.second%60]++
	t.Skip(agent, e, now)
	t.cycles[0].end(e, now)
}

// cycleOf returns an agent's cycle, and makes it the first. A new one takes the place of another.
func (t *Track) cycleOf(agent string, now time.Time) *cycle {
	own := cycle{agent: uint64(harness.DigestOf(agent)), at: uint64(now.UnixMilli())}
	i := slices.IndexFunc(t.cycles[:], func(c cycle) bool { return c.agent == own.agent })
	if i < 0 {
		i = t.spare(now)
	} else {
		own = t.cycles[i]
	}
	copy(t.cycles[1:i+1], t.cycles[:i])
	t.cycles[0] = own
	return &t.cycles[0]
}

// spare returns the cycle that is least missed. While all are in use it is the newest of the shortest, since
// more agents than cycles would otherwise push each other out in turn, and none would be counted.
func (t *Track) spare(now time.Time) int {
	spare := len(t.cycles) - 1
	if now.Sub(time.UnixMilli(int64(t.cycles[spare].at))) > lingering {
		return spare
	}
	for i, c := range slices.Backward(t.cycles[:]) {
		if c.run <= t.cycles[spare].run {
			spare = i
		}
	}
	return spare
}
