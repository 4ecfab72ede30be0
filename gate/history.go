package gate

import (
	"meshd/internal/history"
	"meshd/steer"
)

// noteBlocked enters a call that was refused or parked in the history.
func (c *event) noteBlocked(by *steer.Message) {
	if by.Action == steer.Block {
		c.blockedBy = by.ID
	}
	c.noteCall(history.Blocked, by)
}

// noteMatched enters the call once for each rule that it has matched, but for the one that has blocked it.
func (c *event) noteMatched() {
	for _, m := range c.matching {
		if m.Rule != "" && m.ID != c.blockedBy {
			c.noteCall(history.Matched, m)
		}
	}
}

func (c *event) noteCall(what string, under *steer.Message) {
	e := history.Event{
		Time: c.Now(), Event: what, Line: under.ID, Kind: under.Verb(), From: under.Name, Rule: under.Rule,
		Session: c.id, Tool: c.Event.Tool, Private: c.private, Folder: c.project,
	}
	if under.Rule != "" {
		e.Kind = under.Action.Name()
	}
	if under.IsHold() && c.found != nil {
		e.Line = c.found.Trip.Rule
	}
	c.enter(e, c.callText())
}

// enter adds an event of the call to the history. It fails quietly, since that is no reason to change the call's answer.
func (c *event) enter(e history.Event, command string) {
	if c.found != nil {
		e = c.found.Place(e)
	}
	_ = history.Record(c.Dir, e, command)
}
