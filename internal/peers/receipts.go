package peers

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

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
	byLine map[string][]filed
	rows   map[membership.Key]int
	// watched has the whole receipts of the lines that were asked about in this round.
	watched map[string]map[membership.Key]status.Receipt
	// live and written are the numbers of receipts that are held, and that are in the file.
	live, written int
	// stamp is the file's after the last write, and behind is set if one has failed. The next round then tries again.
	stamp  store.Stamp
	behind bool
}

// OpenReceipts reads a store's receipts.
func OpenReceipts(dir store.Dir) *Receipts {
	return readReceipts(dir, func([]byte) bool { return true })
}

// SavedReceipts returns some lines' receipts, without parsing those of the other lines.
func SavedReceipts(dir store.Dir, ids ...string) *Receipts {
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	return readReceipts(dir, func(line []byte) bool { return wanted[gjson.GetBytes(line, "id").Str] })
}

func readReceipts(dir store.Dir, wanted func(line []byte) bool) *Receipts {
	b := &Receipts{
		path: dir.Path(store.Receipts), byLine: map[string][]filed{}, rows: map[membership.Key]int{},
		watched: map[string]map[membership.Key]status.Receipt{},
	}
	b.stamp = store.StampOf(b.path)
	file, _ := os.Open(b.path) // A nil file reads as one that has lost everything.
	defer file.Close()
	eachLine(file, func(line []byte, offset int64) {
		var r Signed
		if b.written++; wanted(line) && json.Unmarshal(line, &r) == nil {
			f := fileAs(b.cleaned(r), line)
			f.offset, f.Stale = offset, true
			b.put(r.ID, f)
		}
	})
	return b
}

// find returns a machine's receipt for a line, or nil.
func (b *Receipts) find(id string, node membership.Key) *filed {
	receipts := b.byLine[id]
	for i := range receipts {
		if receipts[i].node == node {
			return &receipts[i]
		}
	}
	return nil
}

// cleaned cuts a receipt down to the room that its machine has left.
func (b *Receipts) cleaned(r Signed) Signed {
	room := maxRows - b.rows[r.Node]
	if old := b.find(r.ID, r.Node); old != nil {
		room += old.sessions
	}
	return r.With(r.Cleaned(room))
}

func (b *Receipts) put(id string, f filed) {
	b.rows[f.node] += f.sessions
	if old := b.find(id, f.node); old != nil {
		b.rows[f.node] -= old.sessions
		*old = f
		return
	}
	b.byLine[id], b.live = append(b.byLine[id], f), b.live+1
}

// Put files receipts. Those that the disk does not take are held all the same.
func (b *Receipts) Put(receipts ...Signed) error {
	if len(receipts) == 0 {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	var data []byte
	offsets := make([]int64, len(receipts))
	for i, r := range receipts {
		r = b.cleaned(r)
		line, _ := r.MarshalJSON() // Strings and flags cannot fail to encode.
		f := fileAs(r, line)
		f.unwritten, offsets[i], data = string(line), int64(len(data)), append(append(data, line...), '\n')
		if b.put(r.ID, f); b.watched[r.ID] != nil {
			b.watched[r.ID][r.Node] = r.Receipt
		}
	}
	if !b.behind && (b.written+len(receipts) > 2*b.live+100 || store.StampOf(b.path) != b.stamp) {
		return b.rewrite()
	}
	if err := store.AppendDerived(b.path, data); err != nil {
		b.behind = true
		return err
	}
	b.stamp, b.written = store.StampOf(b.path), b.written+len(receipts)
	for i, r := range receipts {
		f := b.find(r.ID, r.Node)
		f.offset, f.unwritten = b.stamp.Size-int64(len(data))+offsets[i], ""
	}
	return nil
}

// Of returns a line's receipts, by machine.
func (b *Receipts) Of(id string) map[membership.Key]status.Receipt {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watched[id] == nil {
		b.watched[id] = map[membership.Key]status.Receipt{}
		file, _ := os.Open(b.path)
		defer file.Close()
		for _, f := range b.byLine[id] {
			if r, ok := f.read(file); ok {
				b.watched[id][f.node] = r.Receipt
			}
		}
	}
	receipts := maps.Clone(b.watched[id])
	for _, f := range b.byLine[id] {
		if r, readable := receipts[f.node]; readable {
			r.Stale = f.Stale
			receipts[f.node] = r
		}
	}
	return receipts
}

// Outdate marks a machine's receipts as stale, as it is out of reach. Its owner may resume meanwhile.
func (b *Receipts) Outdate(node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id := range b.byLine {
		if f := b.find(id, node); f != nil {
			f.Stale = true
		}
	}
}

// Get returns one machine's receipt for a line.
func (b *Receipts) Get(id string, node membership.Key) (Signed, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.find(id, node)
	if f == nil {
		return Signed{}, false
	}
	file, _ := os.Open(b.path)
	defer file.Close()
	return f.read(file)
}

// Brief is Get for what needs no reading.
func (b *Receipts) Brief(id string, node membership.Key) (Brief, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f := b.find(id, node); f != nil {
		return f.Brief, true
	}
	return Brief{}, false
}

// Forget drops a machine's receipt for a line until it sends it again.
func (b *Receipts) Forget(id string, node membership.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(id, func(f filed) bool { return f.node == node })
}

func (b *Receipts) drop(id string, unwanted func(filed) bool) {
	b.byLine[id] = slices.DeleteFunc(b.byLine[id], func(f filed) bool {
		if !unwanted(f) {
			return false
		}
		b.rows[f.node], b.live = b.rows[f.node]-f.sessions, b.live-1
		delete(b.watched[id], f.node)
		return true
	})
	if len(b.byLine[id]) == 0 {
		delete(b.byLine, id)
	}
}

// Retain forgets the receipts of the lines that are no longer held, and of the machines that are no longer known.
func (b *Receipts) Retain(held func(id string) bool, known func(membership.Key) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.watched)
	before, unknown := b.live, map[membership.Key]bool{}
	for node := range b.rows {
		unknown[node] = !known(node)
	}
	for id := range b.byLine {
		isHeld := held(id)
		b.drop(id, func(f filed) bool { return !isHeld || unknown[f.node] })
	}
	maps.DeleteFunc(b.rows, func(node membership.Key, _ int) bool { return unknown[node] })
	// A member at its quota loses a line for each that it sends, which is not worth a large file's rewrite.
	tidy := b.live == before || b.live > largeFile && b.written-b.live < b.live/8
	if tidy && !b.behind && store.StampOf(b.path) == b.stamp {
		return nil
	}
	return b.rewrite()
}

// rewrite leaves the file with the receipts that are held, and forgets those that it had lost.
func (b *Receipts) rewrite() error {
	old, _ := os.Open(b.path)
	defer old.Close()
	ids := slices.Collect(maps.Keys(b.byLine))
	err := store.ReplaceDerivedFrom(b.path, func(file io.Writer) (int64, error) {
		out := bufio.NewWriterSize(file, 64<<10)
		for _, id := range ids {
			b.drop(id, func(f filed) (lost bool) {
				line := f.bytes(old)
				if line != nil {
					_, _ = out.Write(append(line, '\n')) // Flush has the error.
				}
				return line == nil
			})
		}
		return 0, out.Flush()
	})
	b.behind = err != nil
	if b.behind {
		return err
	}
	var offset int64
	for _, id := range ids {
		for i := range b.byLine[id] {
			f := &b.byLine[id][i]
			f.offset, f.unwritten, offset = offset, "", offset+int64(f.size)+1
		}
	}
	b.stamp, b.written = store.StampOf(b.path), b.live
	return nil
}
