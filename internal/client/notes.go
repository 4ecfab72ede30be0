package client

import (
	"fmt"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/human"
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

	note(h.To.Session != "", "this is for one session alone: "+r.To)
	note(h.To.Node == "" && c.Team().Roster() == nil, "this machine is in no team, so no other machine gets this")

	switch h.Kind {
	case steer.Pause:
		note(counts && h.Unseen, "this machine had no store, and now has one in "+c.storeName()+
			": a running session is paused at its next tool call if its hook reads that store (meshd doctor checks)")
		others, coverNew := c.beside(h)
		note(counts && len(r.Sessions) == 0 && !h.Unseen, "no session was there to be paused")
		note(counts && wholeMachines && !h.AlsoNew && !coverNew, "sessions that start from now on are not paused: add --also-new")
		note(counts && wholeMachines && !h.AlsoNew && slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.Warning != "" }),
			"a session that was running before its hook was installed counts as new until the hook has seen it")
		notes = append(notes, others...)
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
		note(h.To.Session != "" && r.has(receipt.Dropped), "no session was there to be told: that one has ended, and has no lane")
		note(counts && h.Standing() && !h.Lifted, "it blocks matching tool calls until it expires, or: meshd lift "+h.ID[:8])
	}
	return notes
}

// storeName returns the store's path as a person would write it.
func (c *Client) storeName() string {
	path := string(c.Dir())
	if rest, ok := strings.CutPrefix(path, c.home+"/"); ok && c.home != "" {
		path = "~/" + rest
	}
	return steer.Printable(path)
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
	case h.LocalOnly && role == string(membership.Revoked):
		return "this node is revoked, so this holds on this machine alone"
	case h.LocalOnly:
		return `this machine was not sharing (share = "local"), so this holds on it alone`
	}
	grant, _ := membership.ParseID(h.Grant)
	granted, _, _ := c.Team().Roster().Grant(grant)
	if h.Kind.Steers() && !steer.Role(granted.Role).Steers() || granted.Role == membership.Observe {
		return fmt.Sprintf("this node's role is %s, so other machines refuse its %s; an admin can change that: meshd members set %s steer", granted.Role, h.Kind, c.Team().Name())
	}
	return ""
}

// beside names the other pauses that keep a pause's sessions stopped after it
// has expired, and reports whether one stops the new sessions at its address.
func (c *Client) beside(pause *ledger.Held) (notes []string, coverNew bool) {
	steers := c.Steers()
	resumes := slices.DeleteFunc(slices.Clone(steers), func(h *ledger.Held) bool { return h.Kind != steer.Resume })
	for _, p := range slices.Backward(steers) {
		longer := p.Expires() > pause.Expires()
		if p.Kind != steer.Pause || p.ID == pause.ID || !longer && !p.AlsoNew || p.Expires() <= c.Now().UnixMilli() || !overlap(reach(p), reach(pause)) {
			continue
		}
		whole, parts := c.freed(p, resumes)
		coverNew = coverNew || !whole && len(parts) == 0 && p.AlsoNew && contains(reach(p), reach(pause))
		if !whole && longer && len(notes) < 3 {
			notes = append(notes, fmt.Sprintf("%s's pause of %s (%.8s) lasts longer, until %s; only a resume shortens a pause",
				p.Name, c.Describe(p.To), p.ID, human.Clock(Instant(p.Expires()), c.Now())))
		}
	}
	return notes, coverNew
}

// endedBy says whose pauses a resume ended.
func (c *Client) endedBy(resume *ledger.Held) (notes []string) {
	steers := c.Steers()
	earlier := slices.DeleteFunc(slices.Clone(steers), func(h *ledger.Held) bool {
		return h.Kind != steer.Resume || steer.Compare(&h.Message, &resume.Message) >= 0
	})
	// A pause that is refused here still holds on its sender's machine.
	for _, h := range c.Lines() {
		if h.Kind == steer.Pause && h.Verdict.State == admission.Refused && h.To.Reaches(h.Node, h.Node) && !resume.LocalOnly &&
			slices.ContainsFunc(c.others(), func(m membership.Entry) bool { return m.Key == h.Sender }) {
			steers = append(steers, h)
		}
	}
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
