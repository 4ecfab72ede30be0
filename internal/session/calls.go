package session

import (
	"encoding/binary"
	"time"

	"meshd/internal/store"
)

// A session's calls are kept as instants of 8 bytes each, in a file of their
// own, so that counting one neither rewrites its record nor wakes the daemon.
// The start of a turn is kept there too, as a negative instant.
const (
	callSize = 8
	// maxCalls is the most that are counted in a minute.
	maxCalls = 2048
)

func (r *Record) callsFile(dir store.Dir) string { return dir.Path(store.Calls, fileName(r.ID)) }

// CountCall notes a tool call that has ended. The caller holds the session's lock.
func (r *Record) CountCall(dir store.Dir, ms int64) error {
	path, call := r.callsFile(dir), binary.BigEndian.AppendUint64(nil, uint64(ms))
	if size := store.StampOf(path).Size; size >= 2*maxCalls*callSize || size%callSize != 0 {
		data, _ := store.Read(path)
		whole := len(data) - len(data)%callSize
		return store.ReplaceDerived(path, append(data[max(0, whole-maxCalls*callSize):whole], call...))
	}
	return store.AppendRaw(path, call)
}

// CountTurn notes that a turn has begun. The caller holds the session's lock.
func (r *Record) CountTurn(dir store.Dir, ms int64) error { return r.CountCall(dir, -ms) }

// WasCalling reports whether one of the session's tool calls may have been running at an instant.
func (r *Record) WasCalling(dir store.Dir, ms int64) bool {
	open := r.Working || len(r.Subagents) > 0
	if ms < r.Started || !open && ms > r.Seen+time.Minute.Milliseconds() {
		return false
	}
	data, _ := store.Read(r.callsFile(dir))
	for ; len(data) >= callSize; data = data[callSize:] {
		if next := int64(binary.BigEndian.Uint64(data)); max(next, -next) >= ms {
			return next > 0
		}
	}
	// A call that is cut short has no end of its own, but the end of its turn renews Seen.
	return open || ms <= r.Seen
}

// Calls returns the number of calls in the minute before now, and when the last of them was.
func (r *Record) Calls(dir store.Dir, now time.Time) (n int, last int64) {
	from := now.Add(-time.Minute).UnixMilli()
	if r.Seen < from-time.Minute.Milliseconds() { // A call would have renewed that.
		return 0, 0
	}
	data, _ := store.Read(r.callsFile(dir))
	for ; len(data) >= callSize; data = data[callSize:] {
		if ms := int64(binary.BigEndian.Uint64(data)); ms > from && ms <= now.Add(time.Second).UnixMilli() {
			n, last = n+1, max(last, ms)
		}
	}
	return n, last
}
