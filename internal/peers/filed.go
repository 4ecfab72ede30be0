package peers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"hash/crc32"
	"io"
	"os"

	"meshd/admission"
	"meshd/membership"
)

// A Brief is what is known of a receipt without reading it.
type Brief struct {
	Clock            int64
	Settled, Refused bool
	// Stale is set if its machine has been out of reach since it came.
	Stale bool
}

// filed stands for a receipt in the file. A busy team has tens of thousands, and few are ever read again.
type filed struct {
	Brief
	node membership.Key
	// offset, size and sum say where its bytes lie, and what they are.
	offset    int64
	size, sum uint32
	sessions  int
	// unwritten has the bytes for as long as the file does not.
	unwritten string
}

func fileAs(r Signed, line []byte) filed {
	return filed{
		Brief: Brief{Clock: r.Clock, Settled: r.Settled, Refused: r.State == admission.Refused},
		node:  r.Node, size: uint32(len(line)), sum: crc32.ChecksumIEEE(line), sessions: len(r.Sessions),
	}
}

// bytes returns the receipt's line, or nil if the file, which may be nil, has lost it.
func (f *filed) bytes(file *os.File) []byte {
	if f.unwritten != "" {
		return []byte(f.unwritten)
	}
	line := make([]byte, f.size)
	if _, err := file.ReadAt(line, f.offset); err != nil || crc32.ChecksumIEEE(line) != f.sum {
		return nil
	}
	return line
}

func (f *filed) read(file *os.File) (r Signed, ok bool) {
	ok = json.Unmarshal(f.bytes(file), &r) == nil
	return r.With(r.Cleaned(f.sessions)), ok
}

// eachLine hands each line of a file to visit, without its end, and with where it starts.
func eachLine(file io.Reader, visit func(line []byte, offset int64)) {
	lines := bufio.NewReader(file)
	for offset := int64(0); ; {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			visit(bytes.TrimSuffix(line, []byte{'\n'}), offset)
		}
		if offset += int64(len(line)); err != nil {
			return
		}
	}
}
