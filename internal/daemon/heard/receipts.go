package heard

import (
	"encoding/json"
	"maps"
	"sync"

	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

// maxRows is the most session entries kept from one machine, over all its receipts.
const maxRows = 50_000

// Receipts holds the receipts of other machines: for this one's lines, and those that it has asked for or passes on. Only
// the daemon writes it. A lost receipt is asked for again, so writes do not
// wait for the disk.
type Receipts struct {
	path string

	mu     sync.Mutex
	byLine map[string]map[membership.Key]Signed
	rows   map[membership.Key]int
	// live and written are the numbers of receipts in memory and in the file.
	live, written int
}

// OpenReceipts reads a store's receipts.
func OpenReceipts(dir store.Dir) *Receipts {
	b := &Receipts{path: dir.Path(store.Receipts), byLine: map[string]map[membership.Key]Signed{}, rows: map[membership.Key]int{}}
	data, _ := store.Read(b.path)
	for line := range store.Lines(data) {
		var f Signed
		if b.written++; json.Unmarshal(line, &f) == nil {
			b.put(f)
		}
	}
	return b
}

func (b *Receipts) put(r Signed) (kept Signed, changed bool) {
	node := r.Node
	old, had := b.byLine[r.ID][node]
	r = r.With(r.Cleaned(maxRows - b.rows[node] + len(old.Sessions)))
	if b.byLine[r.ID] == nil {
		b.byLine[r.ID] = map[membership.Key]Signed{}
	}
	if !had {
		b.live++
	}
	b.byLine[r.ID][node] = r
	b.rows[node] += len(r.Sessions) - len(old.Sessions)
	return r, !had || !old.Equal(r.Receipt)
}

// Put files receipts.
func (b *Receipts) Put(receipts ...Signed) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var data []byte
	for _, r := range receipts {
		if r, changed := b.put(r); changed {
			data = appendFiled(data, r)
			b.written++
		}
	}
	if len(data) == 0 {
		return nil
	}
	if b.written > 2*b.live+100 {
		return b.rewrite()
	}
	return store.AppendDerived(b.path, data)
}

func appendFiled(data []byte, r Signed) []byte {
	line, _ := r.MarshalJSON() // Strings and flags cannot fail to encode.
	return append(append(data, line...), '\n')
}

// Of returns a line's receipts, by machine.
func (b *Receipts) Of(id string) map[membership.Key]status.Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	receipts := map[membership.Key]status.Receipt{}
	for node, r := range b.byLine[id] {
		receipts[node] = r.Receipt
	}
	return receipts
}

// Get returns one machine's receipt for a line.
func (b *Receipts) Get(id string, node membership.Key) (Signed, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, ok := b.byLine[id][node]
	return r, ok
}

// Forget drops a machine's receipt for a line until it sends it again.
func (b *Receipts) Forget(id string, node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r, had := b.byLine[id][node]; had {
		b.rows[node], b.live = b.rows[node]-len(r.Sessions), b.live-1
		delete(b.byLine[id], node)
	}
}

// Retain forgets the receipts of the lines that are no longer held, and of the machines that are no longer known.
func (b *Receipts) Retain(held func(id string) bool, known func(membership.Key) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.live
	maps.DeleteFunc(b.rows, func(node membership.Key, _ int) bool { return !known(node) })
	for id, receipts := range b.byLine {
		isHeld := held(id)
		for node, r := range receipts {
			_, isKnown := b.rows[node]
			if isKnown && !isHeld {
				b.rows[node] -= len(r.Sessions)
			}
			if !isKnown || !isHeld {
				b.live--
				delete(receipts, node)
			}
		}
		if len(receipts) == 0 {
			delete(b.byLine, id)
		}
	}
	if b.live == before {
		return nil
	}
	return b.rewrite()
}

func (b *Receipts) rewrite() error {
	var data []byte
	for _, receipts := range b.byLine {
		for _, r := range receipts {
			data = appendFiled(data, r)
		}
	}
	b.written = b.live
	return store.ReplaceDerived(b.path, data)
}
