package admission

import (
	"fmt"
	"time"

	"meshd/steer"
)

// Roster is what the decision needs to know of the membership.
type Roster interface {
	// Role returns a current member's role.
	Role(node string) (role steer.Role, ok bool)
	// Grant returns whom a grant is for and what it gives, if it is held.
	Grant(id string) (node string, role steer.Role, live, held bool)
}

// Tells says whose tells a machine accepts.
type Tells string

// The choices of Tells. The empty one means Members.
const (
	Members  Tells = "members"
	Steerers Tells = "steerers"
	None     Tells = "none"
)

// Policy is a machine's stance towards lines.
type Policy struct {
	// Self is this node's key.
	Self string
	// Roster is nil on a machine with no team, and Apart is set on one that shares nothing with its team.
	Roster Roster
	Apart  bool
	Tells  Tells
}

// State is the outcome of judging a line, in the words of its receipt.
type State string

// The outcomes. A deferred line may count later; a refused one will not.
const (
	Confirmed State = "confirmed"
	Deferred  State = "deferred"
	Refused   State = "refused"
)

// Verdict says whether a line counts: under which role, or why not.
type Verdict struct {
	State  State
	Role   steer.Role
	Reason string
}

// UnknownKind is the reason for which every version refuses a line of a later one.
const UnknownKind = "this version of meshd does not know the line's kind"

// Judge decides whether a verified line counts on this machine.
func (p Policy) Judge(m *steer.Message, now time.Time) Verdict {
	if !m.Kind.Known() {
		return refuse(UnknownKind)
	}
	ahead := time.UnixMilli(m.MS).Sub(now)
	if m.Node == p.Self {
		// A clock that was set back must not release this machine's own pause,
		// nor leave a resume that beats every pause to come.
		if m.Kind.Traits().Frees && ahead > 3*steer.Skew {
			return early(ahead)
		}
		return Verdict{State: Confirmed, Role: p.ownRole(m)}
	}
	v := p.byGrant(m)
	if v.State == Confirmed && ahead > steer.Skew && !m.Kind.Traits().Queries {
		return early(ahead)
	}
	return v
}

// ownRole returns the role of one of this machine's lines. An answer to one of its own sessions counts
// under its role in the team while that steers, since a local one settles only the machine's own vetoes.
func (p Policy) ownRole(m *steer.Message) steer.Role {
	if m.Kind.Traits().Answers && m.To.Node == steer.Here && p.Roster != nil && !p.Apart {
		if role, _ := p.Roster.Role(p.Self); role.Steers() {
			return role
		}
	}
	return steer.Local
}

// byGrant judges another node's line by the grant that it names, which is
// what keeps a later promotion from bringing it to life.
func (p Policy) byGrant(m *steer.Message) Verdict {
	// A machine that is out of its team takes in no more resumes or lifts. Those that it
	// has go on counting, or its own stops, which they had ended, would hold again.
	ends := m.Kind.Traits().Ends
	if p.Roster == nil || p.Apart && !ends {
		return refuse(`this machine is set to share = "local"`)
	}
	if _, ok := p.Roster.Role(p.Self); !ok && !ends {
		return refuse("this machine is no longer a member")
	}
	current, ok := p.Roster.Role(m.Node)
	if !ok {
		return refuse("the sender is not a member")
	}
	node, granted, live, held := p.Roster.Grant(m.Grant)
	switch {
	case m.To.Node == steer.Here:
		return refuse("the line was for its sender's machine alone")
	case m.Grant == "" || held && node != m.Node:
		return refuse("the line names no grant of its sender's")
	case !held:
		return Verdict{State: Deferred, Reason: "the sender's grant has not arrived yet"}
	case m.Kind.Traits().Queries:
		return Verdict{State: Confirmed, Role: current}
	case !m.Kind.Steers():
		return p.tell(granted, current)
	case !granted.Steers():
		return refuse(fmt.Sprintf("the sender's role was %s, and a %s needs steer or admin", granted, m.Kind))
	case !live:
		return refuse("the sender was demoted after sending it")
	}
	return Verdict{State: Confirmed, Role: granted}
}

func (p Policy) tell(granted, current steer.Role) Verdict {
	for _, role := range []steer.Role{granted, current} {
		switch {
		case role != steer.Member && !role.Steers():
			return refuse(fmt.Sprintf("the role %s may not tell", role))
		case p.Tells == None, p.Tells == Steerers && !role.Steers():
			return refuse(fmt.Sprintf("this machine is set to accept_tells = %q", p.Tells))
		}
	}
	return Verdict{State: Confirmed, Role: current}
}

func refuse(reason string) Verdict { return Verdict{State: Refused, Reason: reason} }

func early(ahead time.Duration) Verdict {
	return Verdict{State: Deferred, Reason: fmt.Sprintf("the line is dated %v ahead of this machine's clock", ahead.Round(time.Second))}
}
