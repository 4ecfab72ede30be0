package client

import (
	"fmt"
	"slices"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/receipt"
	"meshd/membership"
	"meshd/steer"
)

// notes returns what a person who reads the report would otherwise get wrong.
func (c *Client) notes(h *ledger.Held, r Report, n Network) []string {
	notes := []string{}
	note := func(when bool, text string) {
		if when {
			notes = append(notes, text)
		}
	}
	own, live := h.Sender == c.Team().Key(), r.State != Expired
	counts := live && !r.Resumed() && slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.State == admission.Confirmed })
	wholeMachines := h.To.Lane == "" && h.To.Session == ""

	note(!own, "only "+h.Name+", who sent it, gets the other machines' receipts")
	note(own && c.Warning(h) != "", c.Warning(h))
	waits := live && r.Pending() > 0 && !n.Running
	note(waits && !n.Stuck, "the daemon is not running, so this goes out when it starts: meshd run")
	note(waits && n.Stuck, "the daemon does not answer, so this may not have gone out: restart it")

	switch h.Kind {
	case steer.Pause:
		note(counts && h.Unseen, "this machine had no store, so its sessions are not known yet: those that are running are paused at their next tool call")
		note(counts && len(r.Sessions) == 0 && !h.Unseen, "no session was there to be paused")
		note(counts && wholeMachines && !h.AlsoNew, "sessions that start from now on are not paused: add --also-new")
		note(r.has(presence.Working), "a working session stops at its next tool call; follow it with: meshd receipts "+h.ID[:8]+" --watch")
		note(counts && r.has(receipt.Overridden), "a later resume has overridden this pause for some sessions")
	case steer.Resume:
		notes = append(notes, c.endedBy(h)...)
		var waiting []string
		for _, s := range r.Sessions {
			if s.NeedsPrompt {
				waiting = append(waiting, fmt.Sprintf("%.13s@%s", s.ID, s.Machine))
			}
		}
		note(len(waiting) > 0, "these sessions had ended their turn, and need a prompt to go on: "+list(waiting))
	case steer.Veto, steer.Tell:
		nobody := counts && len(r.Sessions) == 0
		queued := h.To.Lane != "" || h.AlsoNew
		note(nobody && queued, "no session was there to be told: it waits for the next one at that address")
		note(nobody && !queued && wholeMachines, "no session was there to be told, and later ones will not be: add --also-new")
		note(nobody && h.To.Session != "", "that session has ended: the next one in its lane gets this")
		note(counts && h.Standing() && !h.Lifted, "it blocks matching tool calls until it expires, or: meshd lift "+h.ID[:8])
	}
	return notes
}

func (r Report) has(state string) bool {
	return slices.ContainsFunc(r.Sessions, func(s SessionReceipt) bool { return s.State == state })
}

// Warning says why one of this machine's lines does less than its address asks, if it does.
func (c *Client) Warning(h *ledger.Held) string {
	role := c.Role()
	switch {
	case h.To.Node == steer.Here || role == "local":
		return ""
	case h.Stays && role == string(membership.Revoked):
		return "this node is revoked, so this holds on this machine alone"
	case h.Stays:
		return `this machine was not sharing (share = "local"), so this holds on it alone`
	}
	grant, _ := membership.ParseID(h.Grant)
	granted, _, _ := c.Team().Roster().Grant(grant)
	if h.Kind.Steers() && !steer.Role(granted.Role).Steers() || granted.Role == membership.Observe {
		return fmt.Sprintf("this node's role is %s, so other machines refuse its %s; an admin can change that: meshd members set %s steer", granted.Role, h.Kind, c.Team().Name())
	}
	return ""
}

// endedBy says whose pauses a resume ended.
func (c *Client) endedBy(resume *ledger.Held) (notes []string) {
	steers := c.Steers()
	earlier := slices.DeleteFunc(slices.Clone(steers), func(h *ledger.Held) bool {
		return h.Kind != steer.Resume || steer.Compare(&h.Message, &resume.Message) >= 0
	})
	for _, p := range slices.Backward(steers) {
		if p.Kind != steer.Pause || p.Expires() <= resume.MS || !resume.Answers(&p.Message) || !overlap(reach(resume), reach(p)) {
			continue
		}
		if whole, _ := c.freed(p, earlier); whole {
			continue
		}
		if len(notes) == maxCandidates {
			return append(notes, "and more: see meshd log")
		}
		verb := "ends"
		if !contains(reach(resume), reach(p)) {
			verb = "ends, for " + c.Describe(resume.To) + " only,"
		}
		notes = append(notes, fmt.Sprintf("%s %s's pause of %s (%.8s)%s", verb, p.Name, c.Describe(p.To), p.ID, Quote(p.Text)))
	}
	if len(notes) == 0 {
		return []string{"no pause was in force at that address"}
	}
	return notes
}

// Quote returns the start of a line's text, to follow a mention of the line.
func Quote(text string) string {
	const most = 80
	switch runes := []rune(steer.Printable(text)); {
	case len(runes) == 0:
		return ""
	case len(runes) > most:
		return ": " + string(runes[:most]) + "…"
	default:
		return ": " + string(runes)
	}
}
