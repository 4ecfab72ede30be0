package ledger

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"meshd/internal/catchup"
	"meshd/internal/line"
	"meshd/membership"
)

// A slot is a line's place in the log.
type slot struct {
	held *line.Held
	// dead is set once the line is pruned. It is on disk until the log is compacted.
	dead bool
	// fresh is set until the line is first judged, if this process was the first to take it up.
	fresh bool
	// indexed is set on a tell that is in the hook's index.
	indexed bool
	// These spare a pass over a large log from looking at each line: it is this node's,
	// it is a lift or has a key, and it names a session.
	own, ends, names bool
}

type bucketKey struct {
	node      membership.Key
	class     line.Class
	localOnly bool
	// spare is set for the steers that are kept only while this machine needs them:
	// those over the quota, and the resumes and lifts that their sender has dropped.
	// They count here, but all nodes must agree on what they offer each other.
	spare bool
}

type bucket struct {
	slots []*slot
	// entries caches the slots for catch-up, and is nil after a change.
	entries []catchup.Entry
}

func keyOf(l *line.Line) bucketKey { return bucketKey{l.Sender, l.Class, l.LocalOnly, false} }

func (k bucketKey) quota() int {
	if k.class == line.Steer {
		return steerQuota
	}
	return otherQuota
}

// byAge is the order in which lines are pruned, the same on every node.
func byAge(a, b *line.Line) int {
	return cmp.Or(cmp.Compare(a.Kept(), b.Kept()), bytes.Compare(a.Hash[:], b.Hash[:]))
}

func (s *bucket) insert(in *slot) {
	i, _ := slices.BinarySearchFunc(s.slots, in, func(a, b *slot) int { return byAge(&a.held.Line, &b.held.Line) })
	s.slots, s.entries = slices.Insert(s.slots, i, in), nil
}

func (s *bucket) remove(i int) *slot {
	gone := s.slots[i]
	s.slots, s.entries = slices.Delete(s.slots, i, i+1), nil
	return gone
}

// leastNeeded returns the place of the line that is to make room. All nodes must
// agree on that, so it is the oldest. But of the tells that no other node has,
// an expired one goes first.
func (s *bucket) leastNeeded(key bucketKey, now int64) int {
	if !key.localOnly || key.class == line.Steer {
		return 0
	}
	return max(0, slices.IndexFunc(s.slots, func(in *slot) bool { return in.held.Expired(time.UnixMilli(now)) }))
}

func (s *bucket) snapshot(key bucketKey) catchup.Bucket {
	if s.entries == nil {
		s.entries = make([]catchup.Entry, len(s.slots))
		for i, slot := range s.slots {
			s.entries[i] = catchup.Entry{ID: slot.held.Hash, MS: slot.held.Kept()}
		}
	}
	out := catchup.Bucket{Node: key.node, Class: 1, Quota: key.quota(), Entries: s.entries}
	if key.class == line.Steer {
		out.Class = 0
	}
	return out
}
