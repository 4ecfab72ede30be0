package ledger

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// lags makes up for senders whose clocks are slow. Their lines look older than
// they are, and would miss the newest sessions and expire early.
type lags struct {
	path  string
	stamp store.Stamp
	// behind is how far each member's clock was behind when it last spoke, in milliseconds.
	behind map[membership.Key]int64
	// byLine is on disk and only grows, so that a pause does not shrink when that clock is put right.
	byLine  map[string]int64
	unsaved bool
}

// NoteClock records how far a member's clock is behind this one, and applies that to its lines.
func (l *Ledger) NoteClock(ctx context.Context, member membership.Key, behind time.Duration) error {
	l.mu.Lock()
	if behind < steer.Drift {
		behind = 0
	}
	grew := behind.Milliseconds() > l.lags.behind[member]+time.Second.Milliseconds()
	l.lags.behind[member] = behind.Milliseconds()
	l.dirty.verdicts = l.dirty.verdicts || grew
	l.mu.Unlock()
	if !grew {
		return nil
	}
	return l.transact(ctx, func() error { return nil })
}

// of returns a line's lag. No line was sent after it arrived.
func (g *lags) of(ln *line.Line) int64 {
	lag := min(g.behind[ln.Sender], ln.Arrived-ln.MS)
	if lag > g.byLine[ln.ID]+time.Second.Milliseconds() {
		g.byLine[ln.ID], g.unsaved = lag, true
	}
	return g.byLine[ln.ID]
}

// refresh takes up what the daemon wrote, and reports whether it had.
func (g *lags) refresh() bool {
	stamp := store.StampOf(g.path)
	if stamp == g.stamp {
		return false
	}
	var saved map[string]int64
	if data, _ := store.Read(g.path); json.Unmarshal(data, &saved) == nil {
		for id, lag := range saved {
			g.byLine[id] = max(g.byLine[id], lag)
		}
	}
	g.stamp = stamp
	return true
}

// save fails quietly, and is tried again by the next transaction.
func (g *lags) save(held *log) {
	before := len(g.byLine)
	maps.DeleteFunc(g.byLine, func(id string, _ int64) bool { return held.find(id) == nil })
	if g.unsaved || len(g.byLine) < before {
		data, _ := json.Marshal(g.byLine) // Strings and numbers cannot fail to encode.
		g.unsaved = store.ReplaceDerived(g.path, data) != nil
		g.stamp = store.StampOf(g.path)
	}
}
