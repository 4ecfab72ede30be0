package ledger

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"meshd/internal/store"
)

// sync waits until the file is on disk. If the disk fails, the given lines are noted as lost.
func (g *log) sync(wait func(path string) error, fresh []*slot) (err error) {
	if g.unsynced && g.lines.stamp != (store.Stamp{}) {
		if err = wait(g.lines.path); err == nil && g.unlisted {
			err = wait(filepath.Dir(g.lines.path))
		}
		g.unlisted = err != nil
	}
	if g.unsynced = false; err == nil {
		return nil
	}
	g.lost = maps.Collect(maps.All(g.lost)) // Snapshots have the old one.
	for _, s := range fresh {
		g.lost[s.held.ID] = true
	}
	return fmt.Errorf("the log is not safely on disk: %w", err)
}

// bytesOf returns a line as it was signed, from memory or else from the log's file, which may be nil.
func (s *slot) bytesOf(f *os.File, buffer []byte) ([]byte, error) {
	if s.held.Raw != nil {
		return s.held.Raw, nil
	}
	raw := slices.Grow(buffer[:0], int(s.size))[:s.size]
	if _, err := f.ReadAt(raw, s.offset); err != nil || checksum(raw) != s.sum {
		return nil, errors.Join(fmt.Errorf("the line %.8s is no longer where it was in the log", s.held.ID), err)
	}
	return raw, nil
}

// Raw returns the bytes of a line, or nil if it is not held or another process has just moved it.
func (l *Ledger) Raw(id [32]byte) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.log.byHash[id]
	if s == nil {
		return nil
	} else if s.held.Raw != nil {
		return s.held.Raw
	}
	f, _ := os.Open(l.log.lines.path)
	defer f.Close()
	raw, _ := s.bytesOf(f, nil)
	return raw
}

func (g *log) waste() int64 { return g.lines.stamp.Size - g.live }

// compact rewrites the file with the live lines alone.
func (g *log) compact() error {
	dead := func(s *slot) bool { return s.dead }
	g.order, g.waiting = slices.DeleteFunc(g.order, dead), slices.DeleteFunc(g.waiting, dead)
	for _, path := range []string{g.lines.path, g.arrivals.path} {
		store.Sweep(path)
	}
	if err := g.tombstones.tidy(); err != nil {
		return err
	}
	old, _ := os.Open(g.lines.path)
	defer old.Close()
	buffer := make([]byte, 0, 4096)
	err := g.rewrite(&g.lines, func(s *slot) ([]byte, error) {
		raw, err := s.bytesOf(old, buffer)
		return append(append(buffer[:0], raw...), '\n'), err
	})
	if err != nil {
		g.lines.rewind() // It is not known which of the two files is there.
		return err
	}
	var offset int64
	for _, s := range g.order {
		s.offset, offset = offset, offset+int64(s.size+1)
	}
	g.lost, g.spoilt, g.unsynced = nil, false, false
	return g.rewrite(&g.arrivals.tail, func(s *slot) ([]byte, error) { return appendArrival(buffer[:0], &s.held.Line, s.sum), nil })
}

// rewrite replaces a file with a line for each slot.
func (g *log) rewrite(t *tail, lineOf func(*slot) ([]byte, error)) error {
	var last []byte
	err := store.ReplaceFrom(t.path, func(f io.Writer) (n int64, err error) {
		out := bufio.NewWriterSize(f, 64<<10)
		for _, s := range g.order {
			if last, err = lineOf(s); err != nil {
				return n, err
			}
			_, _ = out.Write(last) // Flush has the error.
			n += int64(len(last))
		}
		return n, out.Flush()
	})
	if err == nil {
		t.last = nil
		t.note(store.StampOf(t.path), last)
	}
	return err
}

// clear empties the log.
func (g *log) clear() error {
	g.reset()
	g.tombstones.resumes = nil
	return g.compact()
}
