package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/match"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// Explain adds to a line's report what a person would otherwise get wrong. The
// store is named as given.
func Explain(s *status.Snapshot, h *line.Held, r status.Report, store string) status.Report {
	for i, m := range r.Machines {
		r.Machines[i].Warning = warningOn(h, m)
	}
	r.Notes = notesOn(s, h, r, steer.Printable(store))
	return r
}

func notesOn(s *status.Snapshot, h *line.Held, r status.Report, store string) []string {
	n := s.Network
	notes := []string{}
	note := func(when bool, text string) {
		if when {
			notes = append(notes, text)
		}
	}
	own, live := h.Sender == s.Self, r.State != status.Expired
	counts := live && !r.Resumed() && slices.ContainsFunc(r.Machines, func(m status.MachineReceipt) bool { return m.State == admission.Confirmed })
	wholeMachines := h.To.Whole()
	// A machine that has not answered may have sessions.
	nobody := counts && len(r.Sessions) == 0 && r.Pending() == 0

	note(!own && r.Pending() > 0 && !n.Running, "the other machines' receipts come through the daemon, which does not answer: meshd run")
	notes = append(notes, clocks(s, r)...)
	note(own && Warning(s.Team, h) != "", Warning(s.Team, h))
	waits := own && live && r.Pending() > 0 && !n.Running
	note(waits && !n.Stuck, "the daemon is not running, so this goes out when it starts: meshd run")
	note(waits && n.Stuck, "the daemon does not answer, so this may not have gone out: restart it")

	note(live && len(r.Machines) == 0, "no guest is there now; later ones obey a stop, a standing veto, or a line with --also-new")
	note(h.To.Session != "" && h.Request == "", "this is for one session alone: "+r.To)
	note(h.To.Node == "" && s.Roster == nil, "this machine is in no team, so no other machine gets this")

	unknown := unknownRepo(s, h.To.Repo)
	note(live && unknown != "", unknown)
	notes = append(notes, replacedBy(s, h)...)
	const stranded = "these sessions had ended their turn, and need a prompt to go on: "
	waiting := needingPrompts(s, h, r)
	switch h.Kind {
	case steer.Pause:
		note(len(waiting) > 0, stranded+List(waiting))
		note(counts && h.Unseen, "this machine had no store, and now has one in "+store+
			": a running session is paused at its next tool call if its hook reads that store (meshd doctor checks)")
		others, coverNew := beside(s, h)
		note(nobody && !h.Unseen && Unguarded(r) == 0, "no session was there to be paused")
		note(counts && wholeMachines && !h.AlsoNew && !coverNew, "sessions that start from now on are not paused: add --also-new")
		notes = append(notes, others...)
		working := slices.DeleteFunc(slices.Clone(r.Sessions), func(s status.SessionReceipt) bool { return s.State != status.Working })
		note(len(working) > 0 && h.Stops() == steer.Leave, human.Count(len(working), "session")+" in mid-turn will be held at the next tool call; follow it with: meshd receipts "+h.ID[:8]+" --watch")
		note(counts && h.Stops() == steer.Leave && stillRunning(r) > 0, "a command is still running, and a pause leaves it alone; to suspend it: meshd stop "+r.To)
		if counts {
			notes = append(notes, costs(r, s.Now)...)
		}
		note(counts && h.Stops() != steer.Leave, "to carry on: meshd lift "+h.ID[:8]+", which leaves any other pause in place")
		note(counts && r.Has(status.Overridden), "a later resume has overridden this pause for some sessions")
	case steer.Resume:
		ended := append(endedBy(s, h), released(r)...)
		for _, m := range r.Machines {
			if m.Said.EndedOwn > 0 && m.Node != s.Self {
				ended = append(ended, fmt.Sprintf("ends %s that %s had made on that machine alone: let its owner know", human.Count(m.Said.EndedOwn, "pause"), m.Name))
			}
		}
		notes = append(notes, ended...)
		note(len(ended) == 0 && !s.RefusedByOthers(h), "no pause was in force at that address")
		note(len(waiting) > 0, stranded+List(waiting))
	case steer.Rules:
		notes = append(notes, partlyMeasured(s, s.RuleSet(h.LocalOnly), r)...)
	case steer.Lift:
		if name, ofTeam := rules.Lifted(&h.Order); name != "" && own {
			until := s.Rules.OffUntil(name, s.Now)
			note(!until.IsZero(), "the rule "+name+" is off on this machine until "+human.Clock(until, s.Now))
			note(ofTeam, "the team sees that in meshd rules, and in the history")
		}
		note(len(waiting) > 0, stranded+List(waiting))
		if lifted := s.Line(h.Lifts); lifted != nil && lifted.Kind.Traits().Holds {
			inForce, _ := s.InForce()
			for _, l := range inForce[max(0, len(inForce)-maxListed):] {
				note(l.Kind.Traits().Holds && l.ID != lifted.ID, fmt.Sprintf("still in force: %s's %s of %s (%.8s)%s", l.From, l.Verb(), l.To, l.ID, Quote(l.Text)))
			}
		}
	case steer.Veto, steer.Tell:
		note(len(waiting) > 0 && !h.Standing(), "these sessions are idle, so it waits for their next prompt: "+List(waiting))
		queued := h.To.Lane != "" || h.AlsoNew
		note(nobody && queued, "no session was there to be told: it waits for the next one at that address")
		note(nobody && !queued && (wholeMachines || h.To.Repo != "" && !h.Standing()), "no session was there to be told, and later ones will not be: add --also-new")
		note(nobody && h.To.Session != "", "that session has ended: the next one in its lane gets this")
		note(h.To.Session != "" && r.Has(status.Dropped), "no session was there to be told: that one has ended, and has no lane")
		for _, meaning := range match.Of(&h.Order).Explain() {
			if h.Asks() {
				meaning = strings.Replace(meaning, "' blocks ", "' asks about ", 1)
			}
			note(counts && !h.Lifted, steer.Printable(meaning))
		}
		note(counts && h.Asks() && !h.Lifted, "matching tool calls wait in meshd requests until it expires, or: meshd lift "+h.ID[:8])
		note(counts && h.Standing() && !h.Asks() && !h.Lifted, "it blocks matching tool calls until it expires, or: meshd lift "+h.ID[:8])
	}
	return notes
}

// replacedBy names the steers that a line has ended by having their key, unless it only renews them.
func replacedBy(s *status.Snapshot, h *line.Held) (notes []string) {
	if h.Key == "" {
		return nil
	}
	earlier := resumesBefore(s, h)
	for _, old := range s.Steers {
		if old.Key != h.Key || old.Sender != h.Sender || old.Expires() <= h.MS || !endedWith(s, old, h) {
			continue
		}
		was := *old
		was.Lifted = false
		renewed := old.SaysTheSame(&h.Order) && old.Stops() == h.Stops()
		if !old.Blocks() || renewed || s.Effect(&was, earlier).Resumed {
			continue
		}
		notes = append(notes, fmt.Sprintf("by its key, this replaces %s's %s of %s (%.8s)%s", old.Name, old.Verb(), s.Describe(old.To), old.ID, Quote(old.Text)))
	}
	return notes
}

// endedWith reports whether a line stood until a later one with its key was sent. That may have come with a lift for it.
func endedWith(s *status.Snapshot, old, later *line.Held) bool {
	by := s.Line(old.EndedBy)
	return by != nil && steer.Compare(&old.Message, &later.Message) < 0 && steer.Compare(&by.Message, &later.Message) >= 0
}

// resumesBefore returns the resumes that count here and are older than a line.
func resumesBefore(s *status.Snapshot, h *line.Held) []*steer.Message {
	return slices.DeleteFunc(slices.Clone(s.Resumes()), func(m *steer.Message) bool { return steer.Compare(m, &h.Message) >= 0 })
}

// needingPrompts names the sessions of a report that need a prompt, so that their owners can find the terminals.
func needingPrompts(s *status.Snapshot, h *line.Held, r status.Report) (names []string) {
	name := func(id, machine, terminal string) {
		names = append(names, strings.TrimSuffix(fmt.Sprintf("%.13s@%s (%s)", id, machine, terminal), " ()"))
	}
	for _, m := range r.Machines {
		for _, one := range m.Said.Sessions {
			if one.NeedsPrompt {
				name(one.ID, m.Name, one.Terminal)
			}
		}
	}
	if !h.Kind.Traits().Holds || r.State != status.Expired {
		return names
	}
	// No receipt lists the sessions of a pause that has expired.
	for _, one := range status.Sessions(s.Machines(), false) {
		addressed := slices.ContainsFunc(r.Machines, func(m status.MachineReceipt) bool { return m.Node == one.Node })
		if addressed && one.LeftIdle() {
			name(one.ID, one.Machine, one.Harness+" in "+cmp.Or(one.Project, "no folder"))
		}
	}
	return names
}

// Warning says why one of this machine's lines does less than its address asks, if it does.
func Warning(s status.Team, h *line.Held) string {
	role := s.Role()
	switch {
	case h.To.Node == steer.Here || role == "local":
		return ""
	case s.Visiting():
		return "this is a guest, so this holds on it alone"
	case h.LocalOnly && role == string(membership.Revoked):
		return "this machine is revoked, so this holds here alone"
	case h.LocalOnly:
		return `this machine was not sharing (share = "local"), so this holds on it alone`
	}
	grant, _ := membership.ParseID(h.Grant)
	granted, _, _ := s.Roster.Grant(grant)
	if h.Kind.Steers() && !steer.Role(granted.Role).Steers() || granted.Role == membership.Observe {
		return fmt.Sprintf("this machine's role is %s, so other machines refuse its %s; an admin can change that: meshd members set %s steer", granted.Role, h.Kind, s.Name)
	}
	return ""
}

// beside names the other pauses that keep a pause's sessions stopped after it
// has expired, and reports whether one stops the new sessions at its address.
func beside(s *status.Snapshot, pause *line.Held) (notes []string, coverNew bool) {
	for _, p := range pausesIn(s) {
		longer := p.Expires() > pause.Expires()
		if !longer && !p.AlsoNew || p.ID == pause.ID || !s.Counts(p) {
			continue
		}
		// What a resume at its address would end is what it has in common with this pause.
		resume := &steer.Message{Order: steer.Order{Kind: steer.Resume, To: s.Placed(p).To}, Role: steer.Local, Ends: []string{pause.ID}}
		shared, own := s.Effect(pause, []*steer.Message{resume}), s.Effect(p, s.Resumes())
		if !own.InForce() || !touched(shared) {
			continue
		}
		coverNew = coverNew || p.AlsoNew && shared.Resumed && !touched(own)
		if longer && len(notes) < 3 {
			notes = append(notes, fmt.Sprintf("%s's pause of %s (%.8s) lasts longer, until %s; only a resume shortens a pause",
				p.Name, s.Describe(p.To), p.ID, human.Clock(status.Instant(p.Expires()), s.Now)))
		}
	}
	return notes, coverNew
}

// touched reports whether a resume has ended some or all of a pause.
func touched(e steer.Effect) bool { return e.Resumed || e.OnlyPrivate || len(e.Except) > 0 }

// pausesIn returns the pauses held that there is room for, newest first.
func pausesIn(s *status.Snapshot) []*line.Held {
	pauses := slices.DeleteFunc(slices.Clone(s.Steers), func(h *line.Held) bool { return !h.Kind.Traits().Holds })
	slices.Reverse(pauses)
	return pauses
}

// endedBy says whose pauses a resume ended.
func endedBy(s *status.Snapshot, resume *line.Held) (notes []string) {
	if s.CountsNowhere(resume) {
		return nil
	}
	earlier := resumesBefore(s, resume)
	for _, h := range s.Steers {
		// A resume that is refused here has still ended the pauses on its sender's machine.
		if h.Kind.Traits().Frees && h.Verdict.State == admission.Refused && h.To.Reaches(h.Node, h.Node) && steer.Compare(&h.Message, &resume.Message) < 0 {
			earlier = append(earlier, s.Placed(h))
		}
	}
	for _, p := range pausesIn(s) {
		// A pause that is refused here still holds on its sender's machine.
		holdsAtSender := p.Verdict.State == admission.Refused && p.To.Reaches(p.Node, p.Node) &&
			slices.ContainsFunc(s.Peers(), func(m membership.Entry) bool { return m.Key == p.Sender })
		if !s.Counts(p) && !holdsAtSender || p.Lifted || p.Expires() <= resume.MS || s.Departed(p.To.Node) {
			continue
		}
		effect := s.Effect(p, []*steer.Message{s.Placed(resume)})
		if !touched(effect) || s.Effect(p, earlier).Resumed {
			continue
		}
		if len(notes) == maxListed {
			return append(notes, "and more: see meshd log")
		}
		verb := "ends"
		if s.RefusedByOthers(resume) && !effect.Resumed {
			verb = "ends, on this machine only,"
		} else if len(effect.Except) > 0 {
			verb = "ends, for " + s.Describe(resume.To) + " only,"
		}
		notes = append(notes, fmt.Sprintf("%s %s's %s of %s (%.8s)%s", verb, p.Name, p.Verb(), s.Describe(p.To), p.ID, Quote(p.Text)))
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
