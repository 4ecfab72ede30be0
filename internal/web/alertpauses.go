package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"meshd/internal/client"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/steer"
)

// alertPrefix starts the key of every pause that an alert makes. It is how the
// alert token's own pauses are known, across restarts and replaced tokens.
const alertPrefix = "alert:"

func isAlerts(s *status.Snapshot, h *line.Held) bool {
	return h.Sender == s.Self && h.Kind == steer.Pause && h.Stops() == steer.Leave && strings.HasPrefix(h.Key, alertPrefix)
}

// lockAlerts lets one request at a time, of any process, decide about the alerts'
// pauses. It returns the store as it is then.
func (s *server) lockAlerts(ctx context.Context) (snapshot *status.Snapshot, unlock func(), err error) {
	if unlock, err = store.LockFile(ctx, s.client.Dir().Path(folder, lockFile)); err != nil {
		return nil, nil, err
	}
	snapshot, _ = s.client.Snapshot(status.Network{}) // What cannot be read must not hold up a pause.
	return snapshot, unlock, nil
}

// sendAsAlert is send for the alert token.
func (s *server) sendAsAlert(ctx context.Context, c client.Command) (*line.Held, error) {
	forbidden := refuse(http.StatusForbidden, "the alert token can only pause, and lift its own pauses")
	pause := c.Kind == string(steer.Pause)
	if !pause && c.Kind != string(steer.Lift) || c.Here {
		return nil, forbidden
	}
	if pause || c.Key != "" {
		c.Key = alertPrefix + cmp.Or(strings.TrimPrefix(c.Key, alertPrefix), strings.ToLower(rand.Text()[:12]))
	}
	snapshot, unlock, err := s.lockAlerts(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	order, err := s.client.Order(ctx, c)
	if err != nil {
		return nil, bad(err)
	}
	// It ends the line that it lifts, or the one whose key it takes.
	id := order.Lifts
	if pause {
		id = s.client.Keyed(c.Key)
	}
	ended := snapshot.Line(id)
	switch {
	case id != "" && (ended == nil || !isAlerts(snapshot, ended)):
		return nil, forbidden
	case !pause && ended.Lifted:
		return nil, refuse(http.StatusNotFound, "%.8s has been lifted or replaced already", id)
	case pause && s.roomForPauses([]string{id}) < 1:
		return nil, noRoom(1)
	}
	sent, err := s.client.Send(ctx, order)
	if err != nil {
		return nil, err
	}
	return sent[0], nil
}

// roomForPauses returns how many pauses alerts may make along with ending the
// lines that have the given ids. One that takes another's place always has room.
func (s *server) roomForPauses(ending []string) int {
	inForce, freed := s.client.InForce(), 0
	for _, id := range ending {
		if inForce[id] {
			freed++
		}
	}
	return freed + max(0, alertRoom-len(inForce))
}

// noRoom has a status on which Alertmanager tries again.
func noRoom(pauses int) error {
	return refuse(http.StatusServiceUnavailable, "%d of the alerts made no pause, since this machine has %d pauses and vetoes in force\n"+
		"hint: send fewer alerts here, by adding them up in the rule; meshd status lists what is in force", pauses, alertRoom)
}
