package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/catchup"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// Lines returns the lines held, in the order of their arrival.
func (l *Ledger) Lines() []*Held {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := make([]*Held, 0, len(l.log.byHash))
	for _, s := range l.log.order {
		if !s.dead {
			lines = append(lines, s.held)
		}
	}
	return lines
}

// Steers returns the steers that count here, expired ones too, oldest first.
func (l *Ledger) Steers() []*Held {
	l.mu.Lock()
	defer l.mu.Unlock()
	var steers []*Held
	for s := range l.log.steers {
		if s.held.Counts() {
			steers = append(steers, s.held)
		}
	}
	slices.SortFunc(steers, func(a, b *Held) int { return steer.Compare(&a.Message, &b.Message) })
	return steers
}

// Line returns the line with the given id, or nil.
func (l *Ledger) Line(id [32]byte) *Held {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.log.byHash[id]; s != nil {
		return s.held
	}
	return nil
}

// Find returns the line whose id starts with prefix.
func (l *Ledger) Find(prefix string) (*Held, error) {
	clean := strings.ToLower(strings.Trim(prefix, " \t\r\n()"))
	if id, err := membership.ParseID(clean); err == nil {
		if h := l.Line(id); h != nil {
			return h, nil
		}
	}
	found := slices.DeleteFunc(l.Lines(), func(h *Held) bool { return clean == "" || !strings.HasPrefix(h.ID, clean) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no line has an id that starts with %q\nhint: meshd log lists the lines held", prefix)
	case 1:
		return found[0], nil
	}
	var candidates []string
	for _, h := range found[:min(len(found), 10)] {
		candidates = append(candidates, fmt.Sprintf("%.12s (%s from %s)", h.ID, steer.Printable(string(h.Kind)), h.Name))
	}
	return nil, fmt.Errorf("%q is the start of %d ids: %s", prefix, len(found), strings.Join(candidates, ", "))
}

// Buckets returns the current members' lines that may leave this machine, and
// the date before which it wants none.
func (l *Ledger) Buckets() (buckets []catchup.Bucket, horizon int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if roster := l.shared(); roster != nil {
		for key, s := range l.log.buckets {
			if _, ok := roster.Member(key.node); ok && !key.localOnly {
				buckets = append(buckets, s.snapshot(key))
			}
		}
	}
	slices.SortFunc(buckets, func(a, b catchup.Bucket) int { return cmp.Or(bytes.Compare(a.Node[:], b.Node[:]), a.Class-b.Class) })
	return buckets, l.opts.Now().Add(-steer.TTL).UnixMilli()
}

// Refusals returns the refusal log.
func (l *Ledger) Refusals() ([]admission.Refusal, error) {
	return admission.OpenRefusals(string(l.dir)).List()
}

// Damaged counts the lines of the log's file that cannot be parsed. The next
// transaction removes them.
func Damaged(data []byte) (n int) {
	for raw := range bytes.Lines(data) {
		if raw = bytes.TrimSpace(raw); len(raw) > 0 {
			if _, err := line.Parse(raw); err != nil {
				n++
			}
		}
	}
	return n
}
