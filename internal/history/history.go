// Package history keeps what happened on a machine, after the log has forgotten it.
//
// Events are appended to a file for each day, and are never rewritten. There are
// three sets of files, so that a flood of one sort cannot push out another. A
// writer that is killed may leave an event twice or a torn line, and reading
// passes over both. The hook links this package, so it stays light.
package history

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The sorts of event.
const (
	Sent      = "sent"
	Ended     = "ended"
	Blocked   = "blocked"
	Suspended = "suspended"
	Killed    = "killed"
	Member    = "member"
	Rules     = "rules"
	Matched   = "matched"
	Asked     = "asked"
	Allowed   = "allowed"
	Denied    = "denied"
)

// Needs is the event of a session that has long needed a person. Only the notify program is given it.
const Needs = "needs"

// Restored is how a version of the rules came into force if it had been before.
const Restored = "restored"

// An Event is one thing that happened. Its texts are not safe to print as they are.
type Event struct {
	Time  time.Time `json:"time"`
	Event string    `json:"event"`
	// Machine is where it happened, or for a line its sender.
	Machine string `json:"machine"`
	// Line, Kind, From, To and Text are of the steer. Of a member, To is the name and Kind the role.
	Line    string `json:"line"`
	Kind    string `json:"kind"`
	From    string `json:"from"`
	To      string `json:"to"`
	Text    string `json:"text"`
	Session string `json:"session"`
	Tool    string `json:"tool"`
	// Rule names the rule or standing veto that it is about. For a call that a rule has matched or blocked, Kind is the rule's action.
	Rule string `json:"rule,omitempty"`
	// Count is of calls or processes, and Last when the latest of several was.
	Count int       `json:"count"`
	Last  time.Time `json:"last,omitzero"`
	// How says what ended a line: resumed, lifted, replaced, expired, evicted or lapsed. By says who did.
	How string `json:"how,omitempty"`
	By  string `json:"by,omitempty"`
	// Ran is set on a call that was allowed or denied, and is true once its harness has reported it done.
	Ran *bool `json:"ran,omitempty"`
	// Request is a request's id. Only the notify program is given it.
	Request string `json:"request,omitempty"`
	// Signed is the line, byte for byte. Node is its sender's key, or the member's.
	Signed string `json:"signed,omitempty"`
	Node   string `json:"node,omitempty"`
	// Commands has the text of the blocked calls. It never leaves its machine.
	Commands []string `json:"commands,omitempty"`
	// Folder is where the session started, by which it may turn out to be private. It never leaves either.
	Folder string `json:"folder,omitempty"`
	// Private is set if the whole event never does. Team is the collective that it happened in.
	Private bool   `json:"private,omitempty"`
	Team    string `json:"team,omitempty"`
}

// Key is the same for two records of one event, and for the calls that are counted together.
func (e Event) Key() string {
	switch e.Event {
	case Sent:
		return e.Event + e.Line
	case Rules:
		if e.How != "" { // A version can lapse and come back more than once.
			return strings.Join([]string{e.Event, e.Line, e.How, e.Machine, e.Time.UTC().Format(time.DateTime)}, "\n")
		}
		return e.Event + e.Line
	case Ended:
		return strings.Join([]string{e.Event, e.Line, e.How, e.By}, "\n")
	case Asked:
		return strings.Join([]string{e.Event, e.Machine, e.Line, e.Session, e.Time.UTC().String()}, "\n")
	case Member: // Line is its grant.
		return strings.Join([]string{e.Event, e.Node, e.Kind, e.Line}, "\n")
	}
	return strings.Join([]string{e.Event, e.Machine, e.Line, e.Kind, e.Session, e.Tool}, "\n")
}

// maxCommands is how many different commands an event keeps.
const maxCommands = 20

// Merge returns the events in order of time, each once, with the calls and
// processes of one session under one line added up.
func Merge(events []Event) []Event {
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	merged, places := []Event{}, map[string]int{}
	for _, e := range events {
		i, seen := places[e.Key()]
		if !seen {
			places[e.Key()], merged = len(merged), append(merged, e)
			continue
		}
		if first := &merged[i]; e.Ran != nil {
			first.Ran = e.Ran // It is the same call, which has ended.
		} else if e.Count > 0 {
			first.Count, first.Last = first.Count+e.Count, cmp.Or(e.Last, e.Time)
			for _, command := range e.Commands {
				if len(first.Commands) < maxCommands && !slices.Contains(first.Commands, command) {
					first.Commands = append(first.Commands, command)
				}
			}
		}
	}
	return merged
}

// A Window is a span of time. A zero Until is no end.
type Window struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"`
}

// Holds reports whether an instant is in the window.
func (w Window) Holds(t time.Time) bool {
	return !t.Before(w.Since) && (w.Until.IsZero() || !t.After(w.Until))
}
