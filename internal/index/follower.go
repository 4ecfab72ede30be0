package index

import (
	"bytes"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// A Follower reads a store's steers after each change, and parses only the records
// that are new to it. The zero Follower is ready.
type Follower struct {
	// known has the steers of the last reading, by the part of their record that does not move.
	known map[string]known
}

type known struct {
	key   string
	steer *steer.Message
}

// All is [Steers.All], without the machine in their addresses: all are for this one,
// however they name it. The caller must not change them. What the hook cannot read is not among them.
func (f *Follower) All(dir store.Dir, now time.Time) (all []*steer.Message) {
	s, err := OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer s.Close()
	read := make(map[string]known, len(f.known)+1)
	take := func(record []byte) (sound, more bool) {
		key := unplaced(record)
		k, sound := f.known[string(key)]
		if !sound {
			p, text := &placed{}, string(record)
			k, sound = known{text[:len(key)], &p.Message}, p.parse(text)
		}
		read[k.key], all = k, append(all, k.steer)
		return sound, true
	}
	s.filter(func(*steer.Message) bool { return false }, patterns)
	for _, which := range []section{pauses, endings, standing, vetoes} {
		if !s.Indexed || !s.records(which, take) {
			all, read = s.All(), nil
			for _, m := range all {
				m.To.Node = ""
			}
			break
		}
	}
	f.known = read
	slices.SortFunc(all, steer.Compare)
	return all
}

// unplaced returns what [appendRecord] wrote of a record. Its id stands for the patterns.
func unplaced(record []byte) []byte {
	rest := record
	for range recordFields {
		_, rest, _ = bytes.Cut(rest, []byte{'\t'})
	}
	return record[:len(record)-len(rest)]
}
