package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// tombstones is floors.json, in which releases 1 and 2 summed up the resumes and
// lifts that they pruned. It is obeyed until it has expired, and never added to.
// A resume whose address has a lane stands for resumes of less than a whole machine.
type tombstones struct {
	path    string
	resumes []*steer.Message
}

// heldBack is what the tombstones keep from counting again.
type heldBack struct {
	// before is the date up to which no other machine's pause counts, and
	// ownBefore the same for this machine's own.
	before, ownBefore int64
	// ended has the ids of the lines that stay ended whatever their date.
	ended map[string]bool
}

func (b heldBack) hasPause(m *steer.Message) bool {
	before := b.before
	if m.Role == steer.Local {
		before = b.ownBefore
	}
	return m.Kind.Traits().Holds && (m.MS <= before || b.ended[m.ID])
}

// sum adds up the tombstones whose senders may still steer.
func (f *tombstones) sum(policy admission.Policy, now time.Time) heldBack {
	sum := heldBack{ended: map[string]bool{}}
	for _, r := range f.resumes {
		verdict := policy.Judge(r, now)
		if verdict.State != admission.Confirmed {
			continue
		}
		for _, id := range r.Ends {
			sum.ended[id] = true
		}
		// Its own date, not Outlast, which could be above every steer to come.
		if r.Kind == steer.Resume {
			sum.before = max(sum.before, r.MS)
		}
		if r.Kind == steer.Resume && (r.To.Lane == "" || verdict.Role == steer.Local) {
			sum.ownBefore = max(sum.ownBefore, r.MS)
		}
	}
	return sum
}

func (f *tombstones) expire(before int64) {
	f.resumes = slices.DeleteFunc(f.resumes, func(r *steer.Message) bool { return r.Kept() < before })
}

func (f *tombstones) load() {
	f.resumes = nil
	var saved []*steer.Message
	if data, _ := store.Read(f.path); json.Unmarshal(data, &saved) == nil {
		f.resumes = slices.DeleteFunc(saved, func(r *steer.Message) bool { return r == nil })
	}
}

// tidy removes the file once all in it has expired.
func (f *tombstones) tidy() error {
	if len(f.resumes) > 0 {
		return nil
	}
	return store.Remove(f.path)
}
