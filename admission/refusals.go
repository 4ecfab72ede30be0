package admission

import (
	"bytes"
	"encoding/json"
	"strings"

	"meshd/internal/store"
	"meshd/steer"
)

// Refusal records a line that did not count. For a forged line, all but the
// reason is only what the line claimed.
type Refusal struct {
	ID     string     `json:"id"`
	Kind   steer.Kind `json:"kind"`
	Node   string     `json:"node"`
	Reason string     `json:"reason"`
	MS     int64      `json:"ms"`
}

// Refusals is a store's bounded log of refused lines.
type Refusals struct {
	path   string
	stamp  store.Stamp
	logged map[Refusal]bool
}

// OpenRefusals returns the refusal log of the given store.
func OpenRefusals(dir string) *Refusals {
	return &Refusals{path: store.Dir(dir).Path(store.Dropped)}
}

// List returns the refusals, oldest first. A damaged line is passed over.
func (r *Refusals) List() ([]Refusal, error) {
	data, err := store.Read(r.path)
	var list []Refusal
	for line := range store.Lines(data) {
		var refusal Refusal
		if json.Unmarshal(line, &refusal) == nil {
			list = append(list, refusal)
		}
	}
	return list, err
}

// Log records each refusal that is not in the log already. It fails quietly:
// a refusal that cannot be logged must not hold up the lines that count.
func (r *Refusals) Log(refusals ...Refusal) {
	if len(refusals) == 0 {
		return
	}
	if r.logged == nil || r.stamp != store.StampOf(r.path) {
		r.logged = map[Refusal]bool{}
		list, _ := r.List()
		for _, refusal := range list {
			r.logged[refusal] = true
		}
	}
	var data []byte
	for _, refusal := range refusals {
		refusal.ID, refusal.Node = clip(refusal.ID, 64), clip(refusal.Node, 64)
		refusal.Kind, refusal.Reason = steer.Kind(clip(string(refusal.Kind), 32)), clip(refusal.Reason, maxReason)
		if line, err := json.Marshal(refusal); err == nil && !r.logged[refusal] {
			r.logged[refusal] = true
			data = append(append(data, line...), '\n')
		}
	}
	if len(data) > 0 && store.AppendDerived(r.path, data) != nil {
		r.logged = nil
	}
	r.stamp = store.StampOf(r.path)
	if r.stamp.Size >= 2*refusalBytes {
		r.halve()
	}
}

func (r *Refusals) halve() {
	r.logged = nil
	if data, err := store.Read(r.path); err == nil && len(data) > refusalBytes {
		_, newer, _ := bytes.Cut(data[len(data)-refusalBytes:], []byte{'\n'})
		_ = store.ReplaceDerived(r.path, newer)
	}
}

func clip(s string, n int) string { return strings.ToValidUTF8(s[:min(len(s), n)], "") }
