// Package history keeps what happened on a machine, after the log has forgotten it.
//
// Events are appended to a file for each day, and are never rewritten. There are
// several sets of files, so that a flood of one sort cannot push out another. A
// writer that is killed may leave an event twice or a torn line, and reading
// passes over both. The hook links this package, so it stays light.
package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"meshd/steer"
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
	Limit     = "limit"
	Confirmed = "confirmed"
	Doubt     = "doubt"
	Released  = "released"
	Lost      = "lost"
	// Refused is stored as Sent. It is a steer that the other machines did not obey.
	Refused = "refused"
)

// Needs is the event of a session that has long needed a person. Only the notify program is given it.
const Needs = "needs"

// Restored is how a version of the rules came into force if it had been before.
// Lapsed is how a steer or a version ended if it ceased to count, as when its sender lost the role.
const (
	Restored = "restored"
	Lapsed   = "lapsed"
)

// In a member's event, Joined is the text of a first role, Left the kind if it is gone
// without a revocation, and Root who signed if that was the team's own key.
const (
	Joined = "joined"
	Left   = "left"
	Root   = "the recovery key"
)

// The ways in which a doubt ends: the machine settled it, the steer ended first, or the machine went for good.
const (
	Cleared   = "cleared"
	Outlasted = "outlasted"
	Gone      = "gone"
)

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
	// Own is set on a request, an answer or a release if Rule is known to its machine alone. No member gets such an event.
	Own bool `json:"own,omitempty"`
	// Count is of calls or processes, and Last when the latest of several was.
	Count int       `json:"count"`
	Last  time.Time `json:"last,omitzero"`
	// How says what ended a line: resumed, lifted, replaced, expired, evicted or lapsed. By says who did.
	How string `json:"how,omitempty"`
	By  string `json:"by,omitempty"`
	// ByLine is the id of the steer that ended it, or of the version of the rules to which this one lost.
	ByLine string `json:"by_line,omitempty"`
	// Only names the one machine on which a steer counted, or ended, if it did on no other.
	Only string `json:"only,omitempty"`
	// Why is a doubt's fixed word. Reason says what was in doubt, why a steer was refused or lapsed, or why a machine that confirmed did less.
	Why    string `json:"why,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Held counts the sessions that a machine held when it confirmed a pause or a stop.
	Held int `json:"held,omitempty"`
	// Harness and Repo are the session's. Of processes, Repo is where they ran, and Programs has their names.
	Harness  string   `json:"harness,omitempty"`
	Repo     string   `json:"repo,omitempty"`
	Programs []string `json:"programs,omitempty"`
	// Via names the member whose word this is, if Machine is a guest or a former member. Former is the key of the latter.
	Via    string `json:"via,omitempty"`
	Former string `json:"former,omitempty"`
	// Ran is set on a call that was allowed or denied, and is true once its harness has reported it done.
	Ran *bool `json:"ran,omitempty"`
	// Request is a request's id. Only the notify program is given it.
	Request string `json:"request,omitempty"`
	// Signed is the line, byte for byte. Node is its sender's key, or the member's.
	Signed string `json:"signed,omitempty"`
	Node   string `json:"node,omitempty"`
	// Commands has the text of the calls, or the command lines of the processes. It never leaves its machine.
	Commands []string `json:"commands,omitempty"`
	// Folder is where the session started, by which it may turn out to be private. It never leaves either.
	Folder string `json:"folder,omitempty"`
	// RepoFolder is likewise a folder of Repo, and Transcript the harness's file of the session. Nor do they.
	RepoFolder string `json:"repo_folder,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	// Private is set if the whole event never does. Team is the collective that it happened in.
	Private bool   `json:"private,omitempty"`
	Team    string `json:"team,omitempty"`

	// The rest is not stored, but worked out when the history is read.

	// Says is the event as a sentence that is safe to print.
	Says string `json:"says,omitempty"`
	// Message is the steer, if that is known. Lifted is the event of the steer that a lift names.
	Message *steer.Message `json:"-"`
	Lifted  *Event         `json:"-"`
}

// IsSteer reports whether the event is that of a steer's being sent.
func (e Event) IsSteer() bool { return e.Event == Sent || e.Event == Refused }

// IsAnswer reports whether the event is what a steer's sender recorded of a machine's answer.
func (e Event) IsAnswer() bool {
	return e.Event == Confirmed || e.Event == Doubt || e.Event == Released
}

// Shared returns the event without the parts that never leave their machine.
func (e Event) Shared() Event {
	e.Commands, e.Folder, e.RepoFolder, e.Transcript = nil, "", "", ""
	return e
}

// Key is the same for two records of one event, and for the calls that are counted together.
func (e Event) Key() string {
	switch e.Event {
	case Sent, Refused:
		return Sent + e.Line
	case Doubt:
		return strings.Join([]string{e.Event, e.Machine, e.Line, e.Why, e.Time.UTC().String()}, "\n")
	case Lost:
		return strings.Join([]string{e.Event, e.Machine, e.Kind, e.How, e.Time.UTC().Format(time.DateOnly)}, "\n")
	case Suspended, Killed:
		return strings.Join([]string{e.Event, e.Machine, e.Line, e.Session, e.Repo}, "\n")
	case Rules:
		if e.How != "" { // A version can lapse and come back more than once.
			return strings.Join([]string{e.Event, e.Line, e.How, e.Machine, e.Time.UTC().Format(time.DateTime)}, "\n")
		}
		return e.Event + e.Line
	case Ended:
		return strings.Join([]string{e.Event, e.Line, e.How, e.By, e.Only}, "\n")
	case Asked, Limit:
		return strings.Join([]string{e.Event, e.Machine, e.Line, e.Session, e.Time.UTC().String()}, "\n")
	case Member: // Line is its grant.
		return strings.Join([]string{e.Event, e.Node, e.Kind, e.Line}, "\n")
	}
	return strings.Join([]string{e.Event, e.Machine, e.Line, e.Kind, e.Session, e.Tool}, "\n")
}

// maxCommands is how many different commands an event keeps, and how many programs.
const maxCommands = 20

// Merge returns the events in order of time, each once, with the calls and
// processes of one session under one line added up.
func Merge(events []Event) []Event {
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), a.rank()-b.rank()) })
	merged, places := []Event{}, map[string]int{}
	for _, e := range events {
		i, seen := places[e.Key()]
		if !seen {
			places[e.Key()], merged = len(merged), append(merged, e)
			continue
		}
		merged[i].add(e)
	}
	return merged
}

// rank puts a steer before what came of it in the same millisecond.
func (e *Event) rank() int {
	if e.IsSteer() {
		return 0
	}
	return 1
}

// add takes in a later record with the same key.
func (e *Event) add(later Event) {
	switch {
	case later.Ran != nil:
		e.Ran = later.Ran // It is the same call, which has ended.
	case e.Event == Doubt && later.How != "", e.Event == Lost && later.Count > e.Count:
		*e = later
	case e.Event == Member && later.Machine == later.By:
		e.Machine, e.By = later.Machine, later.By
	case e.Event != Lost && later.Count > 0:
		e.Count, e.Transcript = e.Count+later.Count, cmp.Or(later.Transcript, e.Transcript)
		if last := cmp.Or(later.Last, later.Time); last.After(cmp.Or(e.Last, e.Time)) {
			e.Last = last
		}
		e.Commands, e.Programs = union(e.Commands, later.Commands), union(e.Programs, later.Programs)
	}
}

func union(texts, more []string) []string {
	for _, text := range more {
		if len(texts) < maxCommands && !slices.Contains(texts, text) {
			texts = append(slices.Clip(texts), text)
		}
	}
	return texts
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
