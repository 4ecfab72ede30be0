package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// Admission is a steer that counts on this machine, under its Role.
type Admission struct {
	steer.Message
	// Idle is set if no session here is to feel it: it is addressed to another
	// machine, or it was lifted.
	Idle bool `json:"idle,omitempty"`
}

// Book is a store's admissions. Changes are made in memory, so that one
// [Book.Save] can cover a whole batch.
type Book struct {
	path    string
	entries map[string]*entry
	// order has the entries oldest first, or is nil after one has gone.
	order []*entry
	// saved is what the file held when it had the stamp, and buffer room for the next save.
	saved, buffer []byte
	stamp         store.Stamp
}

type entry struct {
	Admission
	line []byte
}

// NewBook returns an empty book that will be saved in the given store.
func NewBook(dir string) *Book {
	return &Book{path: store.Dir(dir).Path(store.Admitted), entries: map[string]*entry{}}
}

// OpenBook reads a store's admissions. A damaged line is passed over.
func OpenBook(dir string) (*Book, error) {
	b := NewBook(dir)
	data, err := store.Read(b.path)
	for line := range store.Lines(data) {
		e := &entry{line: line}
		if json.Unmarshal(line, &e.Admission) == nil && e.ID != "" && e.Role.Steers() {
			b.entries[e.ID] = e
		}
	}
	return b, err
}

// Admit adds admissions, or brings them up to date, and then drops those that
// are past their TTL and slack. It returns how many came and went.
func (b *Book) Admit(now time.Time, admissions ...Admission) (came, went int) {
	fresh := map[string]bool{}
	for _, a := range admissions {
		old, held := b.entries[a.ID]
		if !held {
			fresh[a.ID] = true
		}
		if held && old.Role == a.Role && old.Name == a.Name && old.Idle == a.Idle && old.Arrived == a.Arrived && old.Lag == a.Lag {
			continue
		}
		e := &entry{Admission: a}
		b.entries[a.ID] = e
		if n := len(b.order); !held && n > 0 && steer.Compare(&b.order[n-1].Message, &e.Message) < 0 {
			b.order = append(b.order, e)
		} else {
			b.order = nil
		}
	}
	stale := now.Add(-steer.TTL - steer.Slack).UnixMilli()
	b.Retain(func(a *Admission) bool {
		if a.Kept() >= stale {
			return true
		}
		if !fresh[a.ID] {
			went++
		}
		delete(fresh, a.ID)
		return false
	})
	return len(fresh), went
}

// Retain removes the admissions that no longer count, and returns how many went.
func (b *Book) Retain(counts func(*Admission) bool) (went int) {
	before := len(b.entries)
	b.order = slices.DeleteFunc(b.sorted(), func(e *entry) bool {
		goes := !counts(&e.Admission)
		if goes {
			delete(b.entries, e.ID)
		}
		return goes
	})
	return before - len(b.entries)
}

// Roles returns the role of each admission, by id.
func (b *Book) Roles() map[string]steer.Role {
	roles := make(map[string]steer.Role, len(b.entries))
	for id, e := range b.entries {
		roles[id] = e.Role
	}
	return roles
}

// Active returns the unexpired steers that this machine's sessions are to
// feel, oldest first.
func (b *Book) Active(now time.Time) []*steer.Message {
	var active []*steer.Message
	for _, e := range b.sorted() {
		if !e.Idle && !e.Expired(now) {
			active = append(active, &e.Message)
		}
	}
	return active
}

// Save writes the book, unless the file is already right. It appends if that is
// enough, and else replaces the file atomically; an empty book has no file.
// It calls placed with each admission's place in the file.
//
// It does not wait for the disk: the admissions follow from the log, which did.
func (b *Book) Save(placed func(a *Admission, offset, size int)) error {
	if len(b.entries) == 0 {
		b.saved = nil
		return store.Remove(b.path)
	}
	data := b.buffer[:0]
	for _, e := range b.sorted() {
		if e.line == nil {
			var err error
			if e.line, err = json.Marshal(&e.Admission); err != nil {
				return fmt.Errorf("encode admission %.8s: %w", e.ID, err)
			}
		}
		placed(&e.Admission, len(data), len(e.line))
		data = append(append(data, e.line...), '\n')
	}
	if store.StampOf(b.path) != b.stamp {
		b.saved, _ = store.Read(b.path) // What cannot be read is replaced.
	}
	var err error
	if added, grew := bytes.CutPrefix(data, b.saved); !grew || !bytes.HasSuffix(b.saved, []byte{'\n'}) {
		err = store.ReplaceDerived(b.path, data)
	} else if len(added) > 0 {
		err = store.AppendDerived(b.path, added)
	}
	b.saved, b.buffer, b.stamp = data, b.saved, store.StampOf(b.path)
	if err != nil {
		b.saved = nil
	}
	return err
}

func (b *Book) sorted() []*entry {
	if b.order == nil {
		b.order = slices.SortedFunc(maps.Values(b.entries), func(x, y *entry) int { return steer.Compare(&x.Message, &y.Message) })
	}
	return b.order
}
