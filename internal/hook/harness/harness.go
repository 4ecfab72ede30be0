// Package harness translates between coding-agent harnesses and meshd's hook.
// [Parse] turns a harness's input into an [Event], and [Event.Render] turns an
// [Answer] into what that harness accepts.
//
// No answer ever says "allow", which would switch off the user's own
// approvals: to let a call pass is to print nothing. The package is linked into
// the hook, so it does no work at start-up.
package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A Phase is the point in a session at which a hook runs.
type Phase int

// The phases. A tool call that failed is a PostTool too.
const (
	Ignored Phase = iota // an event that meshd has no use for
	Start
	Prompt
	PreTool
	PostTool
	Stop
	Interrupt // the turn was cut short, and nothing can be answered
	End
)

// An Event is one run of a hook, in terms that all harnesses share.
type Event struct {
	Phase Phase
	// Harness is the real caller, which may not be the one that the hook's
	// command line names.
	Harness string
	Session string
	// Parent is set when Session is a subagent's own id.
	Parent string
	// Subagent marks any event from inside a subagent. Agent is that one's id, and
	// Transcript, in Codex, the file that shows when it is done.
	Subagent          bool
	Agent, Transcript string
	// Background has the subagents that outlast a stop, and is nil if the harness does not say.
	Background []string
	// Source says, at a start, how the id came about, such as startup, clear or fork.
	Source string
	// PID is the session's process, if the event names it.
	PID int
	// Lane is empty where the environment may be another session's.
	Lane string
	Cwd  string
	// Tool is the harness's own name for the tool.
	Tool string
	// Call is the harness's id for the tool call, if it gives one.
	Call string
	// Command is the text that a shell tool runs.
	Command string
	// Dir is the folder in which the call runs, if it names one, and Repo likewise the repository that it acts on.
	Dir, Repo string
	// Paths are the files that an edit tool writes, absolute or relative to Cwd.
	Paths []string
	// Continued marks a stop that follows a blocked stop. It is set on every
	// stop of a caller that cannot say.
	Continued bool
	// MayEcho marks a prompt from a harness that fires the prompt hook again
	// after a blocked stop.
	MayEcho bool
	// Delegates marks a call, before or after, that runs a subagent whose own
	// events carry no mark.
	Delegates bool

	caller dialect
	name   string // the caller's name for the event, which some answers repeat
}

// Opens reports whether the event is the first of a session that is new. In two harnesses that is a prompt.
func (e Event) Opens() bool {
	return !e.Subagent && (e.Phase == Start || e.Phase == Prompt && (e.Harness == "copilot" || e.Harness == "opencode"))
}

// WorksFromItsStart reports whether nothing is known to announce the session's
// turns, so that it counts as working until it says that it has stopped.
func (e Event) WorksFromItsStart() bool {
	_, isGeneric := e.caller.(generic)
	return (isGeneric || e.caller == nil) && e.Harness != "opencode"
}

// An Answer is what the hook has to say.
type Answer struct {
	// Deny is the reason for refusing a tool call. It counts only at PreTool.
	Deny string
	// Context is text for the agent at Start, Prompt or PostTool. At Stop it
	// blocks the stop. Where the harness can, the person sees it too.
	Context string
}

// An adapter speaks one harness's protocol.
type adapter interface {
	// parse may hand the event to another dialect, if the input shows that the
	// caller is another harness.
	parse(event string, in object) (Event, error)
	dialect
}

// A dialect builds one harness's answers.
type dialect interface {
	deny(reason string) []byte
	inform(event, text string) []byte
	blockStop(text string) []byte
}

func adapterFor(name string) (adapter, error) {
	switch name {
	case "claude":
		return claude{}, nil
	case "codex":
		return codex{}, nil
	case "gemini":
		return gemini{}, nil
	case "copilot":
		return copilot{}, nil
	case "generic":
		return generic{}, nil
	}
	return nil, fmt.Errorf("unknown harness %q\nhint: use claude, codex, gemini, copilot or generic", name)
}

// Parse reads the input of the hook that was installed for the named harness.
// The event's name is needed only where the input has none.
func Parse(name, event, input string, getenv func(string) string) (Event, error) {
	a, err := adapterFor(name)
	if err != nil {
		return Event{}, err
	}
	var e Event
	in, err := decode(input)
	if err == nil {
		e, err = a.parse(event, in)
	}
	if err != nil {
		return Event{}, fmt.Errorf("cannot read the %s hook's input: %w", name, err)
	}
	if e.Session == "" && e.Phase != Ignored {
		return Event{}, fmt.Errorf("the %s hook's input names no session", name)
	}
	if lane := getenv("MESHD_LANE"); e.Lane == "" && lane != "" && ownsEnvironment(e.caller) {
		e.Lane = lane
	}
	return e, nil
}

// ownsEnvironment reports whether the hook's environment is that of the one
// session it was called for.
func ownsEnvironment(caller dialect) bool {
	switch caller.(type) {
	case codex:
		return !codexIsShared(commandLines)
	case cursor, vscode:
		return false // one editor runs the hooks of every conversation
	}
	return true
}

// Render returns what the hook prints, in the real caller's shape. It is nil
// if the answer holds nothing that counts in this phase.
func (e Event) Render(a Answer) []byte {
	caller := e.caller
	if caller == nil {
		caller = generic{}
	}
	switch {
	case e.Phase == PreTool && a.Deny != "":
		return caller.deny(a.Deny)
	case a.Context == "":
		return nil
	case e.Phase == Stop:
		return caller.blockStop(a.Context)
	case e.Phase == Start, e.Phase == Prompt, e.Phase == PostTool:
		return caller.inform(e.name, a.Context)
	}
	return nil
}

// encode takes a type per harness, because Codex drops a whole answer, and
// runs the tool, over one key that it does not know.
func encode[T claudeOutput | copilotOutput | cursorOutput | genericOutput](v T) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // structs of strings always encode
	return b.Bytes()
}
