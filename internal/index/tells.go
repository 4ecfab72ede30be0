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

// chunk is how much is read or written at a time. It has room for any record.
const chunk = 64 << 10

func appendTell(b []byte, m *steer.Message) []byte {
	record := bytes.NewBuffer(appendRecord(b, m))
	_ = json.NewEncoder(record).Encode(m) // Strings, numbers and flags cannot fail to encode.
	return record.Bytes()
}

// SaveTells makes the index hold exactly these tells, in this order.
func SaveTells(dir store.Dir, tells []*steer.Message) error {
	path := dir.Path(store.TellIndex)
	if len(tells) == 0 {
		return store.Remove(path)
	}
	if n := heldAlready(path, tells); n > 0 {
		return AppendTells(dir, tells[n:])
	}
	return store.ReplaceDerivedFrom(path, func(f io.Writer) (int64, error) {
		out := bufio.NewWriterSize(f, chunk)
		size, _ := fmt.Fprintf(out, "%016x\n", rand.Uint64()) // Flush has the error.
		for _, m := range tells {
			n, _ := out.Write(appendTell(out.AvailableBuffer(), m))
			size += n
		}
		return int64(size), out.Flush()
	})
}

// heldAlready returns the number of the first tells, if the index has those and nothing else.
func heldAlready(path string, tells []*steer.Message) (n int) {
	f, _, size, err := openTells(path)
	if err != nil {
		return 0
	}
	defer f.Close()
	old := bufio.NewReaderSize(f, chunk)
	var record []byte
	for left := size - int64(generationSize); left > 0; left -= int64(len(record)) {
		if n == len(tells) {
			return 0
		}
		record = appendTell(record[:0], tells[n])
		if there, _ := old.Peek(len(record)); !bytes.Equal(there, record) {
			return 0
		}
		_, _ = old.Discard(len(record))
		n++
	}
	return n
}

func openTells(path string) (f *os.File, generation string, size int64, err error) {
	if f, err = store.Open(path); err != nil {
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
	f, _, _, err := openTells(dir.Path(store.TellIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return SaveTells(dir, tells)
	} else if err != nil {
		return err
	}
	_ = f.Close()
	var body []byte
	for _, m := range tells {
		body = appendTell(body, m)
	}
	return store.AppendDerived(dir.Path(store.TellIndex), body)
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
func ReadTells(dir store.Dir, from Cursor) ([]*Tell, Cursor, error) {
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
	data := make([]byte, max(0, size-from.Offset))
	n, err := f.ReadAt(data, from.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, from, err
	}
	data = data[:bytes.LastIndexByte(data[:n], '\n')+1] // The rest is still being written.
	return parseTells(string(data)), Cursor{generation, from.Offset + int64(len(data))}, nil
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
