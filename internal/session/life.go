package session

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// A Subagent is one that has begun and has not said that it is done.
type Subagent struct {
	ID string `json:"id"`
	// Announced is set if its start was seen, so that its end will be too.
	Announced bool `json:"announced,omitempty"`
	// Transcript is where Codex records its end, for which meshd has no hook.
	Transcript string `json:"transcript,omitempty"`
}

// done reports whether the last turn in the subagent's transcript is over.
func (s Subagent) done() bool {
	f, err := os.Open(s.Transcript)
	if err != nil {
		return false
	}
	defer f.Close()
	const tail = 64 << 10
	_, _ = f.Seek(-tail, io.SeekEnd) // A shorter file is read from its start.
	data, _ := io.ReadAll(f)
	last := func(event string) int { return bytes.LastIndex(data, []byte(`"type":"`+event+`"`)) }
	return max(last("task_complete"), last("turn_aborted")) > last("task_started")
}

// noteDeath has a session whose process is gone end when it was last seen. That
// is never saved, since it may come back. Gone remembers what was looked up.
func (r *Record) noteDeath(gone map[sys.ID]bool) {
	if r.Ended != 0 || !isGone(r.Process, gone) {
		return
	}
	r.Ended, r.Died, r.Working, r.Subagents = max(r.Seen, r.Started, 1), true, false, nil
	r.Shown = maps.Clone(r.Shown)
	for id, showing := range r.Shown {
		r.Shown[id] = steer.Showing{At: showing.At, Ended: cmp.Or(showing.Ended, r.Ended)}
	}
}

func isGone(id sys.ID, gone map[sys.ID]bool) bool {
	if _, known := gone[id]; !known {
		gone[id] = id.Gone()
	}
	return gone[id]
}

// NoteClock forgets when the session began if that is yet to come, as after the
// clock was set back. It reports whether it did.
func (r *Record) NoteClock(now time.Time) bool {
	if r.MidRun || r.Started <= now.Add(time.Second).UnixMilli() {
		return false
	}
	r.MidRun = true
	return true
}

// Succeed links the session to an earlier one, for sure or in doubt. Of many
// links it keeps the latest, and those that named reports a line for.
func (r *Record) Succeed(earlier *Record, sure bool, named func(id string) bool) {
	const most = 16
	add := func(to *[]string, ids ...string) {
		for _, id := range ids {
			if id != r.ID && !slices.Contains(*to, id) {
				*to = append(*to, id)
			}
		}
		if over := len(*to) - most; over > 0 {
			*to = append(slices.DeleteFunc(slices.Clone((*to)[:over]), func(id string) bool { return !named(id) }), (*to)[over:]...)
		}
	}
	links := &r.MayFollow
	if sure {
		links = &r.Follows
	}
	add(&r.MayFollow, earlier.MayFollow...)
	add(links, earlier.Follows...)
	add(links, earlier.ID)
	r.Launched, r.MidRun = min(r.Began(), earlier.Began()), r.MidRun || earlier.MidRun
}

// trailLength is how many sessions a trail remembers.
const trailLength = 16

// Trail returns the sessions that were last in a place, such as a terminal or a folder, newest last.
func Trail(dir store.Dir, place string) []string {
	data, _ := store.Read(dir.Path(store.Trails, fileName(place)))
	ids := strings.Fields(string(data))
	return ids[max(0, len(ids)-trailLength):]
}

// Visit makes the session the last of a place's trail. Sessions share a trail
// but no lock, so it is appended to, and only rarely cut back.
func (r *Record) Visit(dir store.Dir, place string) error {
	path, trail := dir.Path(store.Trails, fileName(place)), Trail(dir, place)
	switch {
	case len(trail) > 0 && trail[len(trail)-1] == r.ID:
		return nil
	case store.StampOf(path).Size > 16<<10:
		return store.ReplaceDerived(path, []byte(strings.Join(append(trail, r.ID), "\n")+"\n"))
	}
	return store.AppendDerived(path, []byte(r.ID+"\n"))
}

// LooseSubagents returns the number of its subagents that run with no hook.
func (r *Record) LooseSubagents() int {
	if !r.Unhooked || r.Ended != 0 {
		return 0
	}
	return r.Delegating + r.Detached
}

// WasPausedUntil reports whether a resume, given the lines beside it, oldest first, ended a pause of the session's.
func (r *Record) WasPausedUntil(resume *steer.Message, lines []*steer.Message) bool {
	// The pause to look for is mostly just before the resume, and so is what may have ended it.
	before, _ := slices.BinarySearchFunc(lines, resume, steer.Compare)
	one, then := []*steer.Session{&r.Session}, time.UnixMilli(resume.Arrived)
	held := func(m *steer.Message) bool {
		if !m.Kind.Traits().Holds || !resume.Answers(m) {
			return false
		}
		for _, earlier := range slices.Backward(lines[:before]) {
			if earlier.EndsFor(m, &r.Session) {
				return false
			}
		}
		return len(steer.Force(m, nil, one, then).For) > 0
	}
	for _, m := range slices.Backward(lines[:before]) {
		if held(m) {
			return true
		}
	}
	return len(resume.Ends) > 0 && slices.ContainsFunc(lines[before:], held)
}
