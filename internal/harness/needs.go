package harness

import (
	"github.com/tidwall/gjson"
)

// What a session may need a person for, as far as its harness can tell.
const (
	NeedsApproval = "approval"
	NeedsQuestion = "question"
	NeedsError    = "error"
)

// A Need is why a session waits for a person, and since when in Unix milliseconds. The zero Need is none.
type Need struct {
	What  string
	Since int64
}

// Signs is how a harness's own files show that it waits for its person. Most harnesses
// fire a hook when a dialog opens, and none when it is answered or cancelled.
type Signs struct {
	// Status, if set, reads a session's need from a file in the user's folder that follows every dialog, and reports
	// whether there is one. With search it also looks at the files that are not named for the process.
	Status func(folder, session string, pid int, search bool) (need Need, known bool)
	// Trace, if set, says what a line of a transcript shows.
	Trace func(line gjson.Result) Trace
	// ByCommand is set if only the start of its command shows that a call was approved.
	ByCommand bool
}

// A Trace is what one line of a transcript shows of a session's need for a person.
type Trace struct {
	// Moved is set if the line shows that all that went before it is over, and Failed if a request to the model is what ended it.
	Moved, Failed bool
	// Made, if set, is when a line was made that may be written much later, in Unix milliseconds.
	Made int64
	// Retries is set if it shows only that such a failure is over.
	Retries bool
	// Opens and Closes name a dialog for an approval.
	Opens, Closes string
}

// OpenDialog makes the event that of a dialog about its tool call.
func (e *Event) OpenDialog(isQuestion bool) {
	e.Phase, e.Needs = Dialog, NeedsApproval
	if isQuestion {
		e.Needs = NeedsQuestion
	}
}

// DialogsEndAtAnyEvent reports whether even a call that is about to run shows that a dialog is over.
func (e Event) DialogsEndAtAnyEvent() bool { return e.IsHomeMade() || e.Dialect == nil }
