// Package status says how things stand: sessions, presence, lines, receipts and
// reports. It is plain values and functions of them. It reads no file and no
// clock, and leaves the wording to package words.
//
// Whether a line is in force is asked of [steer.Force], and for this machine of
// the steers in the hook's own files.
package status

import (
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// A Snapshot is all that a machine knows at one instant. It is for one goroutine at a time.
type Snapshot struct {
	*Local
	Team
	// Steers has the lines of that class, oldest first, and Waiting the rest that reach new sessions too. Snapshots share both.
	Steers, Waiting []*line.Held
	// Lines returns all that are held at its first call, in the order of their arrival. Few need those, and they may be many.
	Lines func() []*line.Held
	// Named has the sessions that a steer names.
	Named map[string]bool
	// Revision differs between two snapshots of one ledger if their lines may.
	Revision int
	Network  Network
	// Receipts are the other machines', for the line that is being watched.
	Receipts map[membership.Key]Receipt
	// Followed has those for each of several lines, by id.
	Followed map[string]map[membership.Key]Receipt
	// PrivateBehind is set if the hook's list of private folders is not that of the settings.
	PrivateBehind bool
	// UnwrittenStop is set while a keeper applies a stop that the disk would not take, and that is therefore no line.
	UnwrittenStop bool
	// HidesFolder, if set, reports whether the team is not told of a session that started in a folder at an instant.
	HidesFolder func(folder string, started int64) bool

	// resumes and named are what deciding about a pause takes, found once.
	resumes []*steer.Message
	named   []*steer.Session
	found   bool
	// steering says of each of this machine's grants whether the others obey it.
	steering map[string]bool
}

// About returns the snapshot with the receipts for one of the followed lines.
func (s *Snapshot) About(h *line.Held) *Snapshot {
	about := *s
	about.Receipts = s.Followed[h.ID]
	return &about
}

// Line returns the line with an id, or nil.
func (s *Snapshot) Line(id string) *line.Held {
	if id == "" {
		return nil
	}
	if h := withID(s.Steers, id); h != nil {
		return h
	}
	return withID(s.Lines(), id)
}

func withID(lines []*line.Held, id string) *line.Held {
	for _, h := range slices.Backward(lines) {
		if h.ID == id {
			return h
		}
	}
	return nil
}

// Behind reports whether the hook's files lack a change to the log or the settings.
func (s *Snapshot) Behind() bool {
	current, lines := 0, s.Steers
	if s.Unwritten != nil {
		lines = s.Lines()
	}
	for _, h := range lines {
		if s.lacks(h) {
			return true
		}
		if h.Counts() && h.Live(s.Now) && s.enforced(h.ID) != nil {
			current++
		}
	}
	for _, m := range s.Enforced {
		if !m.Expired(s.Now) {
			current--
		}
	}
	return current != 0 || s.PrivateBehind || s.RulesBehind
}

// Counts reports whether a line counts here, its expiry aside. If the hook's
// files and the log differ, it is the hook that is believed.
func (s *Snapshot) Counts(h *line.Held) bool {
	return s.enforced(h.ID) != nil || h.Counts() && !s.lacks(h) && !s.CountsNowhere(h)
}

// CountsNowhere reports whether a line is for another machine, which refuses it.
func (s *Snapshot) CountsNowhere(h *line.Held) bool { return !h.ForThisMachine && s.RefusedByOthers(h) }

// RefusedByOthers reports whether a line is a steer of this machine's that the others refuse, as it lacks the role or has lost it.
func (s *Snapshot) RefusedByOthers(h *line.Held) bool {
	if h.Sender != s.Self || h.Grant == "" || s.Roster == nil || !h.Kind.Steers() {
		return false
	}
	steers, known := s.steering[h.Grant]
	if !known {
		id, _ := membership.ParseID(h.Grant)
		grant, live, _ := s.Roster.Grant(id)
		if s.steering == nil {
			s.steering = map[string]bool{}
		}
		steers = live && steer.Role(grant.Role).Steers()
		s.steering[h.Grant] = steers
	}
	return !steers
}

// Placed returns a line with the address at which it counts, in which a key
// stands for "here". One that is refused here, or elsewhere, counts on its sender's machine.
func (s *Snapshot) Placed(h *line.Held) *steer.Message {
	stands := h.Lifted && s.enforced(h.ID) != nil
	home := h.LocalOnly || h.Verdict.State == admission.Refused && !s.Counts(h) || h.ForThisMachine && s.RefusedByOthers(h)
	if !stands && !home {
		return &h.Message
	}
	m := h.Message
	m.Lifted = m.Lifted && !stands
	if home {
		m.To.Node = h.Node
	}
	return &m
}

// Resumes returns the resumes that count here, as [Snapshot.Placed] does, oldest first.
func (s *Snapshot) Resumes() []*steer.Message {
	s.find()
	return s.resumes
}

// Effect says whether a line is in force anywhere, given some resumes.
func (s *Snapshot) Effect(h *line.Held, resumes []*steer.Message) steer.Effect {
	s.find()
	return steer.Force(s.Placed(h), resumes, s.named, s.Now)
}

// Lasts reports whether a line is in force anywhere.
func (s *Snapshot) Lasts(h *line.Held) bool {
	// The last resume has mostly ended all that came before it, which is quickly seen.
	last := s.Resumes()[max(0, len(s.Resumes())-1):]
	return s.Effect(h, last).InForce() && s.Effect(h, s.Resumes()).InForce()
}

// find gathers the resumes, and the sessions on which it depends whether one
// ends a pause: those that a line names, and the private ones.
func (s *Snapshot) find() {
	if s.found {
		return
	}
	s.found = true
	ids := s.Named
	for _, h := range s.Steers {
		if h.Kind.Traits().Frees && s.Counts(h) {
			s.resumes = append(s.resumes, s.Placed(h))
		}
	}
	for _, r := range s.Sessions {
		if len(ids) > 0 && ids[r.ID] || r.Private && r.Listed(s.Now) {
			own := r.Session
			own.Node = s.Self.String()
			s.named = append(s.named, &own)
		}
	}
	for key, peer := range s.Network.Peers {
		for _, heard := range peer.Sessions {
			if ids[heard.ID] {
				s.named = append(s.named, &steer.Session{ID: heard.ID, Lane: heard.Lane, Repo: heard.Repo, OtherRepos: heard.OtherRepos, Node: key.String(), Started: heard.Started})
			}
		}
	}
}

// Instant converts Unix milliseconds; zero, which means never, becomes the zero time.
func Instant(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
