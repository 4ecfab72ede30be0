package web

import (
	"fmt"
	"slices"
	"time"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// A board is all that the page shows, in its final words, so that the script decides
// nothing. It is no part of the API: the page and the board come from one program.
type board struct {
	Who     string `json:"who"`
	Verdict row    `json:"verdict"`
	// Meter, Warnings, Stops and Controls go with the verdict. The first control is the stop.
	Meter    []tone    `json:"meter"`
	Warnings []row     `json:"warnings"`
	Stops    []row     `json:"stops"`
	Controls []*action `json:"controls"`
	// Latest is about the last steer, which its key names.
	Latest    row   `json:"latest"`
	Requests  []row `json:"requests"`
	Attention []row `json:"attention"`
	Machines  []row `json:"machines"`
	Sessions  []row `json:"sessions"`
	Steers    []row `json:"steers"`
	History   []row `json:"history"`
}

// A row is one item of any of the lists.
type row struct {
	Key   string `json:"key"`
	Tone  tone   `json:"tone,omitempty"`
	Title string `json:"title,omitempty"`
	// Aside stands beside the title, and Label says in a word what the tone shows.
	Aside string `json:"aside,omitempty"`
	Label string `json:"label,omitempty"`
	// Outcome is that of the line by which a machine is judged, and in the verdict the worst of those.
	Outcome status.Outcome `json:"outcome,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	// Alert is what someone has to see to.
	Alert string `json:"alert,omitempty"`
	// Note is a person's own text, and Code what a session runs.
	Note   string    `json:"note,omitempty"`
	Code   string    `json:"code,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Action *action   `json:"action,omitempty"`
	Other  *action   `json:"other,omitempty"`

	// hookless is set on a machine that is held only in that no agent is known there.
	hookless bool
	// unresumed is set on one that has not confirmed the end of a pause.
	unresumed bool
}

func boardOf(s *status.Snapshot, f focus, p past, trouble error) board {
	b := board{
		Who: s.Name, Machines: machineRows(s, f), Stops: stopRows(s, f), Controls: controls(s, f), Latest: latestRow(s, f),
		Steers: steerRows(s, f), History: append(historyRows(p), moreRow(maxEvents)),
	}
	b.Sessions, b.Attention = sessionRows(s, f)
	if s.Roster != nil {
		b.Who = fmt.Sprintf("%s (%s) in %s", s.Name, s.Role(), s.Collective)
	}
	var hookless []string
	for i, m := range b.Machines {
		if m.hookless {
			hookless = append(hookless, m.Title)
		}
		if (trouble != nil || blind(s)) && m.Tone == toneStopped {
			b.Machines[i].Tone, b.Machines[i].Label = toneUnsure, "Unknown"
		}
	}
	b.Verdict = verdictOf(s, f, b.Machines, trouble)
	if f.lead != nil && !cutOff(s) {
		for _, m := range slices.Backward(b.Machines) {
			b.Meter = append(b.Meter, m.Tone)
		}
	}
	warn := func(when bool, text string) {
		if when {
			b.Warnings = append(b.Warnings, row{Key: text, Alert: steer.Printable(text)})
		}
	}
	warn(len(hookless) > 0, "No hook has ever run on "+words.List(hookless)+". An agent there that meshd cannot recognise runs on.")
	idle := slices.DeleteFunc(status.Sessions(f.machines, false), func(one status.Session) bool { return !one.LeftIdle() })
	warn(len(idle) > 0, "Interrupted by a pause, and not going on yet: "+human.Count(len(idle), "session")+".")
	warn(s.Roster == nil, s.Name+" is in no team, so this page is about that machine alone.")
	warn(s.Roster != nil && !s.Sharing, s.Name+` has share = "local", so a stop from this page holds on that machine alone.`)
	warn(s.Sharing && s.Revoked(), s.Name+" is no longer in the team, so a stop from this page holds on that machine alone.")
	warn(s.Sharing && !s.Revoked() && !steer.Role(s.Role()).Steers(), fmt.Sprintf("%s has the role %s, so a stop from this page holds on that machine alone.", s.Name, s.Role()))
	warn(s.Network.Running && s.Network.Trouble != "", s.Network.Trouble)
	warn(s.UnwrittenStop, words.UnwrittenStop)
	warn(s.Behind(), words.Behind)
	return b
}
