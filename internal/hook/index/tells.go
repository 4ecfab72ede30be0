package index

import (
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

// tellRoom is about what a tell takes in the index besides its text.
const tellRoom = 480

func encodeTells(tells []*steer.Message) ([]byte, error) {
	size := 0
	for _, m := range tells {
		size += tellRoom + len(m.Text)
	}
	body := bytes.NewBuffer(make([]byte, 0, size))
	enc := json.NewEncoder(body)
	for _, m := range tells {
		body.Write(appendRecord(body.AvailableBuffer(), m))
		if err := enc.Encode(m); err != nil {
			return nil, err
		}
	}
	return body.Bytes(), nil
}

// SaveTells makes the index hold exactly these tells, in this order.
func SaveTells(dir store.Dir, tells []*steer.Message) error {
	path := dir.Path(store.TellIndex)
	if len(tells) == 0 {
		return store.Remove(path)
	}
	body, err := encodeTells(tells)
	if err != nil {
		return err
	}
	if old, _ := store.Read(path); len(old) > generationSize && bytes.HasSuffix(old, []byte{'\n'}) {
		if added, ok := bytes.CutPrefix(body, old[generationSize:]); ok && len(added) == 0 {
			return nil
		} else if ok {
			return store.AppendDerived(path, added)
		}
	}
	return store.ReplaceDerived(path, append(fmt.Appendf(nil, "%016x\n", rand.Uint64()), body...))
}

// AppendTells adds tells to an index that is otherwise right.
func AppendTells(dir store.Dir, tells []*steer.Message) error {
	if store.StampOf(dir.Path(store.TellIndex)) == (store.Stamp{}) {
		return SaveTells(dir, tells)
	}
	body, err := encodeTells(tells)
	if err != nil || len(body) == 0 {
		return err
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
	f, err := os.Open(dir.Path(store.TellIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Cursor{}, nil
	} else if err != nil {
		return nil, from, err
	}
	defer f.Close()
	header := make([]byte, generationSize)
	if _, err := io.ReadFull(f, header); err != nil {
		return nil, from, err
	}
	if generation := string(header[:generationSize-1]); generation != from.Generation || !endsRecord(f, from.Offset) {
		from = Cursor{generation, int64(generationSize)}
	}
	if _, err := f.Seek(from.Offset, io.SeekStart); err != nil {
		return nil, from, err
	}
	data, err := io.ReadAll(f)
	data = data[:bytes.LastIndexByte(data, '\n')+1] // the rest is still being written
	from.Offset += int64(len(data))
	return parseTells(string(data)), from, err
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
