package index

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/match"
	"meshd/internal/store"
	"meshd/steer"
)

// Reading the patterns of 200 rules takes longer than all else that the hook does. So the first call after
// a change lists each [match.Start] with the places of its records, and later calls read only those that
// they have. What a pattern means depends on the program that reads it, so the list names that too.

// MatchingCall is [Steers.Matching] for a call.
func (s *Steers) MatchingCall(session *steer.Session, now time.Time, call *match.Checker) []*steer.Message {
	if s.Indexed && s.bounds[rules+1] > s.bounds[standing] {
		s.narrowed, s.isNarrowed = s.recordsFor(call)
		defer func() { s.isNarrowed = false }()
	}
	return s.Matching(session, now, call.Blocks)
}

// recordsFor returns the records of the rules and standing vetoes that a call may match, if it can tell.
func (s *Steers) recordsFor(call *match.Checker) (records []byte, ok bool) {
	program, err := os.Executable()
	if err != nil {
		return nil, false
	}
	header := s.Version + " " + version(store.StampOf(program)) + "\n"
	data, _ := store.Read(s.dir.Path(store.Starts))
	list, ok := checked(bytes.TrimSuffix(data, []byte{'\n'}))
	if !ok || !bytes.HasPrefix(list, []byte(header)) {
		if list, ok = s.appendStarts([]byte(header)); !ok {
			return nil, false
		}
		_ = store.ReplaceDerived(s.dir.Path(store.Starts), seal(slices.Clone(list), 0)) // The next call tries again.
	}
	var read []int64
	for line := range strings.Lines(string(list[len(header):])) {
		f := fields{rest: strings.TrimSuffix(line, "\n")}
		for has := call.Has(match.Start(f.text())); has && f.rest != "" && !f.bad; {
			if offset, size := f.number(), f.number(); !slices.Contains(read, offset) {
				read = append(read, offset)
				record := make([]byte, size)
				_, err := s.index.ReadAt(record, offset)
				records, f.bad = append(records, record...), f.bad || err != nil
			}
		}
		if f.bad {
			return nil, false
		}
	}
	return records, true
}

// appendStarts writes a line for each start, with the offset and size of each record that has it.
func (s *Steers) appendStarts(list []byte) ([]byte, bool) {
	offset := s.bounds[standing]
	records := make([]byte, s.bounds[rules+1]-offset)
	if _, err := s.index.ReadAt(records, offset); err != nil {
		return nil, false
	}
	places := map[match.Start][]byte{}
	for line := range bytes.Lines(records) {
		var p placed
		if record, sound := checked(line[:len(line)-1]); !sound || !p.parse(string(record)) {
			return nil, false
		}
		for _, start := range match.Of(&p.Order).Starts() {
			places[start] = appendNumber(appendNumber(places[start], offset), int64(len(line)))
		}
		offset += int64(len(line))
	}
	for _, start := range slices.Sorted(maps.Keys(places)) {
		list = append(append(append(append(list, start...), '\t'), places[start]...), '\n')
	}
	return list, true
}
