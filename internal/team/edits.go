package team

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/blake2b"

	"meshd/internal/store"
	"meshd/membership"
)

// A sum is the hash of an edit's whole line. Unlike the edit's id it covers
// the signature, so a line with a known sum need not be verified again.
type sum = membership.ID

func sumOf(line []byte) sum { return blake2b.Sum256(line) }

// An editFile is the content of edits.jsonl.
type editFile struct {
	bySum map[sum]membership.Edit
	torn  bool  // the last line is unfinished
	whole int64 // the bytes before that line
}

func (f editFile) list() []membership.Edit { return slices.Collect(maps.Values(f.bySum)) }

// readEdits parses the lines that old lacks, and reports whether the file
// holds the same edits as old.
func readEdits(dir store.Dir, rec record, old editFile) (f editFile, same bool, err error) {
	path, collective := dir.Path(store.Edits), rec.ID
	data, err := store.Read(path)
	if err != nil {
		return f, false, fmt.Errorf("reading the roster: %w", err)
	}
	// A refresh has few new lines, and verifies them sooner than it reads this.
	var verified map[sum]time.Time
	if old.bySum == nil {
		if verified, err = readSeen(dir); err != nil {
			return f, false, err
		}
	}
	f.bySum = make(map[sum]membership.Edit, bytes.Count(data, []byte("\n")))
	same, number := true, 0
	for raw := range bytes.Lines(data) {
		number++
		if line := bytes.TrimSpace(raw); len(line) > 0 {
			s := sumOf(line)
			e, known := old.bySum[s]
			if _, ok := verified[s]; ok {
				e, err = membership.RestoreEdit(collective, line)
			} else if !known {
				e, err = membership.ParseEdit(collective, line)
			}
			if err != nil && !bytes.HasSuffix(raw, []byte("\n")) {
				f.torn = true
				break
			} else if err != nil {
				return f, false, fmt.Errorf("%s:%d is damaged: %w\nhint: delete that line, and the daemon fetches it again from another member", path, number, err)
			}
			f.bySum[s], same = e, same && known
		}
		f.whole += int64(len(raw))
	}
	// A guest has none until it reaches a member.
	if len(f.bySum) == 0 && rec.Pass == (membership.Key{}) {
		return f, false, fmt.Errorf("the roster, %s, is missing or empty\nhint: copy that file from another member's store", path)
	}
	return f, same && old.bySum != nil && len(f.bySum) == len(old.bySum), nil
}

// Add stores those of edits that count, and those that they name. It reports
// whether the roster changed since it was last read.
func (t *Team) Add(edits []membership.Edit, now time.Time) (changed bool, err error) {
	before := t.Roster()
	s, err := t.inTeam()
	if err != nil {
		return false, err
	}
	if err := t.add(s, edits, now); err != nil {
		return false, err
	}
	return t.Roster() != before, nil
}

func (t *Team) add(s *state, edits []membership.Edit, now time.Time) error {
	next := *s
	next.roster = s.roster.With(edits...)
	if next.roster == s.roster {
		return nil
	}
	stored := make(map[membership.ID]bool, len(s.edits.bySum))
	for _, e := range s.edits.bySum {
		stored[e.ID()] = true
	}
	fresh := slices.DeleteFunc(next.roster.Edits(), func(e membership.Edit) bool { return stored[e.ID()] })
	lines, seen, err := encodeEdits(fresh, now)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Left in place, a torn line would become damage in the middle of the file.
	if s.edits.torn {
		err = os.Truncate(t.dir.Path(store.Edits), s.edits.whole)
	}
	// The time goes first, so that no stored edit is without one.
	if err == nil {
		err = store.Append(t.dir.Path(store.EditsSeen), seen)
	}
	if err == nil {
		err = store.Append(t.dir.Path(store.Edits), lines)
	}
	if err != nil {
		return fmt.Errorf("saving the roster: %w", err)
	}
	next.edits = editFile{bySum: maps.Clone(s.edits.bySum)}
	for _, e := range fresh {
		next.edits.bySum[sumOf(e.Bytes())] = e
	}
	next.stamps.edits = store.StampOf(t.dir.Path(store.Edits))
	t.state.Store(&next)
	return nil
}

// A sighting is a line of edits-seen.jsonl: edits that were verified here,
// and when.
type sighting struct {
	MS   int64 `json:"ms"`
	Sums []sum `json:"sums"`
}

// encodeEdits returns what edits add to edits.jsonl and to edits-seen.jsonl.
func encodeEdits(edits []membership.Edit, now time.Time) (lines, seen []byte, err error) {
	batch := sighting{MS: now.UnixMilli()}
	for _, e := range edits {
		line := e.Bytes()
		batch.Sums = append(batch.Sums, sumOf(line))
		lines = append(append(lines, line...), '\n')
	}
	if seen, err = json.Marshal(batch); err != nil {
		return nil, nil, fmt.Errorf("saving the roster: %w", err)
	}
	return lines, append(seen, '\n'), nil
}

// readSeen returns when each line was first seen. It skips what is damaged:
// that costs a signature check, and an undo says when it lacks a time.
func readSeen(dir store.Dir) (map[sum]time.Time, error) {
	data, err := store.Read(dir.Path(store.EditsSeen))
	if err != nil {
		return nil, fmt.Errorf("reading when edits were seen: %w", err)
	}
	seen := make(map[sum]time.Time)
	for line := range store.Lines(data) {
		var batch sighting
		if json.Unmarshal(line, &batch) != nil {
			continue
		}
		for _, s := range batch.Sums {
			if _, ok := seen[s]; !ok {
				seen[s] = time.UnixMilli(batch.MS)
			}
		}
	}
	return seen, nil
}
