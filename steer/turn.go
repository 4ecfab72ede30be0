package steer

// AtStop is what the hook does when a session wants to end its turn.
type AtStop int

const (
	// LetStop ends the turn without asking the user's own stop command.
	LetStop AtStop = iota
	// Deliver blocks the stop, to hand over the lines that are due.
	Deliver
	// RunInner leaves the matter to the user's own stop command.
	RunInner
)

// Around decides a stop around the user's own "keep going" command. A paused
// session must be let go, since a blocked stop makes an agent continue.
func Around(paused, due, blockedThisTurn bool) AtStop {
	switch {
	case paused:
		return LetStop
	case due && !blockedThisTurn:
		return Deliver
	}
	return RunInner
}
