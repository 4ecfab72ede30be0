package heard

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"

	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

const (
	// maxRows is the most session entries kept from one machine, over all its receipts.
	maxRows = 50_000
	// largeFile is the number of receipts past which the file keeps some that are forgotten.
	largeFile = 1000
)

// Receipts holds the receipts of other machines: for this one's lines, and those that it has asked for or passes on. Only
// the daemon writes it. A lost receipt is asked for again, so writes do not
// wait for the disk.
type Receipts struct {
	path string

	mu sync.Mutex
	// byLine has slices, since a map's least size is several times what most lines need.
	byLine map[string][]Signed
	rows   map[membership.Key]int
	// live and written are the numbers of receipts in memory and in the file.
	live, written int
}

// OpenReceipts reads a store's receipts.
func OpenReceipts(dir store.Dir) *Receipts { return readReceipts(dir, nil) }

// SavedReceipts returns a line's receipts by machine, without parsing those of the other lines.
func SavedReceipts(dir store.Dir, id string) map[membership.Key]status.Receipt {
	return readReceipts(dir, []byte(id)).Of(id)
}

func readReceipts(dir store.Dir, containing []byte) *Receipts {
	b := &Receipts{path: dir.Path(store.Receipts), byLine: map[string][]Signed{}, rows: map[membership.Key]int{}}
	data, _ := store.Read(b.path)
	for line := range store.Lines(data) {
		var f Signed
		if b.written++; bytes.Contains(line, containing) && json.Unmarshal(line, &f) == nil {
			b.put(f)
		}
	}
	return b
}

// find returns a machine's receipt for a line and its place among the line's, which is -1 if there is none.
func (b *Receipts) find(id string, node membership.Key) (r Signed, at int) {
	receipts := b.byLine[id]
	for i := range receipts {
		if receipts[i].Node == node {
			return receipts[i], i
		}
	}
	return r, -1
}

func (b *Receipts) put(r Signed) (kept Signed, changed bool) {
	old, at := b.find(r.ID, r.Node)
	r = r.With(r.Cleaned(maxRows - b.rows[r.Node] + len(old.Sessions)))
	if at < 0 {
		b.byLine[r.ID], b.live = append(b.byLine[r.ID], r), b.live+1
	} else {
		b.byLine[r.ID][at] = r
	}
	b.rows[r.Node] += len(r.Sessions) - len(old.Sessions)
	return r, at < 0 || !old.Equal(r.Receipt)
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
	for _, r := range b.byLine[id] {
		receipts[r.Node] = r.Receipt
	}
	return receipts
}

// Get returns one machine's receipt for a line.
func (b *Receipts) Get(id string, node membership.Key) (Signed, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, at := b.find(id, node)
	return r, at >= 0
}

// Forget drops a machine's receipt for a line until it sends it again.
func (b *Receipts) Forget(id string, node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r, at := b.find(id, node); at >= 0 {
		b.rows[node], b.live = b.rows[node]-len(r.Sessions), b.live-1
		b.byLine[id] = slices.Delete(b.byLine[id], at, at+1)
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
		kept := slices.DeleteFunc(receipts, func(r Signed) bool {
			_, isKnown := b.rows[r.Node]
			if isKnown && !isHeld {
				b.rows[r.Node] -= len(r.Sessions)
			}
			return !isKnown || !isHeld
		})
		if b.byLine[id], b.live = kept, b.live-len(receipts)+len(kept); len(kept) == 0 {
			delete(b.byLine, id)
		}
	}
	// A member at its quota loses a line for each that it sends, which is not worth a large file's rewrite.
	if b.live == before || b.live > largeFile && b.written-b.live < b.live/8 {
		return nil
	}
	return b.rewrite()
}

func (b *Receipts) rewrite() error {
	b.written = b.live
	return store.ReplaceDerivedFrom(b.path, func(f io.Writer) (int64, error) {
		out := bufio.NewWriterSize(f, 64<<10)
		for _, receipts := range b.byLine {
			for _, r := range receipts {
				_, _ = out.Write(appendFiled(out.AvailableBuffer(), r)) // Flush has the error.
			}
		}
		return 0, out.Flush()
	})
}
