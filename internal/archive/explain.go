package archive

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/recorder"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/steer"
)

// Explain fills in what the events say of each other, and what their signed lines and the roster say of them.
// So one that was stored with less reads as fully as a new one. Earlier finds the event of a steer that is not among them.
func Explain(events []history.Event, team status.Team, earlier func(id string) []history.Event) []history.Event {
	steers := indexSteers(events, team)
	find := func(id string) *history.Event {
		if _, sought := steers[id]; !sought {
			steers[id] = indexSteers(earlier(id), team)[id]
		}
		return steers[id]
	}
	winners := sync.OnceValue(func() map[string]rules.Applied { return rules.Winners(team.Roster) })
	for i := range events {
		e := &events[i]
		switch {
		case e.Event == history.Rules && e.How == "" && team.Roster != nil:
			if winner, lost := winners()[e.Line]; lost {
				e.ByLine = winner.Version
				e.Reason = fmt.Sprintf("that version lost to the one that %s applied without knowledge of it (%.8s)", winner.By, winner.Version)
			}
		case e.Event == history.Member:
			e.By = cmp.Or(e.By, recorder.ChangedBy(*e, team))
		case e.IsSteer() && e.Message != nil && e.Message.Lifts != "" && e.Rule == "":
			e.Lifted = find(e.Message.Lifts)
		}
	}
	for i := range events {
		e := &events[i]
		if e.Event == history.Asked {
			e.By = e.Machine
		}
		if e.From == steer.Here && e.Session != "" {
			e.From = e.Machine
		}
		ofRule := e.Rule != "" && e.Ran == nil && e.Event != history.Asked && !e.IsAnswer()
		if e.IsSteer() || e.Event == history.Member || e.Event == history.Rules || e.Line == "" || ofRule {
			continue
		}
		if sent := find(e.Line); sent != nil {
			e.From, e.To, e.Text, e.Message, e.Lifted = sent.From, sent.To, sent.Text, sent.Message, sent.Lifted
			if e.Event == history.Ended && e.By != "" && e.ByLine == "" {
				findEnder(e, sent, events)
			}
		}
	}
	untrue := map[string]bool{}
	for _, e := range events {
		sent := steers[e.Line]
		// A steer that counted nowhere has no end, and only its sender has answers to it.
		neverCounted := e.Event == history.Ended && sent != nil && sent.Reason != "" && sent.Only == ""
		if neverCounted || e.IsAnswer() && sent != nil && sent.Node != e.Node {
			untrue[e.Key()] = true
		}
	}
	return history.Merge(slices.DeleteFunc(slices.Clone(events), func(e history.Event) bool { return len(untrue) > 0 && untrue[e.Key()] }))
}

// indexSteers reads the signed line of each steer's event, and returns those events by id.
func indexSteers(events []history.Event, team status.Team) map[string]*history.Event {
	steers := map[string]*history.Event{}
	for i := range events {
		e := &events[i]
		if !e.IsSteer() {
			continue
		}
		if l, err := line.Parse([]byte(e.Signed)); err == nil {
			e.Message = &l.Message
			recorder.Confine(e, team, l)
		}
		if steers[e.Line] = e; e.Reason != "" {
			e.Event = history.Refused
		}
	}
	return steers
}

// findEnder says in an end which steer brought it, and whether on one machine alone. An end has the date of that steer.
func findEnder(end, sent *history.Event, events []history.Event) {
	i := slices.IndexFunc(events, func(e history.Event) bool {
		return e.IsSteer() && e.Message != nil && e.From == end.By && (e.Message.Lifts == end.Line || slices.Contains(e.Message.Ends, end.Line) || e.Line != end.Line && e.Time.Equal(end.Time))
	})
	// A steer that is missing from its sender's part never left that machine.
	alone := end.Machine == end.By
	if i >= 0 {
		end.ByLine, alone = events[i].Line, events[i].Only != ""
	}
	if alone && sent.Only == "" && sent.Message != nil && sent.Message.To.Node == "" {
		end.Only = end.By
	}
}

// placed returns a steer with the address at which it counted.
func placed(e history.Event) *steer.Message {
	m := *e.Message
	if e.Only != "" || m.To.Node == steer.Here {
		m.To.Node = m.Node
	}
	return &m
}
