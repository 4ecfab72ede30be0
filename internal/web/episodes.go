package web

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// lateness is how long after a resolution the same alert's firing is taken for a
// message that was overtaken. After that it is believed: an alert that Alertmanager
// resolved because Prometheus fell silent comes back with the start that it had.
const lateness = 10 * time.Minute

// An episode is the latest time that an alert has fired.
type episode struct {
	Start    time.Time `json:"start"`
	Resolved bool      `json:"resolved"`
	// Heard is when this was last said, or of a resolution first, on this machine's clock.
	Heard time.Time `json:"heard"`
}

// episodes are by the key of the alert's pause. They put notifications in order.
type episodes map[string]episode

// note takes in what is said of an alert, and reports whether that is the latest word on it.
func (known episodes) note(key string, a alert, now time.Time) (current bool) {
	last, seen := known[key]
	next := episode{Start: a.StartsAt.UTC(), Resolved: a.Status == resolved, Heard: now}
	if seen && !a.StartsAt.IsZero() && !a.StartsAt.After(last.Start) {
		// With two Prometheus servers one episode can have two starts, so its end tells which it was.
		earlier := a.StartsAt.Before(last.Start) && !a.EndsAt.After(last.Start)
		switch {
		case next.Resolved && !last.Resolved && earlier:
			return false
		case !next.Resolved && last.Resolved && now.Sub(last.Heard) < lateness:
			return false
		case next.Resolved && last.Resolved:
			next.Heard = last.Heard
		case last.Resolved:
			known[key] = next
			return true
		}
		next.Start = last.Start
	}
	known[key] = next
	return true
}

// loadEpisodes returns none if the file is lost, and each notification is then taken at its word.
func loadEpisodes(dir store.Dir) episodes {
	var known episodes
	data, _ := store.Read(dir.Path(folder, alertsFile))
	if json.Unmarshal(data, &known) != nil || known == nil {
		return episodes{}
	}
	return known
}

// save forgets the alerts whose pause has expired, and past the limit the longest silent.
func (known episodes) save(dir store.Dir, now time.Time) error {
	newest := slices.SortedFunc(maps.Keys(known), func(a, b string) int { return known[b].Heard.Compare(known[a].Heard) })
	for i, key := range newest {
		if i >= maxEpisodes || now.Sub(known[key].Heard) > steer.TTL {
			delete(known, key)
		}
	}
	data, err := json.Marshal(known)
	if err != nil {
		return err
	}
	return store.ReplaceDerived(dir.Path(folder, alertsFile), data)
}
