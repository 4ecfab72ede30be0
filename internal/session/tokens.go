package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/store"
)

const (
	// hookBudget is the most bytes of transcript that one hook reads.
	hookBudget = 8 << 20
	// meterRoom is the size up to which a meter's file grows by a line for each count. To
	// replace the file each time would take a sixth of the hook's time.
	meterRoom = 12 << 10
	// maxSources is the most subagents of one session whose tokens are counted. With more, the total is unknown.
	maxSources = 2000
)

// A meter has a session's tokens. It is a file of its own, so that a new count neither
// rewrites the record nor wakes the daemon. The file's last whole line counts.
type meter struct {
	// Reported has the totals that events have carried, and Transcripts how far each has been read.
	// Both are by subagent, with the session's own under "".
	Reported    map[string]int64 `json:"reported,omitempty"`
	Transcripts map[string]tally `json:"transcripts,omitempty"`
	// Overflowed is set once a subagent was left out.
	Overflowed bool `json:"overflowed,omitempty"`
}

func meterFile(dir store.Dir, id string) string { return dir.Path(store.Tokens, fileName(id)) }

func meterLock(dir store.Dir, id string) string {
	return dir.Path(store.HookLocks, fileName(id)+".tokens")
}

func readMeter(dir store.Dir, id string) *meter {
	m := &meter{}
	data, _ := store.Read(meterFile(dir, id))
	data = data[:max(bytes.LastIndexByte(data, '\n'), 0)] // What follows is still being written.
	if last := data[bytes.LastIndexByte(data, '\n')+1:]; len(last) > 0 && json.Unmarshal(last, m) != nil {
		m = &meter{} // It is counted again.
	}
	if m.Reported == nil {
		m.Reported = map[string]int64{}
	}
	if m.Transcripts == nil {
		m.Transcripts = map[string]tally{}
	}
	return m
}

// changeMeter saves a session's meter if change reports that it has changed it.
func changeMeter(ctx context.Context, dir store.Dir, id string, change func(*meter) bool) error {
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	unlock, err := store.LockFile(ctx, meterLock(dir, id))
	if err != nil {
		return err
	}
	defer unlock()
	m := readMeter(dir, id)
	if !change(m) {
		return nil
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	path, line := meterFile(dir, id), append(data, '\n')
	if store.StampOf(path).Size+int64(len(line)) > meterRoom {
		return store.ReplaceDerived(path, line)
	}
	return store.AppendDerived(path, line)
}

// total returns the session's tokens, if they are known.
func (m *meter) total() (n int64, known bool) {
	for _, total := range m.Reported {
		n, known = n+total, true
	}
	for _, t := range m.Transcripts {
		if t.Foreign || t.Behind {
			return 0, false
		}
		n, known = n+t.Tokens, known || t.Tokens > 0
	}
	if m.Overflowed {
		return 0, false
	}
	return min(n, harness.MaxTokens), known
}

// admits reports whether there is room for one more subagent, and notes if there is none.
func (m *meter) admits() bool {
	m.Overflowed = m.Overflowed || len(m.Reported)+len(m.Transcripts) >= maxSources
	return !m.Overflowed
}

// Tokens returns the session's tokens with its subagents', and whether they are known. It first reads what the
// transcripts have gained since anyone did, so it needs no daemon. The caller need hold no lock.
func (r *Record) Tokens(dir store.Dir) (n int64, known bool) {
	m := readMeter(dir, r.ID)
	if m.catchUp(r, new(int64(hookBudget))) {
		_ = m.save(context.Background(), dir, r.ID) // The next reader has more to read.
	}
	return m.total()
}

// save writes what was read under no lock. Each tally is whole in itself, so the last writer's will do.
func (m *meter) save(ctx context.Context, dir store.Dir, id string) error {
	return changeMeter(ctx, dir, id, func(saved *meter) bool {
		maps.Copy(saved.Transcripts, m.Transcripts)
		saved.Overflowed = saved.Overflowed || m.Overflowed
		return true
	})
}

// catchUp reads what the session's transcripts have gained, and reports whether there was anything.
func (m *meter) catchUp(r *Record, budget *int64) (changed bool) {
	program := harnesses.Lookup(r.Harness)
	if r.Transcript == "" || program == nil || program.Metering.Read == nil {
		return false
	}
	m.follow("", r.Transcript)
	if subagents := program.Metering.Subagents; subagents != nil {
		folder := subagents(r.Transcript, filepath.Base(r.ID))
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".jsonl") && path != r.Transcript {
				m.follow(strings.TrimPrefix(path, folder), path)
			}
			return nil
		})
	}
	for name, t := range m.Transcripts {
		if t.catchUp(program.Metering, r.Forked, budget) {
			m.Transcripts[name], changed = t, true
		}
	}
	return changed
}

// follow has a transcript counted, and reports whether that is new. One that has moved keeps its count.
func (m *meter) follow(name, path string) bool {
	t, known := m.Transcripts[name]
	if t.Path == path {
		return false
	}
	if known || m.admits() {
		t.Path, t.Stamp = path, store.Stamp{}
		m.Transcripts[name] = t
	}
	return true
}

// CountTranscript has the tokens in a subagent's transcript counted for the session.
func (r *Record) CountTranscript(ctx context.Context, dir store.Dir, path string) error {
	if path == r.Transcript {
		return nil
	}
	return changeMeter(ctx, dir, r.ID, func(m *meter) bool { return m.follow(filepath.Base(path), path) })
}

// ReportTokens notes the total that an event has carried: a subagent's own, or with no subagent the session's own.
func ReportTokens(ctx context.Context, dir store.Dir, id, subagent string, total int64) error {
	if total < 0 || total > harness.MaxTokens {
		return errors.New("the tokens are out of range")
	}
	return changeMeter(ctx, dir, id, func(m *meter) bool {
		last, known := m.Reported[subagent]
		if known && total <= last { // The hooks of parallel calls run in any order.
			return false
		}
		if known || m.admits() {
			m.Reported[subagent] = total
		}
		return true
	})
}
