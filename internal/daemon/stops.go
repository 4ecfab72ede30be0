package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/line"
	"meshd/internal/store"
)

// stops applies each steer to the running commands, and only then has it
// reported, so that a receipt says what was done.
type stops struct {
	brake *brake.Brake
	kick  chan struct{}

	mu    sync.Mutex
	lines []*line.Held
}

func (s *stops) add(lines []*line.Held) {
	s.mu.Lock()
	s.lines = append(s.lines, lines...)
	s.mu.Unlock()
	raise(s.kick)
}

func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (d *Daemon) applyStops(ctx context.Context) {
	dir, s := d.ledger.Dir(), d.stops
	var lastTrouble string
	var seen store.Stamp
	for active := true; ; {
		s.mu.Lock()
		lines := s.lines
		s.lines = nil
		s.mu.Unlock()
		// With no lines it is a round, or the settings have changed.
		if active || len(lines) == 0 || slices.ContainsFunc(lines, func(h *line.Held) bool { return h.Kind.Steers() }) {
			var err error
			active, err = s.brake.Apply(ctx, d.ledger.Config().Stops(), time.Now())
			if trouble := fmt.Sprint(err); trouble != lastTrouble && ctx.Err() == nil {
				lastTrouble = trouble
				d.warn(err)
			}
		}
		if len(lines) > 0 {
			d.reporter.LinesChanged(lines)
		}
		if stamp := store.StampOf(dir.Path(store.Suspended)); stamp != seen {
			seen = stamp
			d.reporter.SessionsChanged()
		}
		var again <-chan time.Time
		if active {
			again = time.After(brake.Step)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.kick:
		case <-again:
		}
	}
}
