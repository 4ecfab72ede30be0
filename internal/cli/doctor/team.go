package doctor

import (
	"slices"
	"time"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/membership"
)

// A Member is what one machine has said of itself.
type Member struct {
	Name string `json:"name"`
	// Current is set for this machine and those that are connected. Of any other, the rest is as it was at Seen.
	Current bool      `json:"current"`
	Seen    time.Time `json:"seen,omitzero"`
	Version string    `json:"version"`
	// Health is nil if it has said nothing, or is too old to say.
	Health *status.Health `json:"health"`
	// State is that of its worst finding.
	State State `json:"state"`
}

// Team returns each member, and each pass whose guests have a fault, with the findings about them. It asks nobody and repairs nothing.
func Team(s *status.Snapshot) (members []Member, all Findings) {
	members = []Member{}
	for _, m := range s.Members() {
		var f Findings
		if !m.Left && m.Role != string(membership.Guest) {
			f.link(s, m)
		}
		if f = append(f, s.Findings(m)...); len(f) == 0 {
			continue
		}
		f.name(m.Name)
		members, all = append(members, Member{m.Name, m.Self || m.Connected, m.Seen, m.Version, m.Health, f.worst()}), append(all, f...)
	}
	all = append(all, s.ShutOut()...)
	if s.Revoked() {
		all = append(all, Finding{Machine: s.Name, Check: "team", State: Broken, Text: "this machine is revoked, and hears nothing of the others", Mend: "meshd leave"})
	}
	return members, all
}

// link says whether a member's daemon runs, and so whether its word is current.
func (f *Findings) link(s *status.Snapshot, m status.Machine) {
	mend := "meshd ping " + m.Name + " says why; if that machine is on, run meshd doctor there"
	switch {
	case m.Self:
		f.daemon(s.Network, s.Sharing)
	case m.Seen.IsZero() || m.Version == "":
		f.add("daemon", Warning, "nothing has been heard from it, so nothing is known of its hooks", mend)
	case !m.Connected:
		f.add("daemon", Warning, "it is away and gets no pause; what is known of it is from "+human.Ago(m.Seen, s.Now), mend)
	default:
		f.add("daemon", OK, "running", "")
	}
	if m.Twin {
		f.add("team", Broken, "its identity is on two machines, and only one of them is shown", rejoin)
	}
}

func (f Findings) worst() State {
	states := []State{Broken, Warning, Pending}
	if i := slices.IndexFunc(states, func(state State) bool { return f.Count(state) > 0 }); i >= 0 {
		return states[i]
	}
	return OK
}
