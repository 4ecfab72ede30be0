package recorder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"meshd/admission"
	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

const (
	witnessFile = "answers.json"
	// maxWatched is the most steers whose answers are followed at a time.
	maxWatched = 64
	// lateAnswer is how long the answers to a steer are waited for, even if it has ended.
	lateAnswer = 3 * time.Second
	// LookStep is the longest that a daemon leaves between two looks. A much longer gap is recorded as a doubt.
	LookStep = 15 * time.Second
	// unwatched is the word of that doubt.
	unwatched = "unwatched"
)

// A Witness records when each machine confirmed this one's steers, and the doubts in their reports.
// It is for one goroutine at a time.
type Witness struct {
	dir store.Dir
	// grace is how long a doubt must last to be recorded. Every machine is in doubt until its answer has travelled.
	grace time.Duration
	// Watched has the steers that are followed. All others up to the date Done have been.
	Watched map[string]*watched `json:"watched"`
	Done    int64               `json:"done"`
	// saved is what the file holds.
	saved []byte
	// looked is the time of the last look, which is also the file's date.
	looked time.Time
}

type watched struct {
	Confirmed []string `json:"confirmed"`
	// Lapsed is set once it is on record that the others have ceased to obey it.
	Lapsed bool `json:"lapsed,omitempty"`
	// Doubts has the open ones that are recorded, and brief those that have yet to be, by machine and word.
	Doubts map[string]history.Event `json:"doubts"`
	brief  map[string]time.Time
}

// NewWitness returns a store's witness.
func NewWitness(dir store.Dir, grace time.Duration) *Witness {
	w := &Witness{dir: dir, grace: grace}
	w.saved, _ = store.Read(dir.Path(store.History, witnessFile))
	w.looked = status.Instant(store.StampOf(dir.Path(store.History, witnessFile)).Modified / 1e6)
	if json.Unmarshal(w.saved, w) != nil || w.Watched == nil {
		w.Watched, w.Done = map[string]*watched{}, 0
	}
	maps.DeleteFunc(w.Watched, func(_ string, l *watched) bool { return l == nil || l.Doubts == nil })
	return w
}

func (w *Witness) isNew(h *line.Held, s *status.Snapshot) bool {
	return h.Arrived > w.Done && h.Sender == s.Self && h.Kind.Steers()
}

// Look records what has changed in the reports. It returns whether to look again soon, even if nothing is heard.
func (w *Witness) Look(ctx context.Context, s *status.Snapshot, receipts func(id string) map[membership.Key]status.Receipt) (soon bool, err error) {
	earlier := w.Watched
	lines, now := w.follow(s), status.Instant(s.Now.UnixMilli())
	inForce := map[string]bool{}
	if len(lines) > 0 {
		standing, _ := s.InForce()
		for _, l := range standing {
			inForce[l.ID] = true
		}
	}
	var events []history.Event
	public := sync.OnceValue(s.Public)
	for _, h := range lines {
		view := *s
		view.Receipts = receipts(h.ID)
		if !h.LocalOnly {
			view.Local = public() // The team reads this.
		}
		l, young := w.Watched[h.ID], s.Now.Sub(status.Instant(h.Arrived)).Abs() < lateAnswer
		over := h.Expired(s.Now) || h.Blocks() && !inForce[h.ID]
		if earlier[h.ID] != nil && h.Blocks() && !h.LocalOnly && now.Sub(w.looked) > 3*LookStep {
			events = append(events, gap(s, h, w.looked, over))
		}
		events = append(events, l.look(&view, h, over, w.grace)...)
		open := len(l.Doubts)+len(l.brief) > 0
		if soon = soon || young || len(l.brief) > 0; over && !young || !h.Blocks() && !open && !young {
			delete(w.Watched, h.ID)
		}
	}
	data, _ := json.Marshal(w) // Its dates are those of lines and of the clock.
	w.looked = now
	if len(events) == 0 && bytes.Equal(data, w.saved) || !w.dir.Exists() {
		_ = os.Chtimes(w.dir.Path(store.History, witnessFile), now, now) // Without it a gap seems longer.
		return soon, nil
	}
	unlock, err := store.LockFile(ctx, w.dir.Path(store.History, lockFile))
	if err == nil {
		defer unlock()
		err = history.Append(w.dir, history.Answers, s.Now, events)
	}
	if err != nil && !errors.Is(err, history.ErrFull) {
		*w = *NewWitness(w.dir, w.grace) // The next look finds the same again.
		return soon, err
	}
	w.saved = data
	return soon, store.ReplaceDerived(w.dir.Path(store.History, witnessFile), data)
}

// follow takes up the new steers, and returns those to look at. Of too many, it keeps the newest of those that block calls.
func (w *Witness) follow(s *status.Snapshot) (lines []*line.Held) {
	if w.Done == 0 || w.Done > s.Now.UnixMilli() {
		w.Done = s.Now.Add(-lateAnswer).UnixMilli() // Of earlier ones, it is not known when the answers came.
	}
	for _, h := range s.Steers {
		if w.Watched[h.ID] != nil || w.isNew(h, s) {
			lines = append(lines, h)
		}
	}
	for _, h := range lines {
		// One more may come in this very millisecond.
		w.Done = max(w.Done, min(h.Arrived, s.Now.UnixMilli()-1))
	}
	slices.SortStableFunc(lines, func(a, b *line.Held) int {
		if a.Blocks() == b.Blocks() {
			return 0
		} else if a.Blocks() {
			return 1
		}
		return -1
	})
	lines = lines[max(0, len(lines)-maxWatched):]
	kept := map[string]*watched{}
	for _, h := range lines {
		kept[h.ID] = cmp.Or(w.Watched[h.ID], &watched{Doubts: map[string]history.Event{}})
	}
	w.Watched = kept
	return lines
}

// look returns the events between the last report of a steer and the one in a snapshot.
func (l *watched) look(s *status.Snapshot, h *line.Held, over bool, grace time.Duration) (events []history.Event) {
	now, refused := status.Instant(s.Now.UnixMilli()), s.RefusedByOthers(h)
	present, current, brief := map[string]status.MachineReceipt{}, map[string]bool{}, map[string]time.Time{}
	for _, m := range s.Report(h).Machines {
		if (refused || h.LocalOnly) && m.Node != s.Self {
			continue // Its own event says that it did not count there.
		}
		e := about(s, h)
		e.Machine, present[m.Name] = m.Name, m
		answered := slices.Contains(l.Confirmed, m.Name)
		if m.State == admission.Confirmed && !answered {
			if !h.LocalOnly && !refused {
				events = append(events, confirmation(s, h, m))
			}
			events, l.Confirmed = append(events, releases(s, h, m)...), append(l.Confirmed, m.Name)
		}
		for _, d := range m.Doubts {
			key := m.Name + " " + d.Why
			_, recorded := l.Doubts[key]
			if current[key] = !over; over || recorded {
				continue
			}
			e.Event, e.Why, e.Reason, e.Time = history.Doubt, d.Why, withoutAdvice(d), cmp.Or(l.brief[key], now)
			if m.State == status.Pending && !answered {
				e.Time = status.Instant(max(h.MS, h.Arrived))
			}
			if now.Sub(e.Time) < grace {
				brief[key] = e.Time
				continue
			}
			events, l.Doubts[key] = append(events, e), e
		}
	}
	l.brief = brief
	// A job that a stop has killed may confirm and go between two looks.
	for key, name := range s.Network.Departed {
		if got := s.Receipts[key]; got.State == admission.Confirmed && !slices.Contains(l.Confirmed, name) {
			events, l.Confirmed = append(events, confirmation(s, h, status.MachineReceipt{Name: name, Node: key, Said: got})), append(l.Confirmed, name)
		}
	}
	// It goes on holding here, so nothing else in this machine's history says so.
	obeyed := slices.ContainsFunc(l.Confirmed, func(name string) bool { return name != s.Name })
	if refused && obeyed && h.Blocks() && !over && !l.Lapsed {
		e := about(s, h)
		e.Event, e.Machine, e.Time, e.How, e.Reason = history.Ended, s.Name, now, history.Lapsed, "the sender no longer steers the team"
		events, l.Lapsed = append(events, e), true
	}
	for _, key := range slices.Sorted(maps.Keys(l.Doubts)) {
		e := l.Doubts[key]
		switch m, isPresent := present[e.Machine]; {
		case current[key]:
			continue
		case e.Why == string(status.Pending) && m.State == admission.Confirmed:
			e.How, e.Last = history.Cleared, answerTime(s, h, m)
		case over:
			e.How, e.Last = history.Outlasted, endOf(s, h)
		case isPresent:
			e.How, e.Last = history.Cleared, now
		default:
			e.How, e.Last = history.Gone, now
		}
		delete(l.Doubts, key)
		events = append(events, e)
	}
	return events
}

// about returns the start of an event about the answers to a steer.
func about(s *status.Snapshot, h *line.Held) history.Event {
	return history.Event{Line: h.ID, Kind: h.Verb(), From: s.Name, To: s.Describe(h.To), Node: h.Node, Private: h.LocalOnly, Team: TeamOf(s.Team)}
}

func confirmation(s *status.Snapshot, h *line.Held, m status.MachineReceipt) history.Event {
	e := about(s, h)
	e.Event, e.Machine, e.Time = history.Confirmed, m.Name, answerTime(s, h, m)
	for _, one := range m.Said.Sessions {
		if h.Kind.Traits().Holds && one.State != status.Overridden {
			e.Held++
		}
	}
	if h.Stops() == steer.Kill && m.Said.Stops == steer.Suspend && e.Held > 0 {
		e.Reason = "its owner lets a teammate's stop suspend commands, and not kill them"
	}
	return e
}

// releases returns an event for each session that a resume has freed from a limit's hold on a machine.
func releases(s *status.Snapshot, h *line.Held, m status.MachineReceipt) (events []history.Event) {
	for _, freed := range m.Said.Released {
		// The team may know who freed a session that it knows, but nothing more of a line to here.
		e := history.Event{
			Time: answerTime(s, h, m), Event: history.Released, Machine: m.Name, Line: h.ID, Kind: h.Verb(), From: s.Name, Node: h.Node,
			Session: freed.Session, Rule: freed.Rule, Own: s.Rules.Team.Find(freed.Rule) == nil, Team: TeamOf(s.Team),
		}
		if i := slices.IndexFunc(s.Sessions, func(r *session.Record) bool { return r.ID == freed.Session }); m.Node == s.Self && i >= 0 {
			e = s.Sessions[i].Place(e)
		}
		events = append(events, e)
	}
	return events
}

// gap returns the doubt about the time since the last look, in which other doubts may have come and gone.
func gap(s *status.Snapshot, h *line.Held, since time.Time, over bool) history.Event {
	e := about(s, h)
	e.Event, e.Machine, e.Time, e.Last, e.How = history.Doubt, s.Name, since, s.Now, history.Cleared
	e.Why, e.Reason = unwatched, "its daemon was stopped or asleep, so no machine's doubts of that time are on record"
	if over {
		e.Last, e.How = endOf(s, h), history.Outlasted
	}
	return e
}

// answerTime returns when a machine's receipt came, by this machine's clock.
func answerTime(s *status.Snapshot, h *line.Held, m status.MachineReceipt) time.Time {
	came := m.Said.Clock - s.Network.Peers[m.Node].AheadMS
	return status.Instant(max(h.MS, h.Arrived, min(came, s.Now.UnixMilli())))
}

func endOf(s *status.Snapshot, h *line.Held) time.Time {
	e, _ := ending(open{}, h, s)
	return e.Time
}

// withoutAdvice returns what a doubt is about, without what to do about it at the time.
func withoutAdvice(d status.Doubt) string {
	if d.Why == status.Away {
		return "it had confirmed, but was out of reach"
	}
	if text, _, found := strings.Cut(d.Text, " (meshd ps"); found {
		return text
	}
	ownWords := d.Why == string(admission.Refused) || d.Why == string(admission.Deferred)
	if i := strings.LastIndex(d.Text, ": "); i > 0 && !ownWords {
		return d.Text[:i]
	}
	return d.Text
}
