package approval

import (
	"slices"
	"time"

	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// An Open is a request that has yet to be answered, with its standing veto.
type Open struct {
	Request
	Veto *steer.Message
	// record is its session's, or nil if there is none yet.
	record *session.Record
}

// Unanswered returns the requests whose veto still stands, and for which no answer counts. It reads what the hook reads.
func Unanswered(dir store.Dir, sessions []*session.Record, now time.Time) (open []Open) {
	requests := Read(dir, now)
	if len(requests) == 0 {
		return nil
	}
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer steers.Close()
	vetoes := map[string]*steer.Message{}
	for _, veto := range steers.Standing(func(v *steer.Message) bool { return v.Live(now) }) {
		veto = steers.Fetch(veto)
		vetoes[veto.RuleID()] = veto
	}
	answers := steers.Answers(now)
	for _, r := range requests {
		o, s := Open{Request: r, Veto: vetoes[r.RuleID]}, &steer.Session{ID: r.Session}
		if i := slices.IndexFunc(sessions, func(s *session.Record) bool { return s.ID == r.Session }); i >= 0 {
			o.record, s = sessions[i], &sessions[i].Session
		}
		if o.Veto == nil || !r.Waiting && s.Ended != 0 && !o.record.Died {
			continue
		}
		if !slices.ContainsFunc(answers, func(a *steer.Message) bool { return a.Request == r.ID && a.CountsFor(o.Veto, s, now) }) {
			open = append(open, o)
		}
	}
	return open
}

// Asking returns, by session, since when a call has waited for an answer.
func Asking(dir store.Dir, sessions []*session.Record, now time.Time) map[string]int64 {
	if len(sessions) == 0 {
		return nil
	}
	since := map[string]int64{}
	for _, o := range slices.Backward(Unanswered(dir, sessions, now)) {
		if o.Waiting {
			since[o.Session] = o.Since
		}
	}
	return since
}

// Answers returns the allows and denies that the hook has, whole.
func Answers(dir store.Dir, now time.Time) []*steer.Message {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer steers.Close()
	return steers.Answers(now)
}

// ForTeam returns what the team's answerers are told of some requests: nothing of a session that
// the team is not told of, nor of a veto that never left this machine. Those that wait come first.
func ForTeam(open []Open, withArguments bool) []Shared {
	var waiting, refused []Shared
	for _, o := range open {
		if o.record == nil || o.record.Private || o.record.Hidden || o.Veto.StaysHere() {
			continue
		}
		if !withArguments || o.record.RepoHidden {
			o.Command = o.Programs
		}
		if o.Waiting {
			waiting = append(waiting, o.Shared)
		} else {
			refused = append(refused, o.Shared)
		}
	}
	all := append(waiting, refused...)
	return all[:min(len(all), MaxOpen)]
}
