package admission

import (
	"slices"
	"time"

	"meshd/steer"
)

// Tombstone is what is left of the resumes and lifts that the log has had to
// drop. It keeps what they ended from counting again.
type Tombstone struct {
	// Before is the date up to which no steer counts, and Ended has the ids of
	// the lines that stay ended whatever their date.
	Before int64
	Ended  map[string]bool
}

// Evicted is the one rule of eviction. Given the steers that would count, oldest
// first, it returns the ids of those that do not: all but the newest [Keep],
// those past their TTL and slack, and those that a line which is gone had ended.
func Evicted(sorted []*Admission, gone Tombstone, now time.Time) map[string]bool {
	evicted, ended := map[string]bool{}, map[string]bool{}
	stale := now.Add(-steer.TTL - steer.Slack).UnixMilli()
	for i, a := range sorted {
		overLimit := i < len(sorted)-Keep
		buried := gone.Before != 0 && a.MS <= gone.Before || a.Kind.Traits().Holds && (gone.Ended[a.ID] || ended[a.ID])
		if !overLimit && !buried && a.Kept() >= stale {
			continue
		}
		evicted[a.ID] = true
		// The pauses that a resume ends by id are dated after it, and must go with it.
		for _, id := range a.Ends {
			ended[id] = ended[id] || !a.Idle
		}
	}
	return evicted
}

// Threshold returns the date that a new steer must be after if it is not to be
// evicted at once, as when a faster clock has filled the admissions. The steers
// held are given oldest first.
func Threshold(held []*steer.Message, gone Tombstone, now time.Time) int64 {
	ms := gone.Before
	admitted := slices.DeleteFunc(slices.Clone(held), func(m *steer.Message) bool { return m.Role == "" })
	if len(admitted) >= Keep {
		ms = max(ms, admitted[len(admitted)-Keep].MS)
	}
	return min(ms, now.Add(steer.Skew).UnixMilli())
}
