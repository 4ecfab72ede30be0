package recorder

import (
	"maps"
	"strconv"
	"time"

	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/steer"
)

// limits returns a notice for each trip that the owner has yet to be told of. The history has those already, from the hook.
func (s *state) limits(now *status.Snapshot) (notices []history.Event) {
	maps.DeleteFunc(s.Trips, func(_ string, at time.Time) bool { return now.Now.Sub(at).Abs() > steer.TTL+time.Hour })
	for _, r := range now.Sessions {
		hold := now.Hold(r)
		if hold == nil {
			continue
		}
		// The later sessions of a loop have the same trip.
		key := r.Trip.Session + " " + strconv.FormatInt(r.Trip.MS, 10)
		if _, told := s.Trips[key]; told {
			continue
		}
		if s.Trips == nil {
			s.Trips = map[string]time.Time{}
		}
		s.Trips[key] = status.Instant(hold.MS)
		notices = append(notices, history.Event{
			Time: s.Trips[key], Event: history.Limit, Machine: now.Name, Line: r.Trip.Rule, Kind: hold.Action.Name(), Rule: hold.Rule,
			Text: hold.Text, Session: r.Trip.Session, Harness: r.Harness, Count: 1,
		})
	}
	return notices
}
