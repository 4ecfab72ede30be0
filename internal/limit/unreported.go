package limit

import (
	"io"
	"os"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/store"
)

const (
	// overlap is how much of a transcript is read again, for the calls whose results have only now come, and longestTail the most in all.
	overlap     = 32 << 10
	longestTail = 256 << 10
	// unreportedAgent stands for an agent whose calls those are. They are found late, and would break another's cycle.
	unreportedAgent = "\n"
)

// Unreported returns what counts the failures at the end of a session's transcript that have had no
// event, or nil if there are no new ones. The transcript has been read up to an offset, which it advances.
func Unreported(dir store.Dir, r *session.Record, read *int64, now time.Time) func(*Track) {
	program := harnesses.Lookup(r.Harness)
	if program == nil || program.Calls == nil || r.Transcript == "" {
		return nil
	}
	calls := program.Calls(tail(r.Transcript, read))
	// The latest call that is no such failure, or that came before the last prompt, ends the row.
	start := len(calls)
	for start > 0 && calls[start-1].Result.Failed && calls[start-1].At > r.Allowance.Unprompted() {
		start--
	}
	row := calls[start:]
	if len(row) == 0 || ReadTrack(dir, r.ID).Has(row[len(row)-1].Call) {
		return nil
	}
	return func(t *Track) {
		next := len(row)
		for next > 0 && !t.Has(row[next-1].Call) {
			next--
		}
		if c := t.cycleOf(unreportedAgent, now); next == 0 && start > 0 {
			c.forget()
		}
		for _, call := range row[next:] {
			t.End(unreportedAgent, &harness.Event{Call: call.Call, Tool: call.Tool, Input: call.Input, Result: call.Result}, now)
		}
	}
}

func tail(path string, read *int64) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == *read {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	from := max(min(*read, info.Size())-overlap, info.Size()-longestTail, 0)
	data, _ := io.ReadAll(io.NewSectionReader(f, from, info.Size()-from))
	*read = info.Size()
	return string(data)
}
