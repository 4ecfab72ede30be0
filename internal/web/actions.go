package web

import (
	"fmt"
	"slices"

	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// An action is a button: what it asks first, and the order that it then sends.
type action struct {
	Button   string `json:"button"`
	Question string `json:"question"`
	Effect   string `json:"effect,omitempty"`
	// Items lists what it ends.
	Items []row `json:"items,omitempty"`
	// Readers says who sees the reason. If it is empty, none is asked for.
	Readers string `json:"readers,omitempty"`
	Order   order  `json:"order,omitzero"`
	// Story or More is set on a button that only reads: to the path of a steer's story, or of a longer history.
	Story string `json:"story,omitempty"`
	More  string `json:"more,omitempty"`
}

// steersTeam reports whether the other machines obey this one.
func steersTeam(s *status.Snapshot) bool { return s.Sharing && steer.Role(s.Role()).Steers() }

// readers says who sees the text of a line, which depends on whether it leaves this machine.
func readers(leaves bool) string {
	if leaves {
		return "(the team and its agents see it)"
	}
	return "(it stays on that machine)"
}

// controls offers what the role can do to every agent in its reach: stop, pause, and resume if anything is held.
func controls(s *status.Snapshot, f focus) []*action {
	team := steersTeam(s)
	to, all, every, others := "all", "all", "every agent", ""
	if !team {
		to, all, every = steer.Here, s.Name, "the agents on "+s.Name
		others = " No other machine obeys this."
	}
	actions := []*action{{
		Button: "Stop " + all, Question: "Stop " + every + "?", Readers: readers(team), Order: order{Kind: status.Stop, To: to},
		Effect: "Every tool call waits, and running commands are suspended. After a resume each goes on where it was, unless its harness has killed it meanwhile." + others,
	}, {
		Button: "Pause " + all, Question: "Pause " + every + "?", Readers: readers(team), Order: order{Kind: steer.Pause, To: to},
		Effect: "Every tool call waits, in new sessions too. Commands that are running go on." + others,
	}}
	// A resume would also end the pauses that nobody here has seen yet. Lifts end just those that the dialog lists.
	resume := &action{Button: "Resume " + all, Question: "Let " + every + " go on?", Order: order{Kind: steer.Lift, Here: !team}}
	leaves := false
	for _, l := range f.stops {
		if lift := liftAction(s, l); lift != nil {
			resume.Order.Lifts = append(resume.Order.Lifts, lift.Order.Lifts...)
			resume.Items = append(resume.Items, lift.Items...)
			leaves = leaves || team && !s.Line(l.ID).LocalOnly
		}
	}
	resume.Effect = fmt.Sprintf("This ends the %d below, and no other.%s", len(resume.Items), others)
	var owners []string
	for _, m := range f.machines {
		if !m.Self && s.OwnerOf(m.Node).Holds(s.Now) {
			owners = append(owners, m.Name)
		}
	}
	if len(owners) > 0 {
		resume.Effect += " What the owner holds on " + words.List(owners) + " stays held."
	}
	if slices.ContainsFunc(status.Sessions(f.machines, false), func(one status.Session) bool { return one.Limit != "" }) {
		resume.Effect += " A session that has reached a limit stays held."
	}
	resume.Readers = readers(false)
	if leaves {
		resume.Readers = "(the team sees it)"
	}
	if len(resume.Items) > 0 {
		actions = append(actions, resume)
	}
	return actions
}

// liftAction returns nil if this machine can end the line nowhere.
func liftAction(s *status.Snapshot, l status.Line) *action {
	const idLength = 16 // Thousands of these fit in a request.
	h := s.Line(l.ID)
	a := &action{
		Button: "Lift", Question: fmt.Sprintf("Lift %s's %s of %s (%.8s)?", l.From, l.Verb(), address(s, l.To), l.ID), Items: []row{lineItem(s, l)},
		Effect: "This one ends on every machine that it went to. Any other stays in force.", Order: order{Kind: steer.Lift, Lifts: []string{l.ID[:idLength]}},
	}
	switch {
	case steersTeam(s) && !h.LocalOnly:
		return a
	case !h.ForThisMachine || h.Lifted || h.Kind.Traits().Holds && s.Receipt(h).Overridden:
		return nil
	}
	a.Order.Here, a.Effect = true, "This one ends on "+s.Name+", the one machine where it holds. Any other stays in force."
	if s.Placed(h).To.Node == "" {
		a.Button, a.Question = "Lift here", fmt.Sprintf("Lift %s's %s of %s (%.8s) on %s alone?", l.From, l.Verb(), address(s, l.To), l.ID, s.Name)
		a.Effect = "It stays in force on every other machine."
		if h.Blocks() && !cutOff(s) {
			a.Effect += " The team sees that you ended it here."
		}
	}
	return a
}

// sessionActions offers a stop of a session that obeys this machine, and a resume if a limit holds it.
func sessionActions(s *status.Snapshot, session status.Session, name, seen string) (stop, resume *action) {
	elsewhere, address := session.Node != s.Self, session.ID+"@"+session.Node.String()
	if elsewhere && !steersTeam(s) {
		return nil, nil
	}
	stop = &action{
		Button: "Stop", Question: "Stop the session " + name + "?", Effect: "It gets a stop of its own, which stays when any other is lifted.",
		Readers: readers(elsewhere), Order: order{Kind: status.Stop, To: address},
	}
	if session.Limit == "" {
		return stop, nil
	}
	return stop, &action{
		Button: "Resume", Question: "Let the session " + name + " go on?", Readers: readers(elsewhere), Order: order{Kind: steer.Resume, To: address, Seen: seen},
		Effect: "It gets a fresh allowance under the limit " + session.Limit + ". This also frees it from every stop and pause, its owner's too.",
	}
}
