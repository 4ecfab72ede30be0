package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// floors remembers, for each grant, the newest resume that its sender's quota
// pushed out of the log. No pause older than such a resume is admitted, or the
// pause that it ended would come back. The limit on admissions has usually
// removed those pauses already, but not if the lines that pushed the resume out
// do not count.
type floors struct {
	path    string
	resumes []*steer.Message
}

func (f *floors) raise(m *steer.Message) {
	if m.Kind != steer.Resume && m.Kind != steer.Lift {
		return
	}
	stub := &steer.Message{ID: m.ID, Order: steer.Order{Kind: m.Kind}, Node: m.Node, Grant: m.Grant, MS: m.MS, Outlast: m.Outlast}
	i := slices.IndexFunc(f.resumes, func(r *steer.Message) bool { return r.Node == m.Node && r.Grant == m.Grant })
	switch {
	case i < 0 && len(f.resumes) < steerQuota:
		f.resumes = append(f.resumes, stub)
	case i >= 0 && f.resumes[i].Kept() < m.Kept():
		f.resumes[i] = stub
	}
}

// level returns the date up to which steers are not admitted.
func (f *floors) level(policy admission.Policy, now time.Time) (ms int64) {
	for _, r := range f.resumes {
		if policy.Judge(r, now).State == admission.Confirmed {
			// Its own date, not Outlast, which could be above every steer to come.
			ms = max(ms, r.MS)
		}
	}
	return ms
}

func (f *floors) expire(before int64) {
	f.resumes = slices.DeleteFunc(f.resumes, func(r *steer.Message) bool { return r.Kept() < before })
}

func (f *floors) load() {
	var saved []*steer.Message
	if data, _ := store.Read(f.path); json.Unmarshal(data, &saved) == nil {
		for _, r := range slices.DeleteFunc(saved, func(r *steer.Message) bool { return r == nil }) {
			f.raise(r)
		}
	}
}

func (f *floors) save() error {
	if len(f.resumes) == 0 {
		return store.Remove(f.path)
	}
	data, err := json.Marshal(f.resumes)
	if err != nil {
		return err
	}
	return store.Replace(f.path, data)
}
