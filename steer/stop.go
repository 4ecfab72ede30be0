package steer

import (
	"slices"
	"time"
)

// Stop is what becomes of a session's running commands.
type Stop string

// The choices of Stop, from the mildest.
const (
	Leave   Stop = ""
	Suspend Stop = "suspend"
	Kill    Stop = "kill"
)

// Stops returns what the order asks for. A word from a later version means to suspend.
func (o *Order) Stops() Stop {
	switch {
	case !o.Kind.holds() || o.Stop == Leave:
		return Leave
	case o.Stop == Kill:
		return Kill
	}
	return Suspend
}

// StopsHere returns what the line does on a machine that lets other machines go as far as most.
func (m *Message) StopsHere(most Stop) Stop {
	if asked := m.Stops(); m.Role == Local || asked.rank() <= most.rank() {
		return asked
	}
	return most
}

func (s Stop) rank() int { return slices.Index([]Stop{Leave, Suspend, Kill}, s) }

// Stopping returns the stop that does the most to a session's commands, or nil.
func Stopping(lines []*Message, s *Session, most Stop, now time.Time) (stop *Message) {
	does := Leave
	for _, m := range lines {
		if m.StopsHere(most).rank() > does.rank() && m.inForce(s, lines, now) {
			stop, does = m, m.StopsHere(most)
		}
	}
	return stop
}
