package steer

// Session is what the decisions need to know of one run of a coding agent.
type Session struct {
	ID   string `json:"id"`
	Lane string `json:"lane,omitempty"`
	// Node is its machine's key. It is needed only among the sessions of several machines.
	Node string `json:"-"`
	// Started is when the id was first seen.
	Started int64 `json:"started"`
	// Ended is when it reported its end, or zero if it has not or was reopened.
	Ended int64 `json:"ended,omitempty"`
	// MidRun is set if its start was not seen.
	MidRun bool `json:"mid_run,omitempty"`
	// Private is set if it obeys this machine alone.
	Private bool `json:"-"`
	// Shown has the vetoes and tells that it was shown, by id.
	Shown map[string]Showing `json:"-"`
}

// Showing records that a session was shown a line.
type Showing struct {
	At int64
	// Ended is when the session next reported its end, or zero.
	Ended int64
}

func (s *Session) obeys(m *Message) bool { return !s.Private || m.Role == Local }

// startedBy reports whether the session was there when the line came. The
// sender's date bounds the arrival, so that a machine which wakes hours later
// does not apply the line to the sessions of its new day.
func (s *Session) startedBy(m *Message) bool {
	return s.Started <= min(m.Arrived, m.MS+Skew.Milliseconds())
}
