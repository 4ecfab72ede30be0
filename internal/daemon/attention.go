package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/client"
	"meshd/internal/harness"
	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/session"
	"meshd/internal/status"
)

const (
	// attendStep is the least time between two counts of the tokens.
	attendStep = time.Second
	// patience is how long a session needs its person before the notify program is told.
	patience = time.Minute
)

// attend counts the sessions' tokens, and tells the notify program of one that has long needed a
// person. It looks only when the reporter has, or a notice is due, so it never wakes an idle machine.
func (d *Daemon) attend(ctx context.Context) {
	waits := &waits{told: map[string]harness.Need{}, limit: rate.NewLimiter(rate.Every(time.Minute/recorder.NoticesAMinute), recorder.NoticesAMinute)}
	var lastTrouble string
	for pace := rate.NewLimiter(rate.Every(attendStep), 1); pace.Wait(ctx) == nil; {
		news, now := d.reporter.News(), d.ledger.Now()
		notifies, sessions := len(d.ledger.Config().Notify) > 0, d.reporter.Sessions()
		if notifies { // The answer to a dialog is no news to the reporter.
			sessions, _ = d.sessions.Read(d.ledger.Config().Private()) // The reporter logs why.
		}
		sessions = session.Recent(sessions, now)
		changed, err := d.ledger.Counter().Keep(ctx, sessions, now)
		if trouble := fmt.Sprint(err); trouble != lastTrouble && ctx.Err() == nil {
			lastTrouble = trouble
			d.warn(err)
		}
		if changed {
			d.reporter.SessionsChanged()
		}
		var due <-chan time.Time
		if notifies {
			notices, next := waits.review(client.Attend(d.ledger.Local(sessions), d.stops.brake), cap(d.notices)-len(d.notices))
			for i := range notices {
				notices[i].Machine = d.ledger.Team().Name()
				notices[i].From = notices[i].Machine
			}
			d.queueNotices(notices, 0)
			if next > 0 {
				due = time.After(next)
			}
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-due:
		}
	}
}

// waits remembers, by session, the last need that the notify program was told of.
type waits struct {
	told  map[string]harness.Need
	limit *rate.Limiter
}

// review returns at most so many notices that are due, and how soon the next will be, or zero.
func (w *waits) review(local *status.Local, room int) (notices []history.Event, next time.Duration) {
	maps.DeleteFunc(w.told, func(id string, _ harness.Need) bool {
		return !slices.ContainsFunc(local.Sessions, func(r *session.Record) bool { return r.ID == id })
	})
	var later []time.Duration
	for _, r := range local.Sessions {
		need := local.Need(r)
		since := status.Instant(need.Since)
		switch left := patience - local.Now.Sub(since); {
		case need.What == "" || w.told[r.ID] == need:
		case left > 0:
			later = append(later, left)
		case len(notices) == room || !w.limit.AllowN(local.Now, 1):
			later = append(later, time.Second)
		default:
			w.told[r.ID] = need
			notices = append(notices, history.Event{
				Time: since, Event: history.Needs, Kind: need.What, Session: r.ID, Folder: r.Cwd, Count: 1,
				Text: fmt.Sprintf("a session of %s has needed a person for a minute or more: %s", r.Harness, need.What),
			})
		}
	}
	if len(later) > 0 {
		next = slices.Min(later)
	}
	return notices, next
}
