package status

import (
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// Line is a line of the log, and what became of it on this machine.
type Line struct {
	ID   string     `json:"id"`
	Kind steer.Kind `json:"kind"`
	From string     `json:"from"`
	Node string     `json:"node"`
	To   string     `json:"to"`
	Text string     `json:"text"`
	Time time.Time  `json:"time"`
	// Role is what it counts under here, if it does.
	Role steer.Role `json:"role"`
	// State is admitted, deferred, refused, evicted, lifted, replaced, resumed or expired.
	State   string    `json:"state"`
	Reason  string    `json:"reason"`
	Expires time.Time `json:"expires,omitzero"`
	AlsoNew bool      `json:"also_new,omitempty"`
	Park    bool      `json:"park,omitempty"`
	// Stop is set on a pause that is a stop, to suspend or kill.
	Stop     steer.Stop `json:"stop,omitempty"`
	Key      string     `json:"key,omitempty"`
	Commands []string   `json:"commands,omitempty"`
	Paths    []string   `json:"paths,omitempty"`
	Tools    []string   `json:"tools,omitempty"`
	// Ask is set on a standing veto whose calls wait for an answer. Waives is the rule or veto of an allow in advance.
	Ask    bool   `json:"ask,omitempty"`
	Waives string `json:"waives,omitempty"`
	// Lifts is the id of the line that a lift ends.
	Lifts string `json:"-"`
	// Except lists the parts of a pause's address that a later resume has freed.
	Except []string `json:"except,omitempty"`
	// EndedOn names the other machines whose owners have ended it there.
	EndedOn []string `json:"overridden_on,omitempty"`
	// ResumedBy names whose resume has ended all or a part of a pause.
	ResumedBy string `json:"resumed_by,omitempty"`
}

// Verb returns its kind, or stop.
func (l Line) Verb() string { return (&steer.Order{Kind: l.Kind, Stop: l.Stop}).Verb() }

// The states of a line, besides deferred and refused.
const (
	Admitted = "admitted"
	Evicted  = "evicted"
	lifted   = "lifted"
	replaced = "replaced"
	resumed  = "resumed"
	Expired  = "expired"
)

// Log returns the lines held, in the order of their arrival.
func (s *Snapshot) Log() []Line {
	lines := make([]Line, 0, len(s.Lines()))
	for _, h := range s.Lines() {
		if h.Keep == nil {
			lines = append(lines, s.Fate(h))
		}
	}
	return lines
}

// Fate returns a line with what has become of it.
func (s *Snapshot) Fate(h *line.Held) Line {
	verdict, effect := s.verdict(h), s.Effect(h, s.Resumes())
	if m := s.enforced(h.ID); m != nil {
		verdict = admission.Verdict{State: admission.Confirmed, Role: m.Role}
	} else if s.CountsNowhere(h) {
		verdict = admission.Verdict{State: admission.Refused, Reason: "this machine may not steer another"}
	}
	l := Line{
		ID: h.ID, Kind: h.Kind, From: s.NameOf(h.Node), Node: h.Node, To: s.Describe(h.To), Text: h.Text, Time: Instant(h.MS),
		Role: verdict.Role, State: Admitted, Reason: verdict.Reason, Expires: Instant(h.Expires()),
		AlsoNew: h.AlsoNew, Park: h.Park, Stop: h.Stops(), Key: h.Key, Commands: h.Commands, Paths: h.Paths, Tools: h.Tools,
		Ask: h.Asks(), Waives: h.Waives, Lifts: h.Lifts,
	}
	for _, a := range effect.Except {
		if a.Node == s.Self.String() {
			a.Node = steer.Here
		}
		l.Except = append(l.Except, s.Describe(a))
	}
	if effect.By != nil {
		l.ResumedBy = s.NameOf(effect.By.Node)
	}
	if effect.OnlyPrivate {
		l.Except = []string{"all but this machine's private sessions"}
	}
	switch {
	case verdict.State != admission.Confirmed:
		l.State = string(verdict.State)
	case effect.Lifted:
		l.State = lifted
		if by := s.Line(h.EndedBy); by != nil && by.Kind != steer.Lift {
			l.State = replaced
		}
	case effect.Resumed:
		l.State = resumed
	case effect.Expired:
		l.State = Expired
	case !s.Counts(h):
		l.State = Evicted
	case !h.ForThisMachine && s.Departed(h.To.Node):
		l.State, l.Reason = string(admission.Refused), s.NameOf(h.To.Node)+" is no longer in the team"
	case h.Kind.Steers():
		l.EndedOn, l.Except = s.endedElsewhere(h.ID), append(l.Except, s.freedElsewhere(h)...)
	}
	return l
}

// Departed reports whether a member or a pass has left, or was revoked.
func (s *Snapshot) Departed(node string) bool {
	key, err := membership.ParseKey(node)
	return err == nil && s.Roster != nil && !IsPass(s.Roster, key) && (s.Roster.Revoked(key) || s.Network.Peers[key].Left)
}

// InForce returns the pauses, the standing vetoes, and the other lines that
// wait for new sessions, which count now. Evicted has those that would, but for
// the floors.json that an earlier release left.
func (s *Snapshot) InForce() (inForce, evicted []Line) {
	var lasting []*line.Held
	liftedHere := map[string]bool{}
	for _, lines := range [][]*line.Held{s.Steers, s.Waiting} {
		for _, h := range lines {
			if s.liftedOnlyHere(h) {
				h = new(*h)
				h.Lifted, liftedHere[h.ID] = false, true
			}
			if (h.Blocks() || h.AlsoNew) && s.Lasts(h) {
				lasting = append(lasting, h)
			}
		}
	}
	slices.SortFunc(lasting, func(a, b *line.Held) int { return steer.Compare(&a.Message, &b.Message) })
	inForce, evicted = []Line{}, []Line{}
	for _, h := range lasting {
		if liftedHere[h.ID] {
			l := s.Fate(s.Line(h.ID))
			l.State, l.EndedOn = Admitted, append(s.endedElsewhere(h.ID), s.Name)
			inForce = append(inForce, l)
			continue
		}
		switch l := s.Fate(h); l.State {
		case Admitted:
			inForce = append(inForce, l)
		case Evicted:
			evicted = append(evicted, l)
		}
	}
	return inForce, evicted
}

// Overridden returns this machine's own pauses that would still be in force, but for a teammate's resume.
func (s *Snapshot) Overridden() []Line {
	lines := []Line{}
	own := slices.DeleteFunc(slices.Clone(s.Resumes()), func(m *steer.Message) bool { return m.Role != steer.Local })
	for _, h := range s.Steers {
		if !h.LocalOnly || !h.Kind.Traits().Holds || !s.Effect(h, own).InForce() {
			continue
		}
		if l := s.Fate(h); l.State == resumed {
			lines = append(lines, l)
		}
	}
	return lines
}

// Refused returns the lines that do not count here, and those in the refusal log that were never stored.
func (s *Snapshot) Refused(refusals []admission.Refusal) []Line {
	lines := slices.DeleteFunc(s.Log(), func(l Line) bool { return l.State != string(admission.Refused) })
	listed := map[[2]string]bool{}
	for _, l := range lines {
		listed[[2]string{l.ID, l.Reason}] = true
	}
	for _, r := range refusals {
		if key := [2]string{r.ID, r.Reason}; !listed[key] {
			listed[key] = true
			lines = append(lines, Line{
				ID: r.ID, Kind: r.Kind, From: s.NameOf(r.Node), Node: r.Node,
				Time: Instant(min(max(r.MS, 0), 1<<47)), State: string(admission.Refused), Reason: r.Reason,
			})
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.Time.Compare(b.Time) })
	return lines
}
