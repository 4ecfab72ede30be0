package steer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// AnswerWait is the longest that a call waits for an answer, and how long an allow lasts by default.
const AnswerWait = 30 * time.Minute

// Asks reports whether the order is a standing veto whose calls wait for an answer.
func (o *Order) Asks() bool { return o.Standing() && o.Action == Ask }

// RuleName returns what a person calls a standing veto: its rule's name, its key, or the start of its id.
func (m *Message) RuleName() string { return cmp.Or(m.Rule, m.Key, fmt.Sprintf("%.8s", m.ID)) }

// RuleID returns what an allow calls a standing veto. It stays the same when
// the rules are applied again, or the veto is sent again unchanged.
func (m *Message) RuleID() string { return cmp.Or(m.Rule, m.ShownAs()) }

// StaysHere reports whether a standing veto is this machine's own, and known to no other.
func (m *Message) StaysHere() bool { return m.Role == Local && (m.Grant == "" || m.Rule != "") }

// Terms say who may answer for a standing veto.
type Terms struct {
	// Own is set if the veto is the machine's own, so that its owner may answer whatever their role.
	Own bool `json:"own,omitempty"`
	// SecondPerson is as in [Order].
	SecondPerson bool `json:"second_person,omitempty"`
}

// Terms returns those of a standing veto.
func (m *Message) Terms() Terms { return Terms{m.Role == Local, m.SecondPerson} }

// Check returns why an answer does not count, or nil if it does. Role is its sender's
// in the team, and sameMachine is set if it comes from the session's own machine.
func (t Terms) Check(role Role, sameMachine bool) error {
	switch {
	case sameMachine && t.SecondPerson:
		return errors.New("the rule needs a second person, so it cannot be answered from the session's own machine\nhint: ask a teammate with the role steer or admin")
	case role != Admin && role != Steerer && (!sameMachine || !t.Own):
		return errors.New("only the roles steer and admin may answer for the team's rules and vetoes\nhint: meshd members shows whom to ask")
	}
	return nil
}

// CountsFor reports whether an answer that this machine has admitted counts for a session's call under a standing veto.
// Which call it is about, and whether it has been used, is for the caller to find out.
func (m *Message) CountsFor(veto *Message, s *Session, now time.Time) bool {
	sameMachine := m.To.Node == Here
	return m.Live(now) && m.To.Names(s) && (sameMachine || !s.Private) && veto.Terms().Check(m.Role, sameMachine) == nil
}

func (o *Order) checkAnswer() error {
	inAdvance := o.Kind == Allow && o.Waives != "" && len(o.Commands) == 1
	switch {
	case o.To.Node == "":
		return errors.New("an answer is for one machine, or one session")
	case len(o.Request) > maxRequestID || strings.Trim(o.Request, "0123456789abcdef") != "":
		return fmt.Errorf("%.40q is not the id of a request", o.Request)
	case len(o.Waives) > maxKey || Printable(o.Waives) != o.Waives:
		return fmt.Errorf("a rule's name is printable text of at most %d bytes", maxKey)
	case (o.Request != "") == inAdvance:
		return errors.New("an answer names either a request, or a rule and one command that it allows")
	}
	return nil
}

// unanswered is the refusal of a call that has waited in vain.
func (m *Message) unanswered() string {
	return "[meshd] not approved yet: " + m.headline() + m.words() +
		"\nThis tool call did not run, as nobody has answered. Do not do the same another way. Tell your user, and go on with other work." +
		" If you are told that it has been approved, make exactly the same call again."
}
