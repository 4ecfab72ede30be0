package ledger

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"meshd/internal/store"
)

// A tail follows a file that other processes append to or replace, under the
// same lock as its reader.
type tail struct {
	path  string
	stamp store.Stamp
	// last is the final bytes read. Inodes are reused and a backup can be copied
	// over a file, so only these show that the file has merely grown.
	last    []byte
	rewound bool
}

const tailProof = 512

// rewind makes the next read start over.
func (t *tail) rewind() { t.rewound = true }

// read returns what is new, and whether that is the whole file.
func (t *tail) read() (data []byte, whole bool, err error) {
	stamp := store.StampOf(t.path)
	if stamp == t.stamp && !t.rewound {
		return nil, false, nil
	}
	whole = t.rewound || stamp.Inode != t.stamp.Inode || stamp.Size <= t.stamp.Size
	if !whole {
		data, err = t.readFrom(t.stamp.Size - int64(len(t.last)))
		var grew bool
		data, grew = bytes.CutPrefix(data, t.last)
		whole = !grew
	}
	if whole {
		t.last = nil
		data, err = store.Read(t.path)
	}
	if t.rewound = err != nil; err == nil {
		t.note(data)
	}
	return data, whole, err
}

func (t *tail) readFrom(offset int64) ([]byte, error) {
	f, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(f)
}

// note records that the file now ends with data.
func (t *tail) note(data []byte) {
	t.stamp = store.StampOf(t.path)
	t.last = bytes.Clone(data[max(len(data)-tailProof, 0):])
}

func (t *tail) append(data []byte, write func(string, []byte) error) error {
	err := write(t.path, data)
	if err == nil {
		t.note(data)
	}
	return err
}

func (t *tail) replace(data []byte) error {
	err := store.Replace(t.path, data)
	if err == nil {
		t.note(data)
	}
	return err
}
