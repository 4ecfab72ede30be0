package status

import (
	"cmp"
	"slices"
	"time"

	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// Owner is what members see of the steers that count on their sender's machine alone. It has no
// text, no address, no id (a short text could be guessed from one) and nothing of a private session.
type Owner struct {
	// Since and Until span the pauses that hold an announced session, or all that will start. Sessions counts the former.
	Since    int64 `json:"since,omitempty"`
	Until    int64 `json:"until,omitempty"`
	Sessions int   `json:"sessions,omitempty"`
	// Resumed is the date of the last resume, or lift of a teammate's pause.
	Resumed int64 `json:"resumed,omitempty"`
}

// Holds reports whether one of the owner's own pauses is in force.
func (o Owner) Holds(now time.Time) bool { return now.UnixMilli() < o.Until }

func (o Owner) cleaned() Owner {
	return Owner{plausible(o.Since), plausible(o.Until), max(o.Sessions, 0), plausible(o.Resumed)}
}

// announced returns the live sessions that the team is told of.
func (s *Snapshot) announced() (sessions []*steer.Session) {
	for _, r := range s.Public().Sessions {
		if own := r.Session; r.Listed(s.Now) {
			own.Node = s.Self.String()
			sessions = append(sessions, &own)
		}
	}
	return sessions
}

// Owner returns what the team is told of this machine's.
func (s *Snapshot) Owner() (o Owner) {
	own := slices.DeleteFunc(slices.Clone(s.Steers), func(h *line.Held) bool {
		return h.Sender != s.Self || !h.ForThisMachine || !s.alone(h) || !h.Live(s.Now)
	})
	if len(own) == 0 {
		return o
	}
	sessions, held := s.announced(), map[*steer.Session]bool{}
	for _, h := range own {
		switch m := s.Placed(h); {
		case h.Kind.Traits().Holds:
			effect := steer.Force(m, s.Resumes(), sessions, s.Now)
			if len(effect.For) == 0 && (!effect.InForce() || !h.To.Whole() || !h.AlsoNew) {
				continue
			}
			for _, session := range effect.For {
				held[session] = true
			}
			o.Since, o.Until = cmp.Or(o.Since, h.MS), max(o.Until, h.Expires())
		case h.Kind.Traits().Frees && (h.To.Whole() || slices.ContainsFunc(sessions, m.Covers)):
			o.Resumed = h.MS
		case h.Kind == steer.Lift:
			if lifted := withID(s.Steers, h.Lifts); lifted != nil && lifted.Kind.Traits().Holds && !s.alone(lifted) {
				o.Resumed = h.MS
			}
		}
	}
	o.Sessions = len(held)
	return o
}

// OwnerOf returns any machine's, as last heard, with the span of its pauses on this machine's clock.
func (s *Snapshot) OwnerOf(node membership.Key) Owner {
	if node == s.Self {
		return s.Owner()
	}
	peer := s.Network.Peers[node]
	o := peer.Owner
	if o.Until != 0 {
		o.Since, o.Until = o.Since-peer.AheadMS, o.Until-peer.AheadMS
	}
	return o
}

// Resumer names whoever last ended a pause on a machine, wholly or in part, and says when. The name is empty if that is not known.
func (s *Snapshot) Resumer(pause *line.Held, node membership.Key) (name string, at time.Time) {
	by, date := membership.Key{}, pause.MS
	for _, h := range s.Steers {
		if h.Kind.Traits().Frees && s.Counts(h) && h.Answers(&pause.Message) && s.Reaches(h, node) {
			by, date = h.Sender, h.MS
		}
	}
	if own := s.OwnerOf(node).Resumed; own > date {
		by, date = node, own
	}
	if name = s.NameOf(by.String()); by == (membership.Key{}) {
		return "", at
	} else if by == node {
		name = "its owner (" + name + ")"
	}
	return name, Instant(date - s.Network.Peers[by].AheadMS)
}

// Reaches reports whether a line is for a machine, and is not one that only its sender obeys.
func (s *Snapshot) Reaches(h *line.Held, node membership.Key) bool {
	if node == s.Self {
		return h.ForThisMachine
	}
	return !s.alone(h) && s.Network.Peers[node].Addressed(h, node)
}
