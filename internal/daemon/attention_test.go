package daemon

import (
	"testing"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/status"
)

func TestEachWaitIsToldOnceAfterAMinute(t *testing.T) {
	began, r := time.Now().Truncate(time.Second), &session.Record{}
	w := &waits{told: map[string]harness.Need{}, limit: rate.NewLimiter(1, 10)}
	for i, step := range []struct {
		since, at     time.Duration
		room, notices int
		next          time.Duration
	}{
		{0, 59 * time.Second, 1, 0, time.Second},
		{0, time.Minute, 0, 0, time.Second},
		{0, time.Minute, 1, 1, 0},
		{0, time.Hour, 1, 0, 0},
		{time.Hour, time.Hour, 1, 0, time.Minute},
		{time.Hour, 2 * time.Hour, 1, 1, 0},
		{time.Hour, 100 * time.Hour, 1, 0, 0},
		{time.Hour, 101 * time.Hour, 1, 0, 0},
	} {
		r.Dialogs = []session.Dialog{{Needs: "question", Since: began.Add(step.since).UnixMilli()}}
		notices, next := w.review(&status.Local{Now: began.Add(step.at), Sessions: []*session.Record{r}}, step.room)
		if len(notices) != step.notices || next != step.next {
			t.Errorf("step %d: %+v, and the next in %v", i, notices, next)
		}
	}
}
