package session

import (
	"strings"

	"meshd/internal/store"
	"meshd/steer"
)

// An Allowance is what the limits hold against a session. A resume starts a fresh one.
type Allowance struct {
	// Since is when it began, and Prompted when its person last prompted the session.
	Since    int64 `json:"since,omitempty"`
	Prompted int64 `json:"prompted,omitempty"`
	// Tokens is added to the session's total: those of the sessions before it, less those from before Since.
	Tokens int64 `json:"tokens,omitempty"`
	// Repeats may be behind, since a count that only grows is not worth a write. Package limit has the figure.
	Repeats int `json:"repeats,omitempty"`
	// Unhooked is set while its latest calls are such as run no hook.
	Unhooked bool `json:"unhooked,omitempty"`
	// Scripted is set if the next prompt is that of a loop which starts the session.
	Scripted bool `json:"scripted,omitempty"`
	// Rested is set if the session had long been idle when it ended, so that what follows it is no loop.
	Rested bool `json:"rested,omitempty"`
	// Noted names, with spaces between, the limits that it has been warned of or that a rule has watched it reach.
	Noted string `json:"noted,omitempty"`
	// Warning waits to be shown.
	Warning string `json:"warning,omitempty"`
	// FreedBy is the id of the resume that began it, if that ended a hold, and FreedFrom the name of the hold's rule.
	FreedBy   string `json:"freed_by,omitempty"`
	FreedFrom string `json:"freed_from,omitempty"`
}

// Unprompted returns since when the session has gone on without a word from a person.
func (a Allowance) Unprompted() int64 { return max(a.Since, a.Prompted) }

// Tripped returns the sessions that have reached a limit.
func Tripped(records []*Record) (tripped []*steer.Session) {
	for _, r := range records {
		if r.Trip.Rule != "" {
			tripped = append(tripped, &r.Session)
		}
	}
	return tripped
}

// Loops names the places in which one session may be started after another: its lane, and the meshd exec with an id.
func (r *Record) Loops(exec string) (places []string) {
	if r.Harness == Exec {
		return nil
	}
	if r.Lane != "" {
		places = append(places, "lane "+strings.ToLower(r.Lane))
	}
	if exec != "" {
		places = append(places, "exec "+exec)
	}
	return places
}

// TrackFile returns the path of the file in which package limit follows a session's calls.
func TrackFile(dir store.Dir, id string) string { return dir.Path(store.Tracks, fileName(id)) }
