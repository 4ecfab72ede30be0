package gate

import (
	"context"
	"time"

	"meshd/internal/hook/harness"
	"meshd/internal/hook/request"
)

const (
	// lockWait is how long an event waits for its session's lock.
	lockWait = 2 * time.Second
	// budget is the most bytes of context in one answer; harnesses cut off more.
	budget = 8000
)

// event is the work on one request.
type event struct {
	request.Request
	// id is the session that the event counts for: a subagent's is its parent's.
	id string
}

// Serve answers one event. It is how meshd-hook uses this package, and what the
// methods of [Session] call. Other programs cannot make its argument.
func Serve(ctx context.Context, r request.Request) error {
	c := &event{Request: r}
	if r.Event.Phase == harness.PreTool {
		return c.check(ctx)
	}
	if err := r.Dir.Check(); err != nil {
		return err
	}
	return c.observe(ctx)
}
