package gate

import (
	"context"

	"meshd/internal/session"
	"meshd/steer"
)

// noteTokens keeps the total that the event carries, before a limit is held against it.
func (c *event) noteTokens(ctx context.Context) {
	if c.Event.Tokens == nil || c.Dir.Check() != nil {
		return
	}
	c.identify()
	_ = session.ReportTokens(ctx, c.Dir, c.id, steer.CleanSessionID(c.agent()), *c.Event.Tokens) // The next total makes up for it.
}
