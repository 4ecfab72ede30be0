// Package recorder turns the changes to a machine's steers and team into
// history, and runs the owner's notify program for those that concern it.
package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

const (
	stateFile = "state.json"
	lockFile  = "lock"
	// batch is the most new lines that are recorded at a time, as a full log has thousands.
	batch = 1000
)

// A Recorder keeps one store's history. It is for one goroutine at a time.
type Recorder struct {
	dir store.Dir
	// state, unless it is nil, is what the file held when it had the stamp.
	state *state
	stamp store.Stamp
}

// New returns a store's recorder.
func New(dir store.Dir) *Recorder { return &Recorder{dir: dir} }

// Record appends what has changed since it last ran. It returns the events that
// the owner is to be told of, and how many more there would be but for the rate limit.
func (r *Recorder) Record(ctx context.Context, look func() *status.Snapshot) (notices []history.Event, dropped int, err error) {
	dir, path := r.dir, r.dir.Path(store.History, stateFile)
	if !dir.Exists() {
		return nil, 0, nil
	}
	unlock, err := store.LockFile(ctx, dir.Path(store.History, lockFile))
	if err != nil {
		return nil, 0, err
	}
	defer unlock()
	s := r.state
	if stamp := store.StampOf(path); s == nil || stamp != r.stamp {
		s, r.stamp = load(dir), stamp
	}
	r.state = nil // After a failure it is ahead of the files.
	// Looked at under the lock, or an older view could follow a newer one.
	snapshot := look()
	for first := true; ; first = false {
		events, more := s.advance(snapshot, batch)
		if len(events)+len(more) == 0 && first {
			r.state = s
			return nil, 0, nil
		}
		bySet := map[history.Set][]history.Event{}
		for _, e := range events {
			bySet[setOf(e, snapshot.Team)] = append(bySet[setOf(e, snapshot.Team)], e)
		}
		for set, events := range bySet {
			switch failure := history.Append(dir, set, snapshot.Now, events); {
			case errors.Is(failure, history.ErrFull):
				err = failure
			case failure != nil:
				return nil, 0, failure
			}
		}
		if notices = append(notices, more...); len(events) < batch {
			break
		}
	}
	allowed := s.allow(len(notices), snapshot.Now)
	data, _ := json.Marshal(s) // Its dates have been encoded before.
	unsaved := store.ReplaceDerived(path, data)
	if unsaved == nil {
		r.state, r.stamp = s, store.StampOf(path)
	}
	// The latest say how things stand now.
	return notices[len(notices)-allowed:], len(notices) - allowed, errors.Join(err, unsaved)
}

func setOf(e history.Event, team status.Team) history.Set {
	if e.IsAnswer() {
		return history.Answers
	}
	if e.Event == history.Member || e.Node == team.Self.String() || e.By == team.Name {
		return history.Own
	}
	return history.Received
}

// advance brings the state up to a snapshot, but for the new lines past a number, and returns the events between the two.
func (s *state) advance(now *status.Snapshot, most int) (events, notices []history.Event) {
	held := make(map[string]*line.Held, len(s.Open))
	s.Sent.retain(now.Steers)
	for _, h := range now.Steers {
		_, isOpen := s.Open[h.ID]
		if isOpen {
			held[h.ID] = h
		}
		isNew, lasts := !s.Sent[shortID(h)], h.Kind.Liftable() && !h.Kind.Traits().Answers
		if !h.Kind.Steers() || isNew && (h.Verdict.State != admission.Confirmed || len(events) == most) {
			continue
		}
		// One that had ended comes back if what ended it lapses.
		holds := lasts && !isOpen && now.Counts(h) && now.Lasts(h) && now.Fate(h).State == status.Admitted
		if !isNew && !holds {
			continue
		}
		e := Describe(now.Team, &h.Line)
		if held[h.ID] = h; isNew {
			s.Sent[shortID(h)] = true
			events = append(events, e)
		}
		if holds && h.ForThisMachine {
			notices = append(notices, e)
		}
		e.Signed = ""
		if lasts {
			s.Open[h.ID] = open{e, status.Instant(h.Expires()), h.ForThisMachine}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Open)) {
		o := s.Open[id]
		if e, over := ending(o, held[id], now); over {
			delete(s.Open, id)
			if events = append(events, e); o.Here && now.Now.Sub(e.Time) < time.Hour {
				notices = append(notices, e)
			}
		}
	}
	notices = append(notices, s.limits(now)...)
	slices.SortStableFunc(notices, func(a, b history.Event) int { return a.Time.Compare(b.Time) })
	return slices.Concat(events, s.members(now), s.rules(now)), notices
}

// Describe returns the event of a steer's being sent.
func Describe(team status.Team, l *line.Line) history.Event {
	from := team.NameOf(l.Node)
	// The lift of one of the team's rules holds on its machine alone, but the team is to see it.
	rule, ofTeam := rules.Lifted(&l.Order)
	e := history.Event{
		Time: status.Instant(l.MS), Event: history.Sent, Machine: from, Line: l.ID, Kind: l.Verb(), From: from, To: team.Describe(l.To),
		Text: l.Text, Signed: string(l.Raw), Node: l.Node, Rule: rule, Private: l.LocalOnly && !ofTeam, Team: TeamOf(team),
	}
	Confine(&e, team, l)
	return e
}

// Confine says in a steer's event if it counted on its sender's machine alone, and why the others refused it.
func Confine(e *history.Event, team status.Team, l *line.Line) {
	forItself, forOthers := l.To.Reaches(l.Node, l.Node), l.To.Node != steer.Here && l.To.Node != l.Node
	if id, err := membership.ParseID(l.Grant); err == nil && team.Roster != nil && forOthers && !l.LocalOnly {
		if grant, _, held := team.Roster.Grant(id); held && !steer.Role(grant.Role).Steers() {
			e.Reason = e.From + " had the role " + string(grant.Role)
		}
	}
	if l.LocalOnly && !forItself {
		e.Reason = "it never left " + e.From
	}
	if forItself && (l.LocalOnly || e.Reason != "") {
		e.Only = e.From
	}
}

// TeamOf returns what marks the events of the team that a machine is in.
func TeamOf(team status.Team) string {
	if team.Roster == nil {
		return ""
	}
	return team.Roster.Collective().Short()
}

// ending returns the event of a line's end, if it has ended. The line is nil once it has left the log.
func ending(o open, h *line.Held, now *status.Snapshot) (e history.Event, over bool) {
	e = o.Sent
	e.Event, e.Machine, e.Time, e.How = history.Ended, now.Name, now.Now, history.Lapsed
	e.Only, e.Reason = "", ""
	var by *steer.Message
	if h != nil {
		o.Expires = status.Instant(h.Expires())
		switch fate := now.Fate(h); fate.State {
		case status.Admitted, string(admission.Deferred):
			return e, false
		case string(admission.Refused):
			e.Reason = fate.Reason
		default:
			e.How, by = fate.State, now.Effect(h, now.Resumes()).By
		}
		if lift := now.Line(h.EndedBy); lift != nil {
			by = &lift.Message
		}
	}
	if by != nil {
		e.Time, e.By = status.Instant(max(by.MS, h.MS+1)), now.NameOf(by.Node)
		e.ByLine = by.ID
		ender := now.Line(by.ID)
		holdsElsewhere := o.Sent.Only == "" && !h.LocalOnly && h.To.Node == ""
		if holdsElsewhere && ender != nil && (ender.LocalOnly || now.RefusedByOthers(ender)) {
			e.Only = now.Name
		}
	}
	if !e.Time.Before(o.Expires) {
		e.Time, e.How = o.Expires, status.Expired
		e.By, e.ByLine, e.Only, e.Reason = "", "", "", ""
	}
	return e, true
}
