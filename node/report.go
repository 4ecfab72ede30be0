package node

import (
	"context"

	"meshd/internal/status"
)

// A Report says what became of a line.
type Report struct {
	// Outcome is ok, unsure or failed, where "meshd receipts" would exit 0, 3 or 1. OK is set if it is the first.
	Outcome  string
	OK       bool
	Machines []Receipt
	// Notes say, for a person, what they might otherwise get wrong.
	Notes []string
}

// A Receipt is one machine's answer.
type Receipt struct {
	Machine string
	// State is confirmed, deferred, refused or pending, and Reason says why it is not the first.
	State, Reason string
	// Unguarded counts the agents there that no hook covers, and Warning says what else may keep the line from holding.
	Unguarded int
	Warning   string
	// Sessions has what became of the line in each session, by id, such as blocked or shown.
	Sessions map[string]string
	// Outcome is that on this machine. Doubts is empty exactly if it is ok.
	Outcome string
	Doubts  []Doubt
}

// A Doubt is one thing that keeps a line's outcome from being ok.
type Doubt struct {
	// Why is a short fixed word, and Text a sentence that says what to do.
	Why, Text string
}

// Wait returns a line's report once every addressed machine has answered, and has dealt with its commands. If
// ctx ends first, it returns the report as it stands with ctx's error.
func (n *Node) Wait(ctx context.Context, id string) (Report, error) {
	if err := n.refresh(); err != nil {
		return Report{}, err
	}
	h, err := n.client.Find(id)
	if err != nil {
		return Report{}, err
	}
	ctx, cancel := n.bound(ctx)
	defer cancel()
	unfinished := func(r status.Report) bool { return r.Pending() > 0 || r.Settling() }
	r, err := n.client.Follow(ctx, h, unfinished)
	if err == nil && unfinished(r) {
		err = ctx.Err()
	}
	return reportOf(r), err
}

func reportOf(r status.Report) Report {
	report := Report{Outcome: string(r.Outcome), OK: r.Outcome == status.OK, Notes: r.Notes}
	for _, m := range r.Machines {
		sessions := map[string]string{}
		for _, s := range r.Sessions {
			if s.Node == m.Node {
				sessions[s.ID] = s.State
			}
		}
		var doubts []Doubt
		for _, d := range m.Doubts {
			doubts = append(doubts, Doubt(d))
		}
		report.Machines = append(report.Machines, Receipt{m.Name, string(m.State), m.Reason, m.Unguarded, m.Warning, sessions, string(m.Outcome), doubts})
	}
	return report
}
