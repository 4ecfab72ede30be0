package ledger

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"meshd/internal/store"
)

// A tail follows a file of lines that other processes append to or replace.
type tail struct {
	path string
	// stamp is the file's as far as it was read: its size leaves out a line that was left for later.
	stamp store.Stamp
	// last is the final bytes read. Inodes are reused and a backup can be copied
	// over a file, so only these show that the file has merely grown.
	last    []byte
	rewound bool
	// most is how much is read at a time, if it is not zero, and more is set while there is more.
	most int64
	more bool
}

const tailProof = 512

// rewind makes the next read start over.
func (t *tail) rewind() { t.rewound = true }

// read returns what is new, and whether that is the whole file. Without the
// store's lock, a last line that has no end may still be being written, and is
// left for later. With the lock, it was torn.
func (t *tail) read(locked bool) (data []byte, whole bool, err error) {
	t.more = false
	if store.StampOf(t.path) == t.stamp && !t.rewound {
		return nil, false, nil
	}
	f, err := os.Open(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		*t = tail{path: t.path, most: t.most}
		return nil, true, nil
	} else if err != nil {
		return nil, false, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, false, err
	}
	stamp := store.StampFrom(info)
	size := stamp.Size
	readFrom := func(offset int64) ([]byte, error) {
		stamp.Size, t.more = size, t.most > 0 && size-offset > t.most
		if t.more {
			stamp.Size = offset + t.most
		}
		data := make([]byte, stamp.Size-offset)
		n, err := f.ReadAt(data, offset)
		if errors.Is(err, io.EOF) { // A failed append was just cut off.
			stamp.Size, err = offset+int64(n), nil
		}
		return data[:n], err
	}
	grew := !t.rewound && stamp.Inode == t.stamp.Inode && stamp.Size > t.stamp.Size
	if grew {
		data, err = readFrom(t.stamp.Size - int64(len(t.last)))
		data, grew = bytes.CutPrefix(data, t.last)
	}
	if !grew {
		t.last = nil
		data, err = readFrom(0)
	}
	t.rewound = err != nil
	// A part with no line's end in it is damage, and is passed on as that.
	if finished := bytes.LastIndexByte(data, '\n') + 1; !locked && !t.more || t.more && finished > 0 {
		stamp.Size, data = stamp.Size-int64(len(data)-finished), data[:finished]
	}
	t.note(stamp, data)
	return data, !grew, err
}

// note records that the file now ends with data.
func (t *tail) note(stamp store.Stamp, data []byte) {
	t.stamp = stamp
	if len(data) > 0 {
		t.last = bytes.Clone(data[max(len(data)-tailProof, 0):])
	}
}

func (t *tail) append(data []byte, write func(string, []byte) error) error {
	err := write(t.path, data)
	if err == nil {
		t.note(store.StampOf(t.path), data)
	}
	return err
}

func (t *tail) replace(data []byte) error {
	err := store.Replace(t.path, data)
	if err == nil {
		t.last = nil
		t.note(store.StampOf(t.path), data)
	}
	return err
}
