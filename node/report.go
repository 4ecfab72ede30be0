package node

import (
	"context"

	"meshd/internal/status"
)

// A Report says what became of a line.
type Report struct {
	// OK is set if "meshd receipts" would exit 0: every addressed machine has
	// confirmed the line, no agent there is unguarded, and nothing has overridden it.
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
}

// Wait returns a line's report once every addressed machine has answered. If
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
	r, err := n.client.Follow(ctx, h, func(r status.Report) bool { return r.Pending() > 0 })
	if err == nil && r.Pending() > 0 {
		err = ctx.Err()
	}
	report := Report{OK: err == nil && r.OK(), Notes: r.Notes}
	for _, m := range r.Machines {
		sessions := map[string]string{}
		for _, s := range r.Sessions {
			if s.Node == m.Node {
				sessions[s.ID] = s.State
			}
		}
		report.Machines = append(report.Machines, Receipt{m.Name, string(m.State), m.Reason, m.Unguarded, m.Warning, sessions})
	}
	return report, err
}
