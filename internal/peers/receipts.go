package peers

import (
	"bytes"
	"encoding/json"
	"maps"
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

	mu     sync.Mutex
	byLine map[string]map[membership.Key]Signed
	// rows counts the session entries of each machine.
	rows map[membership.Key]int
	// live and written are the numbers of receipts that are held, and that are in the file.
	live, written int
	// stamp is the file's after the last write, and behind is set if one has failed. The next round then tries again.
	stamp  store.Stamp
	behind bool
}

// OpenReceipts reads a store's receipts.
func OpenReceipts(dir store.Dir) *Receipts { return readReceipts(dir, nil) }

// SavedReceipts returns a line's receipts by machine, without parsing those of the other lines.
func SavedReceipts(dir store.Dir, id string) map[membership.Key]status.Receipt {
	return readReceipts(dir, []byte(id)).Of(id)
}

func readReceipts(dir store.Dir, containing []byte) *Receipts {
	b := &Receipts{path: dir.Path(store.Receipts), byLine: map[string]map[membership.Key]Signed{}, rows: map[membership.Key]int{}}
	b.stamp = store.StampOf(b.path)
	data, _ := store.Read(b.path) // What is lost is asked for again.
	for line := range bytes.Lines(data) {
		b.written++
		var r Signed
		if bytes.Contains(line, containing) && json.Unmarshal(line, &r) == nil {
			b.hold(r, true)
		}
	}
	return b
}

// hold keeps a receipt in place of its machine's last for the line. It returns
// the receipt as it is kept: cut down to the room that its machine has left.
func (b *Receipts) hold(r Signed, stale bool) Signed {
	b.drop(r.ID, r.Node)
	r = r.With(r.Cleaned(maxRows - b.rows[r.Node]))
	r.Stale = stale
	if b.byLine[r.ID] == nil {
		b.byLine[r.ID] = map[membership.Key]Signed{}
	}
	b.byLine[r.ID][r.Node] = r
	b.rows[r.Node] += len(r.Sessions)
	b.live++
	return r
}

func (b *Receipts) drop(id string, node membership.Key) {
	old, held := b.byLine[id][node]
	if !held {
		return
	}
	b.rows[node] -= len(old.Sessions)
	b.live--
	delete(b.byLine[id], node)
	if len(b.byLine[id]) == 0 {
		delete(b.byLine, id)
	}
}

func appendReceipt(data []byte, r Signed) []byte {
	line, _ := r.MarshalJSON() // Strings and flags cannot fail to encode.
	return append(append(data, line...), '\n')
}

// Put keeps receipts. Those that the disk does not take are held all the same.
func (b *Receipts) Put(receipts ...Signed) error {
	if len(receipts) == 0 {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	var data []byte
	for _, r := range receipts {
		data = appendReceipt(data, b.hold(r, false))
	}
	if !b.behind && (b.written+len(receipts) > 2*b.live+100 || store.StampOf(b.path) != b.stamp) {
		return b.rewrite()
	}
	if err := store.AppendDerived(b.path, data); err != nil {
		b.behind = true
		return err
	}
	b.stamp, b.written = store.StampOf(b.path), b.written+len(receipts)
	return nil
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

// Outdate marks a machine's receipts as stale, as it is out of reach. Its owner may resume meanwhile.
func (b *Receipts) Outdate(node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, receipts := range b.byLine {
		if r, held := receipts[node]; held {
			r.Stale = true
			receipts[node] = r
		}
	}
}

// Get returns one machine's receipt for a line.
func (b *Receipts) Get(id string, node membership.Key) (Signed, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r, held := b.byLine[id][node]
	return r, held
}

// Forget drops a machine's receipt for a line until it sends it again.
func (b *Receipts) Forget(id string, node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(id, node)
}

// Retain forgets the receipts of the lines that are no longer held, and of the machines that are no longer known.
func (b *Receipts) Retain(held func(id string) bool, known func(membership.Key) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	before, unknown := b.live, map[membership.Key]bool{}
	for node := range b.rows {
		unknown[node] = !known(node)
	}
	for id, receipts := range b.byLine {
		isHeld := held(id)
		for node := range receipts {
			if !isHeld || unknown[node] {
				b.drop(id, node)
			}
		}
	}
	maps.DeleteFunc(b.rows, func(node membership.Key, _ int) bool { return unknown[node] })
	// A member at its quota loses a line for each that it sends, which is not worth a large file's rewrite.
	tidy := b.live == before || b.live > largeFile && b.written-b.live < b.live/8
	if tidy && !b.behind && store.StampOf(b.path) == b.stamp {
		return nil
	}
	return b.rewrite()
}

// rewrite leaves the file with the receipts that are held.
func (b *Receipts) rewrite() error {
	var data []byte
	for _, receipts := range b.byLine {
		for _, r := range receipts {
			data = appendReceipt(data, r)
		}
	}
	err := store.ReplaceDerived(b.path, data)
	b.behind = err != nil
	if err == nil {
		b.stamp, b.written = store.StampOf(b.path), b.live
	}
	return err
}
