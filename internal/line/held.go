package line

import "meshd/admission"

// Held is a line of the log and what this machine makes of it. A Held never
// changes: a new verdict makes a new one.
type Held struct {
	Line
	Verdict admission.Verdict
	// ForThisMachine is set if the line is addressed to this machine.
	ForThisMachine bool
	// Evicted is set on a pause that would count, but for the store's floors.json.
	Evicted bool
	// New is set if this is the first verdict on the line in this process.
	New bool
	// EndedBy is the id of the lift that has ended it, here or on the one machine that it is for, or of the line that has replaced it.
	EndedBy string
}

// Counts reports whether the line counts, its expiry aside. One for another
// machine does not depend on this one's floors.
func (h *Held) Counts() bool {
	return h.Verdict.State == admission.Confirmed && (!h.Evicted || !h.ForThisMachine)
}
