package steer

import (
	"cmp"
	"slices"
)

// Session is what the decisions need to know of one run of a coding agent.
type Session struct {
	ID   string `json:"id"`
	Lane string `json:"lane,omitempty"`
	// Repo is the repository that it is in, as [CleanRepo] returns it, if any.
	Repo string `json:"repo,omitempty"`
	// OtherRepos has that repository's other names, such as a fork's upstream.
	OtherRepos []string `json:"other_repos,omitempty"`
	// Node is its machine's key. It is needed only among the sessions of several machines.
	Node string `json:"-"`
	// Started is when the id was first seen.
	Started int64 `json:"started"`
	// Ended is when it reported its end, or zero if it has not or was reopened.
	Ended int64 `json:"ended,omitempty"`
	// MidRun is set if it is not known when it started, so that it is new to no pause.
	MidRun bool `json:"mid_run,omitempty"`
	// Launched is when its harness was, if that is known. A session is new to a
	// pause only if that came after the pause.
	Launched int64 `json:"launched,omitempty"`
	// Follows has the sessions that it succeeds, as after /clear: it keeps all that
	// was addressed to them. Of those that it MayFollow, it keeps only the brakes.
	Follows   []string `json:"follows,omitempty"`
	MayFollow []string `json:"may_follow,omitempty"`
	// Trip is the limit that it has reached, if any.
	Trip Trip `json:"trip,omitzero"`
	// Private is set if it obeys this machine alone.
	Private bool `json:"-"`
	// Shown has the vetoes and tells that it was shown, by [Message.ShownAs].
	Shown map[string]Showing `json:"-"`
}

// IsIn reports whether the session's repository has a name.
func (s *Session) IsIn(repo string) bool {
	return SameRepo(s.Repo, repo) || slices.ContainsFunc(s.OtherRepos, func(name string) bool { return SameRepo(name, repo) })
}

// Showing records that a session was shown a line.
type Showing struct {
	At int64
	// Ended is when the session next reported its end, or zero.
	Ended int64
}

func (s *Session) obeys(m *Message) bool { return !s.Private || m.Role == Local }

// Began returns the earliest that the session or its harness is known to have been there.
func (s *Session) Began() int64 { return min(s.Started, cmp.Or(s.Launched, s.Started)) }

// startedBy reports whether the session, or one that it succeeds, was there when the line came.
func (s *Session) startedBy(m *Message) bool {
	return s.Started <= m.came() || len(s.Follows) > 0 && s.Began() <= m.came()
}

// came returns the instant up to which sessions are not new to the line. The
// sender's date bounds the arrival, so that a machine which wakes hours later
// does not apply the line to the sessions of its new day.
func (m *Message) came() int64 {
	if m.Role == Local {
		return m.Arrived
	}
	return min(m.Arrived, m.MS+m.Lag+Skew.Milliseconds())
}
