package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
)

// sessionRows lists the sessions. Those that someone has to look at are apart from the rest.
func sessionRows(s *status.Snapshot, f focus) (rest, attention []row) {
	sessions := status.Sessions(f.machines, false)
	var ids []string
	var urgent, others []status.Session
	for _, session := range sessions {
		ids = append(ids, session.ID)
		if session.WantsAttention() {
			urgent = append(urgent, session)
		} else {
			others = append(others, session)
		}
	}
	seen := f.digest(s)
	short := status.ShortIDs(ids)
	rows := func(sessions []status.Session, all int) (rows []row) {
		for _, session := range sessions {
			name := short[session.ID] + "@" + session.Machine
			r := sessionRow(s, session, name)
			r.Action, r.Other = sessionActions(s, session, name, seen)
			rows = append(rows, r)
		}
		if more := all - len(sessions); more > 0 {
			rows = append(rows, row{Key: "more", Detail: fmt.Sprintf("%d more are not shown.", more)})
		}
		return rows
	}
	slices.SortStableFunc(urgent, status.Needier)
	slices.SortStableFunc(others, status.Busier)
	shown := others[:min(len(others), maxSessions)]
	// The order is not by load, or a button would move from under a thumb.
	slices.SortStableFunc(shown, func(a, b status.Session) int {
		return cmp.Or(strings.Compare(a.Machine, b.Machine), a.Started.Compare(b.Started), strings.Compare(a.ID, b.ID))
	})
	return rows(shown, len(others)), rows(urgent[:min(len(urgent), maxSessions)], len(urgent))
}

func sessionRow(s *status.Snapshot, session status.Session, name string) row {
	r := row{
		Key: session.ID + "@" + session.Node.String(), Tone: tonePlain, Title: cmp.Or(session.Repo, session.Project, session.Harness), Aside: name,
		Label: words.State(session),
	}
	facts := []string{session.Harness}
	add := func(when bool, fact string) {
		if when {
			facts = append(facts, fact)
		}
	}
	add(session.Lane != "", "lane "+session.Lane)
	add(session.Calls > 0, human.Count(session.Calls, "call")+" a minute")
	add(true, "tokens "+words.Tokens(session))
	add(session.Private, "private")
	add(session.Stale, "as last heard: its machine is not connected")
	r.Detail = strings.Join(facts, " · ")
	var alerts []string
	if session.Needs != "" {
		alerts = append(alerts, "needs a person: "+words.Needs(session, s.Now))
	}
	if session.Limit != "" {
		alerts = append(alerts, fmt.Sprintf("reached the limit %s %s: %s", session.Limit, human.Ago(session.LimitSince, s.Now), session.LimitText))
	} else if session.Repeating() {
		alerts = append(alerts, fmt.Sprintf("has repeated itself %d times", session.Repeats))
	}
	if session.LeftIdle() {
		alerts = append(alerts, "interrupted by a pause, and may need a prompt to go on")
	}
	r.Alert = strings.Join(alerts, "; ")
	if len(session.Running) > 0 {
		r.Code = words.Running(session, s.Now)
	}
	switch {
	case session.Stale:
		r.Tone, r.Label = toneUnsure, "unknown"
	case session.Paused:
		r.Tone = tonePaused
	}
	return r
}
