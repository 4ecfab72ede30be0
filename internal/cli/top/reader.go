package top

import (
	"errors"
	"slices"
	"time"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/words"
)

// keptLines is how many of the newest lines can be scrolled through.
const keptLines = 100

// snapshot is the store and the network at one instant.
type snapshot struct {
	// rules sums up the rules in force.
	rules      string
	now        time.Time
	collective string
	sharing    bool
	behind     bool
	// unwrittenStop is as in [status.Snapshot].
	unwrittenStop bool
	// ownerHolds is from [words.OwnerHolds].
	ownerHolds string
	network    status.Network
	// members has this machine first.
	members []status.Machine
	// open has the calls that need an answer.
	open []status.Request
	// leading is the report of the widest stop or pause in force, if there is one.
	leading *status.Report
	history
	err error
}

// history is the part of a snapshot that comes from the log, newest first.
type history struct {
	lasting, newest  []status.Line
	evicted, refused int
}

// reader turns the client's snapshots into the view's. It goes through the log only when
// that has changed or a line has expired, so that an idle view's cost does not grow with it.
type reader struct {
	client   *client.Client
	revision int
	refusals store.Stamp
	expiry   time.Time
	history  history
}

func (r *reader) read(s *status.Snapshot, err error) snapshot {
	err = errors.Join(err, r.readLog(s))
	members := s.Machines()
	return snapshot{
		now: s.Now, collective: s.Collective, sharing: s.Sharing, behind: s.Behind(), unwrittenStop: s.UnwrittenStop,
		network: s.Network, members: members, open: client.RequestsOf(r.client.Dir(), s), history: r.history, err: err,
		rules: words.Rules(s.RuleList(false)), ownerHolds: words.OwnerHolds(s, members),
	}
}

func (r *reader) readLog(s *status.Snapshot) error {
	stamp := store.StampOf(r.client.Dir().Path(store.Dropped))
	if s.Revision == r.revision && stamp == r.refusals && s.Now.Before(r.expiry) {
		return nil
	}
	refusals, err := r.client.Refusals()
	refused := s.Refused(refusals)
	lasting, evicted := s.InForce()
	slices.Reverse(lasting)
	lines := s.Log()
	r.revision, r.refusals, r.expiry = s.Revision, stamp, s.Now.Add(time.Hour)
	for _, l := range lines {
		if l.Expires.After(s.Now) && l.Expires.Before(r.expiry) {
			r.expiry = l.Expires
		}
	}
	for _, l := range refused {
		if neverStored := l.To == ""; neverStored {
			lines = append(lines, l)
		}
	}
	slices.Reverse(lines)
	slices.SortStableFunc(lines, func(a, b status.Line) int { return b.Time.Compare(a.Time) })
	r.history = history{lasting, slices.Clone(lines[:min(len(lines), keptLines)]), len(evicted), len(refused)}
	if err != nil {
		r.expiry = time.Time{}
	}
	return err
}
