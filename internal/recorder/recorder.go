// Package recorder turns the changes to a machine's steers and team into
// history, and runs the owner's notify program for those that concern it.
package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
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
	if e.Event == history.Member || e.Node == team.Self.String() || e.By == team.Name {
		return history.Own
	}
	return history.Received
}

// Read returns this machine's history, with what has yet to be recorded, and writes nothing.
func Read(dir store.Dir, snapshot *status.Snapshot, w history.Window) ([]history.Event, error) {
	return load(dir).read(dir, snapshot, w)
}

// Part returns what the machine tells its team of that: nothing private, nothing of its own rules, and nothing from before it joined.
func Part(dir store.Dir, snapshot *status.Snapshot, w history.Window) ([]history.Event, error) {
	s := load(dir)
	events, err := s.read(dir, snapshot, w, history.Own, history.Calls)
	return slices.DeleteFunc(Redact(events, snapshot), func(e history.Event) bool {
		if e.Count > 0 { // The hook does not know the team.
			ownRule := e.Rule != "" && e.Line == snapshot.Rules.Own.ID(e.Rule)
			return e.Time.Before(s.Joined) || ownRule
		}
		return e.Private || e.Team != s.Team || setOf(e, snapshot.Team) != history.Own
	}), err
}

// Redact takes out of this machine's events what never leaves it: the text of
// blocked commands, and all that concerns a session of which the team is not told.
func Redact(events []history.Event, snapshot *status.Snapshot) []history.Event {
	hidden := map[string]bool{}
	for _, r := range snapshot.Sessions {
		hidden[r.ID] = r.Private || r.Hidden
	}
	for _, e := range events {
		// The history outlasts a session's record.
		_, onRecord := hidden[e.Session]
		byFolder := !onRecord && e.Folder != "" && snapshot.HidesFolder != nil && snapshot.HidesFolder(e.Folder, e.Time.UnixMilli())
		if e.Session != "" && (e.Private || byFolder) {
			hidden[e.Session] = true
		}
	}
	events = slices.DeleteFunc(events, func(e history.Event) bool {
		addressed, machine, _ := strings.Cut(e.To, "@")
		return hidden[e.Session] || e.Private && machine != "" && hidden[addressed]
	})
	for i := range events {
		events[i].Commands, events[i].Folder = nil, ""
	}
	return events
}

func (s *state) read(dir store.Dir, snapshot *status.Snapshot, w history.Window, sets ...history.Set) ([]history.Event, error) {
	pending, _ := s.advance(snapshot, len(snapshot.Steers))
	events, err := history.Read(dir, w, sets...)
	events = append(events, slices.DeleteFunc(pending, func(e history.Event) bool { return !w.Holds(e.Time) })...)
	for i := range events {
		events[i].Machine = cmp.Or(events[i].Machine, snapshot.Name)
	}
	return history.Merge(events), err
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
		holds := lasts && !isOpen && now.Counts(h) && now.Effect(h, now.Resumes()).InForce() && now.Fate(h).State == status.Admitted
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
		if e.Signed = ""; lasts {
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
	return history.Event{
		Time: status.Instant(l.MS), Event: history.Sent, Machine: from, Line: l.ID, Kind: l.Verb(), From: from, To: team.Describe(l.To),
		Text: l.Text, Signed: string(l.Raw), Node: l.Node, Rule: rule, Private: l.LocalOnly && !ofTeam, Team: TeamOf(team),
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
	e.Event, e.Machine, e.Time, e.How = history.Ended, now.Name, now.Now, "lapsed"
	var by *steer.Message
	if h != nil {
		o.Expires = status.Instant(h.Expires())
		switch state := now.Fate(h).State; state {
		case status.Admitted, string(admission.Deferred):
			return e, false
		case string(admission.Refused):
		default:
			e.How, by = state, now.Effect(h, now.Resumes()).By
		}
		if lift := now.Line(h.EndedBy); lift != nil {
			by = &lift.Message
		}
	}
	if by != nil {
		e.Time, e.By = status.Instant(max(by.MS, h.MS+1)), now.NameOf(by.Node)
	}
	if !e.Time.Before(o.Expires) {
		e.Time, e.How, e.By = o.Expires, status.Expired, ""
	}
	return e, true
}

// members returns an event for each machine or pass that has joined, has another role, or is gone.
func (s *state) members(now *status.Snapshot) (events []history.Event) {
	if team := TeamOf(now.Team); team != s.Team {
		s.Team, s.Joined = team, now.Now
	}
	current := map[string]history.Event{}
	if now.Roster != nil {
		for _, m := range slices.Concat(now.Roster.Members(), now.Roster.Passes()) {
			current[m.Key.String()] = history.Event{To: m.Name, Kind: string(m.Role), Line: m.Grant.String(), Team: TeamOf(now.Team)}
		}
	}
	for node, old := range s.Members {
		key, _ := membership.ParseKey(node)
		if _, stays := current[node]; stays {
			continue
		}
		delete(s.Members, node)
		if inTeam := old.Team == TeamOf(now.Team); inTeam || old.To == now.Name {
			gone := history.Event{Time: now.Now, Event: history.Member, Machine: now.Name, To: old.To, Node: node, Line: old.Line, Team: old.Team}
			gone.Kind, gone.Text = "left", "was "+old.Kind
			if inTeam && now.Roster.Revoked(key) {
				gone.Kind = string(membership.Revoked)
			}
			events = append(events, gone)
		}
	}
	for _, node := range slices.Sorted(maps.Keys(current)) {
		e, old := current[node], s.Members[node]
		if e.Kind == old.Kind {
			continue
		}
		e.Time, e.Event, e.Machine, e.Node, e.Text = now.Now, history.Member, now.Name, node, "joined"
		if old.Kind != "" {
			e.Text = "was " + old.Kind
		}
		s.Members[node], events = e, append(events, e)
	}
	return events
}
