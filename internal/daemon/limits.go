package daemon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"meshd/internal/limit"
	"meshd/internal/session"
	"meshd/internal/sys"
)

// stirring is how long after its last event a session is taken to be at work, although it runs no command.
const stirring = time.Minute

func (d *Daemon) sweeper() *limit.Sweeper {
	return &limit.Sweeper{Dir: d.ledger.Dir(), AtWork: func(r *session.Record) bool {
		now := time.Now()
		if now.Sub(time.UnixMilli(r.Seen)) < stirring {
			return true
		}
		return d.stops.brake.Look(sys.All, d.reporter.Sessions(), d.ledger.Config().Stops(), now).Activity[r.ID].AtWork()
	}}
}

// followTrips has the commands of a session that a limit stops suspended at once, and its owner told of any trip.
func (d *Daemon) followTrips(ctx context.Context) {
	var known []string
	for {
		news := d.reporter.News()
		var trips []string
		for _, s := range session.Tripped(d.reporter.Sessions()) {
			trips = append(trips, fmt.Sprint(s.ID, s.Trip.MS))
		}
		if !slices.Equal(trips, known) {
			known = trips
			d.trips.Add(1)
			raise(d.stops.kick)
			raise(d.changed)
		}
		select {
		case <-ctx.Done():
			return
		case <-news:
		}
	}
}
