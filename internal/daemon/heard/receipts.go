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

// Receipts holds the receipts that other machines sent for this one's lines. Only
// the daemon writes it. A lost receipt is asked for again, so writes do not
// wait for the disk.
type Receipts struct {
	path string

	mu     sync.Mutex
	byLine map[string]map[membership.Key]status.Receipt
	rows   map[membership.Key]int
	// live and written are the numbers of receipts in memory and in the file.
	live, written int
}

type filed struct {
	Node membership.Key `json:"node"`
	status.Receipt
}

// OpenReceipts reads a store's receipts.
func OpenReceipts(dir store.Dir) *Receipts {
	b := &Receipts{path: dir.Path(store.Receipts), byLine: map[string]map[membership.Key]status.Receipt{}, rows: map[membership.Key]int{}}
	data, _ := store.Read(b.path)
	for line := range store.Lines(data) {
		var f filed
		if b.written++; json.Unmarshal(line, &f) == nil {
			b.put(f.Node, f.Receipt)
		}
	}
	return b
}

func (b *Receipts) put(node membership.Key, r status.Receipt) (kept status.Receipt, changed bool) {
	old, had := b.byLine[r.ID][node]
	r = r.Cleaned(maxRows - b.rows[node] + len(old.Sessions))
	if b.byLine[r.ID] == nil {
		b.byLine[r.ID] = map[membership.Key]status.Receipt{}
	}
	if !had {
		b.live++
	}
	b.byLine[r.ID][node] = r
	b.rows[node] += len(r.Sessions) - len(old.Sessions)
	return r, !had || !old.Equal(r)
}

// Put files a machine's receipts.
func (b *Receipts) Put(node membership.Key, receipts []status.Receipt) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var data []byte
	for _, r := range receipts {
		if r, changed := b.put(node, r); changed {
			data = appendFiled(data, node, r)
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

func appendFiled(data []byte, node membership.Key, r status.Receipt) []byte {
	line, _ := json.Marshal(filed{node, r}) // Strings and flags cannot fail to encode.
	return append(append(data, line...), '\n')
}

// Of returns a line's receipts, by machine.
func (b *Receipts) Of(id string) map[membership.Key]status.Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.byLine[id])
}

// Get returns one machine's receipt for a line.
func (b *Receipts) Get(id string, node membership.Key) (status.Receipt, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, ok := b.byLine[id][node]
	return r, ok
}

// Retain forgets the receipts of the lines that are no longer held.
func (b *Receipts) Retain(held func(id string) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.live
	for id, receipts := range b.byLine {
		if held(id) {
			continue
		}
		for node, r := range receipts {
			b.rows[node] -= len(r.Sessions)
		}
		b.live -= len(receipts)
		delete(b.byLine, id)
	}
	if b.live == before {
		return nil
	}
	return b.rewrite()
}

func (b *Receipts) rewrite() error {
	var data []byte
	for _, receipts := range b.byLine {
		for node, r := range receipts {
			data = appendFiled(data, node, r)
		}
	}
	b.written = b.live
	return store.ReplaceDerived(b.path, data)
}
