package limit

import (
	"slices"
	"time"

	"meshd/internal/session"
	"meshd/internal/store"
)

// Gap is the longest between two sessions of one loop. After a longer one the next has an allowance of its own, unless the last is held.
const Gap = time.Hour

// Predecessor returns the last session before a new one in one of the places, or nil.
// One that is known to be at work beside it is passed over, unless it is held.
func Predecessor(dir store.Dir, r *session.Record, places []string) *session.Record {
	for _, place := range places {
		for _, id := range slices.Backward(session.Trail(dir, place)) {
			earlier, _ := session.Read(dir, id)
			if earlier == nil || id == r.ID {
				continue
			}
			beside := earlier.Working && earlier.Proven && earlier.Process != r.Process && !earlier.Process.Gone()
			if !beside || earlier.Trip.Rule != "" {
				return earlier
			}
		}
	}
	return nil
}

// Inherit gives a new session what is left of an earlier one's allowance, and its hold if it has one. It reports whether it did.
func (v *Review) Inherit(r, earlier *session.Record) bool {
	earlier.Private = r.Private
	since := earlier.Allowance.Since
	v.Renew(earlier, v.Steers.Latest(&earlier.Session, v.Now))
	lapsed := earlier.Trip.Rule == "" && (earlier.Allowance.Rested || v.Now.Sub(time.UnixMilli(earlier.Seen)) >= Gap)
	if lapsed || earlier.Allowance.Since != since {
		return false
	}
	tokens, _ := earlier.Tokens(v.Dir)
	r.Trip, r.Allowance = earlier.Trip, earlier.Allowance
	r.Allowance.Tokens += tokens
	r.Allowance.Scripted, r.Allowance.Rested, r.Allowance.FreedBy, r.Allowance.FreedFrom = true, false, "", ""
	return true
}

// CopyTrack has a new session's calls counted on from an earlier one's.
func CopyTrack(dir store.Dir, from, to string) error {
	t := ReadTrack(dir, from)
	t.ids = [64]uint64{} // The new session may use them again.
	return store.ReplaceDerived(session.TrackFile(dir, to), t.encode(nil))
}
