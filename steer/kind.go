package steer

// Kind is what a line does. A kind that is not listed here does nothing.
type Kind string

// The kinds of line.
const (
	Pause  Kind = "pause"
	Resume Kind = "resume"
	Veto   Kind = "veto"
	Lift   Kind = "lift"
	Tell   Kind = "tell"
	Allow  Kind = "allow"
	Deny   Kind = "deny"
	// Rules asks each machine whether it enforces a version of the rules. Only its receipts matter.
	Rules Kind = "rules"
)

// Traits say what the lines of one kind do.
type Traits struct {
	// Steers is set if such a line counts only under an admission.
	Steers bool
	// Holds is set if it keeps sessions from calling tools, and Frees if it ends
	// the earlier lines that do. Of these, the latest that covers a session wins.
	Holds, Frees bool
	// Shown is set if each session is to read it once. It then needs a text,
	// waits for a lane, and passes from a session to the one that replaces it.
	Shown bool
	// Ends is set if it ends other lines. It then lasts as long as they could.
	Ends bool
	// Answers is set if it says whether one call may run that a standing veto objects to.
	Answers bool
	// Queries is set if it does nothing but draw a receipt from each machine.
	Queries bool
}

// Traits is the one table of what each kind does.
func (k Kind) Traits() Traits {
	switch k {
	case Pause:
		return Traits{Steers: true, Holds: true}
	case Resume:
		return Traits{Steers: true, Frees: true, Ends: true}
	case Veto:
		return Traits{Steers: true, Shown: true}
	case Lift:
		return Traits{Steers: true, Ends: true}
	case Tell:
		return Traits{Shown: true}
	case Allow, Deny:
		return Traits{Steers: true, Answers: true}
	case Rules:
		return Traits{Queries: true}
	}
	return Traits{}
}

// Liftable reports whether a lift can end a line of the kind.
func (k Kind) Liftable() bool { return k.Known() && !k.Traits().Ends && !k.Traits().Queries }

// Known reports whether this version knows the kind.
func (k Kind) Known() bool { return k.Traits() != Traits{} }

// Steers reports whether the kind is privileged: it counts only under an admission.
func (k Kind) Steers() bool { return k.Traits().Steers }

func (k Kind) holds() bool { return k.Traits().Holds }
func (k Kind) frees() bool { return k.Traits().Frees }
