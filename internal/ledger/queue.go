package ledger

import (
	"context"
	"log/slog"
)

// queueSize bounds each class's waiting lines, and so a batch.
const queueSize = 512

// Queue gathers the lines that other machines offer, so that whatever has come
// during one commit goes to disk together in the next. Steers wait apart, and
// no flood of other lines holds them up.
type Queue struct {
	ledger         *Ledger
	logger         *slog.Logger
	steers, others chan Offered
}

// NewQueue returns an empty queue, which Run empties.
func NewQueue(l *Ledger, logger *slog.Logger) *Queue {
	return &Queue{l, logger, make(chan Offered, queueSize), make(chan Offered, queueSize)}
}

// Offer checks a line and queues it, waiting for room. It reports whether the
// line may be passed on.
func (q *Queue) Offer(ctx context.Context, raw []byte) bool {
	o, commit := q.ledger.Check(raw)
	queue := q.others
	if o.Steers() {
		queue = q.steers
	}
	if commit {
		select {
		case queue <- o:
		case <-ctx.Done():
		}
	}
	return o.Valid()
}

// Run commits until ctx ends. A batch that fails is dropped: catch-up brings it again.
func (q *Queue) Run(ctx context.Context) {
	for {
		var batch []Offered
		select {
		case <-ctx.Done():
			return
		case o := <-q.steers:
			batch = append(batch, o)
		case o := <-q.others:
			batch = append(batch, o)
		}
		for _, queue := range []chan Offered{q.steers, q.others} {
			for range len(queue) {
				batch = append(batch, <-queue)
			}
		}
		if err := q.ledger.Commit(ctx, batch...); err != nil && ctx.Err() == nil {
			q.logger.Warn("cannot commit lines", "count", len(batch), "error", err)
		}
	}
}
