package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// tombstones remembers, for each grant, the newest resume that its sender's
// quota pushed out of the log. No pause older than such a resume is admitted, or
// the pause that it ended would come back. But a teammate's resume of only a lane
// or a session must not end this machine's own pauses, so it is remembered apart.
type tombstones struct {
	path    string
	resumes []*steer.Message
}

// raise merges a resume or lift into its grant's tombstone, whose Ends are the
// lines that were ended by id, which its date does not cover.
func (f *tombstones) raise(m *steer.Message, ends []string) {
	order := steer.Order{Kind: steer.Resume}
	if m.Kind == steer.Lift {
		order.Kind = steer.Lift
	} else if !m.To.Whole() {
		order.To.Lane = "some"
	}
	i := slices.IndexFunc(f.resumes, func(r *steer.Message) bool {
		return r.Node == m.Node && r.Grant == m.Grant && r.Kind == order.Kind && r.To == order.To
	})
	if i < 0 {
		if i = len(f.resumes); i == steerQuota {
			return
		}
		f.resumes = append(f.resumes, &steer.Message{Order: order, Node: m.Node, Grant: m.Grant})
	}
	r := f.resumes[i]
	r.MS, r.Outlast = max(r.MS, m.MS), max(r.Outlast, m.Outlast)
	if len(ends) > 0 {
		r.Ends = slices.Compact(slices.Sorted(slices.Values(append(r.Ends, ends...))))
	}
}

// sum adds up the tombstones whose senders may still steer.
func (f *tombstones) sum(policy admission.Policy, now time.Time) admission.Tombstone {
	sum := admission.Tombstone{Ended: map[string]bool{}}
	for _, r := range f.resumes {
		verdict := policy.Judge(r, now)
		if verdict.State != admission.Confirmed {
			continue
		}
		for _, id := range r.Ends {
			sum.Ended[id] = true
		}
		// Its own date, not Outlast, which could be above every steer to come.
		if r.Kind == steer.Resume {
			sum.Before = max(sum.Before, r.MS)
		}
		if r.Kind == steer.Resume && (r.To.Lane == "" || verdict.Role == steer.Local) {
			sum.OwnBefore = max(sum.OwnBefore, r.MS)
		}
	}
	return sum
}

// keepTombstones takes in what the quotas pushed out. Only a line that counted
// leaves a tombstone, so that a member cannot use up the room for them.
func (l *Ledger) keepTombstones(now time.Time) {
	g := l.log
	if len(g.pushedOut) == 0 {
		return
	}
	// Whatever share says now: it may be turned on again.
	policy := l.policyUnder(l.team.Roster())
	for _, m := range g.pushedOut {
		if policy.Judge(m, now).State != admission.Confirmed {
			continue
		}
		switch {
		case !m.To.Reaches(policy.Self, m.Node):
		case m.Kind == steer.Lift:
			g.tombstones.raise(m, []string{m.Lifts})
		default:
			g.tombstones.raise(m, m.Ends)
		}
	}
	g.pushedOut = nil
	for _, r := range g.tombstones.resumes {
		r.Ends = slices.DeleteFunc(r.Ends, func(id string) bool { return g.find(id) == nil })
	}
}

func (f *tombstones) expire(before int64) {
	f.resumes = slices.DeleteFunc(f.resumes, func(r *steer.Message) bool { return r.Kept() < before })
}

func (f *tombstones) load() {
	var saved []*steer.Message
	if data, _ := store.Read(f.path); json.Unmarshal(data, &saved) == nil {
		for _, r := range slices.DeleteFunc(saved, func(r *steer.Message) bool { return r == nil }) {
			f.raise(r, r.Ends)
		}
	}
}

func (f *tombstones) save() error {
	if len(f.resumes) == 0 {
		return store.Remove(f.path)
	}
	data, err := json.Marshal(f.resumes)
	if err != nil {
		return err
	}
	return store.Replace(f.path, data)
}
