package ledger

import (
	"fmt"
	"maps"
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
	var lines, arrivals []byte
	for _, s := range g.order {
		lines = append(append(lines, s.held.Raw...), '\n')
		arrivals = appendArrival(arrivals, &s.held.Line)
	}
	if err := g.lines.replace(lines); err != nil {
		g.lines.rewind() // It is not known which of the two files is there.
		return err
	}
	g.lost, g.spoilt, g.unsynced = nil, false, false
	return g.arrivals.replace(arrivals)
}

// clear empties the log.
func (g *log) clear() error {
	g.reset()
	g.tombstones.resumes = nil
	return g.compact()
}
