package steer

import (
	"slices"
	"time"
)

// Undecided leaves out of some lines the pauses that have ended for every session, and all that
// cannot end one of the rest. [Holding] and [Stopping] give the same answers from what is left,
// which is mostly a line or two. That counts when they are asked about many sessions.
func Undecided(lines []*Message, now time.Time) []*Message {
	// A resume of this machine's own reaches further than another's to the same address.
	type reach struct {
		to    Address
		local bool
	}
	latest := map[reach]*Message{}
	for _, m := range lines {
		if !m.Kind.frees() {
			continue
		}
		if at := (reach{m.To, m.Role == Local}); latest[at] == nil || Compare(m, latest[at]) > 0 {
			latest[at] = m
		}
	}
	ended := func(pause *Message) bool {
		for _, to := range []Address{pause.To, {Node: pause.To.Node}, {}} {
			for _, local := range []bool{pause.Role == Local, true} {
				if resume := latest[reach{to, local}]; resume != nil && resume.Answers(pause) {
					return true
				}
			}
		}
		return false
	}
	var pauses []*Message
	// irregular is set if a pause may be answered by a resume and not by a later one.
	irregular := false
	for _, m := range lines {
		if m.Kind.holds() && m.Live(now) && !ended(m) {
			pauses, irregular = append(pauses, m), irregular || len(m.Outranks) > 0 || m.IsHold()
		}
	}
	left := slices.Clip(pauses)
	for _, m := range lines {
		if !m.Kind.frees() || !slices.ContainsFunc(pauses, m.Answers) {
			continue
		}
		// Otherwise the latest resume to its address ends all that it does.
		if irregular || len(m.Ends) > 0 || latest[reach{m.To, m.Role == Local}] == m {
			left = append(left, m)
		}
	}
	return left
}
