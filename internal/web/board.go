package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// A board is all that the page shows, in its final words, so that the script decides
// nothing. It is no part of the API: the page and the board come from one program.
type board struct {
	Who      string `json:"who"`
	Verdict  row    `json:"verdict"`
	Requests []row  `json:"requests"`
	Machines []row  `json:"machines"`
	Sessions []row  `json:"sessions"`
	Steers   []row  `json:"steers"`
	History  []row  `json:"history"`
	// Warnings go under the verdict. Resumable is set while a pause is in force.
	Warnings  []row `json:"warnings"`
	Resumable bool  `json:"resumable"`
}

// A row is one item of any of the lists.
type row struct {
	Key   string `json:"key"`
	Tone  tone   `json:"tone,omitempty"`
	Title string `json:"title,omitempty"`
	// Aside stands beside the title, and Label says in a word what the tone shows.
	Aside string `json:"aside,omitempty"`
	Label string `json:"label,omitempty"`
	// Outcome is that of the leading pause, on a machine or in the verdict.
	Outcome status.Outcome `json:"outcome,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	// Note is a person's own text, and Code what a session runs.
	Note   string    `json:"note,omitempty"`
	Code   string    `json:"code,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Action *action   `json:"action,omitempty"`
	Other  *action   `json:"other,omitempty"`

	// hookless is set on a machine that is held only in that no agent is known there.
	hookless bool
}

// An action is a button: what it asks first, and the command that it then sends.
type action struct {
	Button   string `json:"button"`
	Question string `json:"question"`
	Effect   string `json:"effect"`
	Kind     string `json:"kind"`
	To       string `json:"to"`
}

// past is the recent history.
type past struct {
	// events are oldest first.
	events  []history.Event
	missing []string
	err     error
}

func boardOf(s *status.Snapshot, lead *line.Held, p past, trouble error) board {
	b := board{Who: s.Name, Machines: machineRows(s, lead), Sessions: sessionRows(s), Steers: steerRows(s), History: historyRows(p), Resumable: lead != nil}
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
	b.Verdict = verdictOf(s, lead, b.Machines, trouble)
	warn := func(when bool, text string) {
		if when {
			b.Warnings = append(b.Warnings, row{Key: text, Detail: steer.Printable(text)})
		}
	}
	warn(len(hookless) > 0, "No hook has ever run on "+words.List(hookless)+". An agent there that meshd cannot recognise runs on.")
	warn(s.Roster == nil, s.Name+" is in no team, so this page is about that machine alone.")
	warn(s.Roster != nil && !s.Sharing, s.Name+` has share = "local", so a stop from this page holds on that machine alone.`)
	warn(s.Sharing && !steer.Role(s.Role()).Steers(), fmt.Sprintf("%s has the role %s, so a stop from this page holds on that machine alone.", s.Name, s.Role()))
	warn(s.Network.Running && s.Network.Trouble != "", s.Network.Trouble)
	warn(s.Behind(), words.Behind)
	return b
}

func sessionRows(s *status.Snapshot) (rows []row) {
	sessions := status.Sessions(s.Machines(), false)
	if len(sessions) > maxSessions {
		slices.SortStableFunc(sessions, status.Busier)
	}
	shown := sessions[:min(len(sessions), maxSessions)]
	// The order is not by load, or a button would move from under a thumb.
	slices.SortStableFunc(shown, func(a, b status.Session) int {
		return cmp.Or(strings.Compare(a.Machine, b.Machine), a.Started.Compare(b.Started), strings.Compare(a.ID, b.ID))
	})
	var ids []string
	for _, session := range shown {
		ids = append(ids, session.ID)
	}
	short := status.ShortIDs(ids)
	for _, session := range shown {
		name, address := short[session.ID]+"@"+session.Machine, session.ID+"@"+session.Node.String()
		r := row{Key: address, Tone: tonePlain, Title: cmp.Or(session.Repo, session.Project, session.Harness), Aside: name, Label: words.State(session)}
		facts := []string{session.Harness}
		add := func(when bool, fact string) {
			if when {
				facts = append(facts, fact)
			}
		}
		add(session.Lane != "", "lane "+session.Lane)
		add(session.Calls > 0, human.Count(session.Calls, "call")+" a minute")
		add(session.Private, "private")
		add(session.Stale, "as last heard: its machine is not connected")
		r.Detail = strings.Join(facts, " · ")
		if len(session.Running) > 0 {
			r.Code = words.Running(session, s.Now)
		}
		switch {
		case session.Stale:
			r.Tone, r.Label = toneUnsure, "unknown"
		case session.Paused:
			r.Tone = tonePaused
		}
		r.Action = &action{
			Button: "Stop", Question: "Stop the session " + name + "?", Kind: string(status.Stop), To: address,
			Effect: "It gets a stop of its own, which stays when any other is lifted.",
		}
		rows = append(rows, r)
	}
	if more := len(sessions) - len(shown); more > 0 {
		rows = append(rows, row{Key: "more", Detail: fmt.Sprintf("%d quieter ones are not shown.", more)})
	}
	return rows
}

func steerRows(s *status.Snapshot) (rows []row) {
	inForce, _ := s.InForce()
	for _, l := range slices.Backward(inForce) {
		text := steer.Printable(l.Text)
		l.Text = ""
		rows = append(rows, row{
			Key: l.ID, Title: l.Verb() + " " + l.To, Aside: "by " + l.From, Note: text, Code: strings.TrimSuffix(strings.TrimPrefix(words.Terms(l), "["), "]"),
			Detail: fmt.Sprintf("ends in %s · %.8s", timeLeft(s, l.Expires.UnixMilli()), l.ID),
			Action: &action{
				Button: "Lift", Question: fmt.Sprintf("Lift %s's %s of %s (%.8s)?", l.From, l.Verb(), l.To, l.ID), Kind: string(steer.Lift), To: l.ID,
				Effect: "This one ends on every machine that it went to. Any other stays in force.",
			},
		})
	}
	if text := words.Rules(s.RuleList(false)); text != "" {
		rows = append(rows, row{Key: "rules", Title: "rules", Detail: text})
	}
	return rows
}

func historyRows(p past) (rows []row) {
	if p.err != nil {
		rows = append(rows, row{Key: "error", Detail: "Not all of it can be read: " + steer.Printable(p.err.Error())})
	}
	if len(p.missing) > 0 {
		rows = append(rows, row{Key: "missing", Detail: "This lacks the part of " + words.List(p.missing) + "."})
	}
	for _, e := range slices.Backward(p.events) {
		rows = append(rows, row{Key: e.Key(), Time: e.Time, Title: e.Event, Detail: e.Says})
	}
	return rows
}
