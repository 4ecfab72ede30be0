package hook

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/store"
)

// A harness runs every entry that it finds: an administrator's, the user's, a project's and that of meshd exec.
// Of those that reach one store with one event, the first acts and the others stand back.

// isRepeat claims the event, and reports whether another entry already has.
func (c *call) isRepeat(ctx context.Context, dir store.Dir) bool {
	// A session has one waiter as it is, and asking for the clock changes nothing.
	if c.event.Phase == harness.Wait || c.event.Phase == harness.Clock {
		return false
	}
	if c.from != "" {
		session.NoteEntry(dir, c.from, c.event.Harness)
	}
	isCall, isManaged := c.event.Phase == harness.PreTool, c.from == session.FromSystem
	claim, first := session.ClaimEvent(ctx, dir, c.eventHash(), c.from+" "+c.harness, isCall && !isManaged, c.Now())
	if first {
		c.claim = claim
		return false
	}
	// A user can set up an entry so that the harness does not wait for it, and an administrator's must hold all the same.
	if isManaged {
		claim = claim.Await(ctx, dir, c.Now, c.Waiting)
		c.watchdog.Reset(patience)
	}
	switch {
	case claim == nil:
		return false
	case len(c.inner) > 0 && c.event.Phase == harness.Stop:
		return false // Only this entry can decide whether the user's stop command runs.
	case claim.Refusal != "":
		_ = c.Answer(harness.Answer{Deny: claim.Refusal}) // The first entry's refusal stands without it.
	}
	return true
}

// eventHash is that of the whole input, with any id or time in it, so that like calls which run side by side are not mixed up.
// Entries that run one after another cannot mix them up, and may each be given the event in another form.
func (c *call) eventHash() uint64 {
	e, h := c.event, fnv.New64a()
	if !e.Generic && !e.Protocol().InOrder {
		_, _ = io.WriteString(h, c.input)
		return h.Sum64()
	}
	what := e.Tool
	if len(e.Paths) > 0 {
		what = fmt.Sprintf("%q", e.Paths)
	}
	fmt.Fprintf(h, "%d %q %q %q", e.Phase, e.Session, e.Agent, cmp.Or(e.Command, what))
	return h.Sum64()
}
