package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/internal/sys"
)

// stops applies each steer to the running commands, and only then has it
// reported, so that a receipt says what was done.
type stops struct {
	brake *brake.Brake
	kick  chan struct{}
	// program is the path of meshd, and keeper the process of it that stands by while a stop holds.
	program string
	keeper  *brake.Keeper
	guest   bool
	// revoked is set once a guest's pass has ended.
	revoked atomic.Bool

	mu    sync.Mutex
	lines []*line.Held
}

func (s *stops) add(lines []*line.Held) {
	s.mu.Lock()
	s.lines = append(s.lines, lines...)
	s.mu.Unlock()
	raise(s.kick)
}

// standBy has a keeper wait for this daemon's end for as long as the brake is active.
func (s *stops) standBy(dir store.Dir, active bool) (err error) {
	h := s.brake.Handover()
	h.Guest = s.guest
	switch {
	case !active && s.keeper != nil:
		s.keeper.Dismiss()
		s.keeper = nil
	case !active || s.program == "":
	case s.keeper == nil || s.keeper.Ended():
		s.keeper, err = brake.StartKeeper(s.program, dir, h)
	case !h.Empty():
		s.keeper.Tell(h)
	}
	return err
}

func (s *stops) leave() {
	if s.keeper != nil {
		s.keeper.Leave()
	}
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
	for active, last := true, time.Now(); ; {
		s.mu.Lock()
		lines := s.lines
		s.lines = nil
		s.mu.Unlock()
		now := time.Now()
		if s.revoked.Load() {
			s.brake.EndBeforeExpiry(last, now)
		}
		last = now
		wasActive := active
		var err error
		var table sys.Table
		// With no lines it is a round, or the settings have changed.
		if active || len(lines) == 0 || slices.ContainsFunc(lines, func(h *line.Held) bool { return h.Kind.Steers() }) {
			active, err = s.brake.Apply(ctx, d.ledger.Config().Stops(), now)
			table = s.brake.Table()
		}
		if len(lines) > 0 {
			d.reporter.LinesChanged(lines, table)
		}
		// A keeper's start would hold up the receipt, so it waits a step unless there is something to continue.
		if !active || wasActive || s.brake.Holds() {
			err = errors.Join(err, s.standBy(dir, active))
		}
		if trouble := fmt.Sprint(err); trouble != lastTrouble && ctx.Err() == nil {
			lastTrouble = trouble
			d.warn(err)
		}
		if stamp := store.StampOf(dir.Path(store.Suspended)); stamp != seen {
			seen = stamp
			d.reporter.SessionsChanged()
			raise(d.unshared)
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
