package index

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"

	"meshd/internal/store"
	"meshd/steer"
)

// The index of tells begins with a generation, which changes whenever the file
// does other than by growing.
const generationSize = len("0123456789abcdef\n")

// A tellWriter encodes tells, and gathers their keys.
type tellWriter struct {
	generation string
	// end is where the next tell is to lie in the index.
	end    int64
	keys   []byte
	record bytes.Buffer
}

// encode returns a tell's record, which is good until the next call.
func (w *tellWriter) encode(m *steer.Message) []byte {
	w.record.Reset()
	w.record.Write(appendRecord(w.record.AvailableBuffer(), m))
	_ = json.NewEncoder(&w.record).Encode(m) // Strings, numbers and flags cannot fail to encode.
	start := w.end
	w.end += int64(w.record.Len())
	w.keys = appendKey(w.keys, w.generation, start, w.end, m)
	return w.record.Bytes()
}

// SaveTells makes the index hold exactly these tells, in this order.
func SaveTells(dir store.Dir, tells []*steer.Message) error {
	path := dir.Path(store.TellIndex)
	if len(tells) == 0 {
		return errors.Join(store.Remove(path), store.Remove(dir.Path(store.TellKeys)))
	}
	if w, n := heldAlready(path, tells); n > 0 {
		if err := keep(dir.Path(store.TellKeys), w.keys); err != nil {
			return err
		}
		return AppendTells(dir, tells[n:])
	}
	w := tellWriter{generation: fmt.Sprintf("%016x", rand.Uint64()), end: int64(generationSize)}
	err := store.ReplaceDerivedFrom(path, func(f io.Writer) (int64, error) {
		out := bufio.NewWriterSize(f, chunk)
		_, _ = out.WriteString(w.generation + "\n") // Flush has the error.
		for _, m := range tells {
			_, _ = out.Write(w.encode(m))
		}
		return w.end, out.Flush()
	})
	if err != nil {
		return err
	}
	return store.ReplaceDerived(dir.Path(store.TellKeys), w.keys)
}

// heldAlready returns the keys and the number of the first tells, if the index has those and nothing else.
func heldAlready(path string, tells []*steer.Message) (w *tellWriter, n int) {
	f, generation, size, err := openTells(path)
	if err != nil {
		return nil, 0
	}
	defer f.Close()
	w = &tellWriter{generation: generation, end: int64(generationSize)}
	for old := bufio.NewReaderSize(f, chunk); w.end < size; n++ {
		if n == len(tells) {
			return nil, 0
		}
		record := w.encode(tells[n])
		if there, _ := old.Peek(len(record)); !bytes.Equal(there, record) {
			return nil, 0
		}
		_, _ = old.Discard(len(record))
	}
	return w, n
}

func openTells(path string) (f *os.File, generation string, size int64, err error) {
	if f, err = os.Open(path); err != nil {
		return nil, "", 0, err
	}
	header := make([]byte, generationSize)
	info, err := f.Stat()
	if err == nil {
		_, err = io.ReadFull(f, header)
	}
	if err != nil {
		return nil, "", 0, errors.Join(err, f.Close())
	}
	return f, string(header[:generationSize-1]), info.Size(), nil
}

// AppendTells adds tells to an index that is otherwise right.
func AppendTells(dir store.Dir, tells []*steer.Message) error {
	if len(tells) == 0 {
		return nil
	}
	f, generation, size, err := openTells(dir.Path(store.TellIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return SaveTells(dir, tells)
	} else if err != nil {
		return err
	}
	_ = f.Close()
	w := tellWriter{generation: generation, end: size}
	var body []byte
	for _, m := range tells {
		body = append(body, w.encode(m)...)
	}
	if err := store.AppendDerived(dir.Path(store.TellIndex), body); err != nil {
		return err
	}
	return store.AppendRaw(dir.Path(store.TellKeys), w.keys)
}

// Cursor is how far a session has read the index of tells.
type Cursor struct {
	Generation string `json:"generation"`
	Offset     int64  `json:"offset"`
}

// Tell is a line of the index of tells, whose text is not parsed yet.
type Tell struct {
	steer.Message
	whole string
}

// Fetch returns the tell with its text, or nil if the record is damaged.
func (t *Tell) Fetch() *steer.Message {
	var m steer.Message
	if json.Unmarshal([]byte(t.whole), &m) != nil || m.ID != t.ID {
		return nil
	}
	return &m
}

// ReadTells returns the tells past a cursor, and the cursor past them.
func ReadTells(dir store.Dir, from Cursor) ([]*Tell, Cursor, error) { return TellsFor(dir, from, nil) }

// TellsFor is ReadTells, but may leave out those that cannot be due to a session.
func TellsFor(dir store.Dir, from Cursor, s *steer.Session) (tells []*Tell, next Cursor, err error) {
	f, generation, size, err := openTells(dir.Path(store.TellIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Cursor{}, nil
	} else if err != nil {
		return nil, from, err
	}
	defer f.Close()
	if generation != from.Generation || !endsRecord(f, from.Offset) {
		from = Cursor{generation, int64(generationSize)}
	}
	spans := []span{{from.Offset, size}}
	if s != nil && size-from.Offset > chunk {
		spans = spansFor(dir, s, from, size)
	}
	next = from
	for _, part := range spans {
		data := make([]byte, max(0, part.end-part.start))
		n, err := f.ReadAt(data, part.start)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, from, err
		}
		data = data[:bytes.LastIndexByte(data[:n], '\n')+1] // the rest is still being written
		tells, next.Offset = append(tells, parseTells(string(data))...), part.start+int64(len(data))
	}
	return tells, next, nil
}

// endsRecord reports whether a cursor can be right. One that a restored backup
// left past the end would hide the tells to come.
func endsRecord(f *os.File, offset int64) bool {
	var last [1]byte
	_, err := f.ReadAt(last[:], offset-1)
	return err == nil && last[0] == '\n'
}

func parseTells(body string) []*Tell {
	var tells []*Tell
	for text := range strings.Lines(body) {
		t, f := &Tell{}, fields{rest: text}
		if f.record(&t.Message); !f.bad && t.Kind == steer.Tell {
			t.whole = f.rest
			tells = append(tells, t)
		}
	}
	return tells
}
