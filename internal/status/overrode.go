package status

import (
	"slices"

	"meshd/internal/line"
	"meshd/steer"
)

const (
	// maxOverrode is the most steers that a presence names, and shortID how much of each id.
	maxOverrode = 64
	shortID     = 12
)

// Overrode names the team's pauses and standing vetoes that this machine's owner has ended
// here, newest first. The lines that did so reach no other machine, or count on none.
func (s *Snapshot) Overrode() (ids []string) {
	alone := func(h *line.Held) bool { return h.LocalOnly || s.Unheeded(h) }
	own := map[string]bool{}
	for _, h := range s.Roomed {
		if h.Sender == s.Self && h.Kind.Traits().Ends && alone(h) {
			own[h.ID] = true
		}
	}
	if len(own) == 0 {
		return nil
	}
	known := slices.DeleteFunc(slices.Clone(s.Resumes()), func(m *steer.Message) bool { return own[m.ID] })
	for _, h := range slices.Backward(s.Roomed) {
		if lasting := h.Kind.Traits().Holds || h.Standing(); !lasting || !h.ForThisMachine || !h.Counts() || alone(h) || len(ids) == maxOverrode {
			continue
		}
		here := h.Message
		here.To.Node, here.Lifted = s.Self.String(), h.Lifted && !own[h.EndedBy]
		if steer.Force(&here, known, s.named, s.Now).InForce() && (h.Lifted || steer.Force(&here, s.Resumes(), s.named, s.Now).Resumed) {
			ids = append(ids, h.ID[:shortID])
		}
	}
	return ids
}

// overriders names the other machines whose owners have ended a line there.
func (s *Snapshot) overriders(h *line.Held) (names []string) {
	for key, p := range s.Network.Peers {
		if len(p.Overrode) > 0 && slices.Contains(p.Overrode, h.ID[:shortID]) && p.Guest == nil {
			names = append(names, s.NameOf(key.String()))
		}
	}
	slices.Sort(names)
	return names
}
