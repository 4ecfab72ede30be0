package status

import (
	"slices"

	"meshd/internal/line"
	"meshd/steer"
)

const (
	// maxEndedHere is the most steers that a presence names, and shortID how much of each id.
	maxEndedHere = 64
	shortID      = 12
)

// Freed is a session that its owner has freed from a pause which holds on for others.
type Freed struct {
	Line    string `json:"line"`
	Session string `json:"session"`
}

// alone reports whether a line of this machine's reaches no other, or counts on none.
func (s *Snapshot) alone(h *line.Held) bool { return h.LocalOnly || s.RefusedByOthers(h) }

// liftedOnlyHere reports whether a steer that has been lifted here still stands on other machines.
func (s *Snapshot) liftedOnlyHere(h *line.Held) bool {
	if !h.Lifted || !h.Kind.Steers() || !h.Counts() || s.alone(h) || h.To.Node != "" || len(s.Peers()) == 0 {
		return false
	}
	endsForAll := func(l *line.Held) bool {
		replaces := h.Key != "" && l.Key == h.Key && l.Sender == h.Sender && steer.Compare(&l.Message, &h.Message) > 0
		return (replaces || l.Lifts == h.ID && l.To.Node == "") && l.Counts() && !s.alone(l)
	}
	return s.Line(h.EndedBy) != nil && !slices.ContainsFunc(s.Steers, endsForAll)
}

// EndedHere names the team's rules, pauses and standing vetoes that this machine's owner has ended here, newest first,
// and the sessions that they have freed from others. The lines that did so reach no other machine, or count on none.
func (s *Snapshot) EndedHere() (ids []string, freed []Freed) {
	own := map[string]bool{}
	for _, h := range s.Steers {
		if h.Sender == s.Self && h.Kind.Traits().Ends && s.alone(h) {
			own[h.ID] = true
		}
	}
	if len(own) == 0 {
		return nil, nil
	}
	ids = s.switchedOff(&s.Rules.Team)
	ids = ids[:min(len(ids), maxEndedHere)]
	announced := s.announced()
	known := slices.DeleteFunc(slices.Clone(s.Resumes()), func(m *steer.Message) bool { return own[m.ID] })
	for _, h := range slices.Backward(s.Steers) {
		if !h.Blocks() || !h.ForThisMachine || !h.Counts() || s.alone(h) || len(ids) == maxEndedHere {
			continue
		}
		here := h.Message
		here.To.Node, here.Lifted = s.Self.String(), h.Lifted && !own[h.EndedBy]
		before := steer.Force(&here, known, announced, s.Now)
		after := steer.Force(&here, s.Resumes(), announced, s.Now)
		switch {
		case !before.InForce():
		case h.Lifted || after.Resumed:
			ids = append(ids, h.ID[:shortID])
		default:
			for _, session := range after.Freed {
				if slices.Contains(before.For, session) && len(freed) < MaxSessions {
					freed = append(freed, Freed{h.ID[:shortID], session.ID})
				}
			}
		}
	}
	return ids, freed
}

// freedElsewhere names the sessions on other machines whose owners have freed them from a pause.
func (s *Snapshot) freedElsewhere(h *line.Held) (names []string) {
	for key, p := range s.Network.Peers {
		for _, f := range p.Freed {
			if f.Line == h.ID[:shortID] {
				names = append(names, s.Describe(steer.Address{Node: key.String(), Session: f.Session}))
			}
		}
	}
	slices.Sort(names)
	return names
}

// endedElsewhere names the other machines whose owners have ended a line or a rule there.
func (s *Snapshot) endedElsewhere(id string) (names []string) {
	for key, p := range s.Network.Peers {
		if len(p.EndedHere) > 0 && slices.Contains(p.EndedHere, id[:shortID]) && p.Guest == nil {
			names = append(names, s.NameOf(key.String()))
		}
	}
	slices.Sort(names)
	return names
}
