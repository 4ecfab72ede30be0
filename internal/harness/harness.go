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
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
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
	Wait    // no event of the harness's: a waiter asks when to wake the idle session
	Request // the model is about to be asked; only the generic hook has it
	Clock   // a command's time limit is running, and its keeper asks whether a stop holds it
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
	// Server marks a call to a tool that an MCP server serves.
	Server bool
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
	// Detaches marks such a call that returns while the subagent runs, and Collects one that has waited for that.
	Detaches, Collects bool
	// MayBeRefused marks the end of a call that need not have run.
	MayBeRefused bool
	// Silent marks the end of a call that has no result to which a line could be added. It may come after the turn's end.
	Silent bool

	// guessed is set if Cwd is only the hook's own. The others are what a plugin says that it can do.
	guessed, notices, wakes bool
	// echoesEnd marks a prompt that the harness has made of the hook's own answer to a stop.
	echoesEnd bool
	log       cancelLog
	caller    dialect
	name      string // the caller's name for the event, which some answers repeat
}

// Opens reports whether the event is the first of a session that is new. In some harnesses that is a prompt.
func (e Event) Opens() bool {
	return !e.Subagent && (e.Phase == Start || e.Phase == Prompt && (e.Harness == "copilot" || e.Harness == "opencode" || e.Harness == "kilo"))
}

// WorksFromItsStart reports whether nothing is known to announce the session's
// turns, so that it counts as working until it says that it has stopped.
func (e Event) WorksFromItsStart() bool {
	return e.isHomeMade() || e.caller == nil || e.Unprompted()
}

// isHomeMade reports whether the event is a generic one that no plugin of meshd's sent.
func (e Event) isHomeMade() bool {
	_, isGeneric := e.caller.(generic)
	p := Named(e.Harness)
	return isGeneric && (p.Name == "" || p.adapter != nil)
}

// PromptsMidCall reports whether a prompt may come while a tool call is still running.
func (e Event) PromptsMidCall() bool {
	_, isGeneric := e.caller.(generic)
	return isGeneric
}

// Unprompted reports whether a turn may begin with no event.
func (e Event) Unprompted() bool { return e.Harness == "droid" }

// CwdIsGuessed reports whether a later event may know the session's folder better.
func (e Event) CwdIsGuessed() bool { return e.guessed }

// HooksSubagents reports whether the calls of a subagent that the event starts can be refused.
func (e Event) HooksSubagents() bool { return e.Harness != "goose" }

// SubagentsStopUnmarked reports whether a subagent's stop looks like its session's.
func (e Event) SubagentsStopUnmarked() bool { return e.Harness == "kimi" }

// Takes reports whether the model would get an answer's Context. A line handed over elsewhere would be lost.
func (e Event) Takes() bool {
	picky, ok := e.caller.(interface{ takes(Phase) bool })
	return !e.Silent && (!ok || picky.takes(e.Phase))
}

// Patience returns how long the harness waits for a hook that was told of a timeout.
func (e Event) Patience(timeout time.Duration) time.Duration {
	if e.caller == (codex{}) && e.Phase == Stop {
		return cmp.Or(timeout, codexStopTimeout)
	}
	return min(timeout, cmp.Or(Named(e.Harness).longestHold, timeout))
}

// An Answer is what the hook has to say.
type Answer struct {
	// Deny is the reason for refusing a tool call. It counts only at PreTool.
	Deny string
	// Context is text for the agent at Start, Prompt or PostTool. At Stop it
	// blocks the stop.
	Context string
	// Notice is for the person, where the harness can show one, and comes only beside
	// one of those. Lasting is set if it stays true until the next.
	Notice  string
	Lasting bool
	// End ends the turn at Stop, whatever other hooks answer. It counts only if the event [Event.CanEnd].
	End bool
	// Stopped answers Clock.
	Stopped bool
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
	deny(Answer) []byte
	inform(event string, a Answer) []byte
	blockStop(Answer) []byte
}

func adapterFor(name string) (adapter, error) {
	if name == "generic" {
		return generic{}, nil
	}
	var names []string
	for _, p := range programs() {
		if p.adapter != nil && p.Name == name {
			return p.adapter, nil
		} else if p.adapter != nil {
			names = append(names, p.Name)
		}
	}
	return nil, fmt.Errorf("unknown harness %q\nhint: use %s or generic", name, strings.Join(names, ", "))
}

// WaitEvent is the event on the command line of a waiter, whose input is that of a stop.
const WaitEvent = "wait"

// Parse reads the input of the hook that was installed for the named harness.
// The event's name is needed only where the input has none.
func Parse(name, event, input string, getenv func(string) string) (Event, error) {
	a, err := adapterFor(name)
	if err != nil {
		return Event{}, err
	}
	if name == "copilot" {
		a = copilot{old: copilotIsOld(getenv("COPILOT_CLI_BINARY_VERSION"))}
	}
	var e Event
	in, err := decode(input)
	if err == nil {
		e, err = a.parse(event, in)
	}
	if err != nil {
		return Event{}, fmt.Errorf("cannot read the %s hook's input: %w", name, err)
	}
	if _, isGeneric := e.caller.(generic); !isGeneric {
		e.Server = isServed(e.Harness, e.Tool, in)
	}
	if e.Harness == "copilot" && (e.Phase == PreTool || e.Phase == Prompt) {
		e.log = copilotLog(cmp.Or(e.Parent, e.Session), getenv)
	}
	if event == WaitEvent && e.Phase != Wait {
		if e.Phase != Stop || e.Subagent {
			return Event{}, nil
		}
		e.Phase = Wait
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
	if _, isGeneric := caller.(generic); isGeneric && !e.notices {
		a.Notice, a.Lasting = "", false
	}
	switch {
	case e.Phase == PreTool && a.Deny != "":
		return caller.deny(a)
	case a.End && e.CanEnd():
		return encode(endOutput{Reason: endReason})
	case e.Phase == Clock && a.Stopped:
		return encode(genericOutput{Stopped: true})
	case a.Context == "":
		return nil
	case e.Phase == Stop:
		return caller.blockStop(a)
	case e.Phase == Start, e.Phase == Prompt, e.Phase == PostTool, e.Phase == Wait:
		return caller.inform(e.name, a)
	}
	return nil
}

// Meanwhile returns what the hook prints to show a notice while it holds a call, or nil if the harness has no way.
func (e Event) Meanwhile(notice string) []byte {
	switch {
	case e.notices:
		return encode(genericOutput{Notice: notice, Lasting: true})
	case e.caller == copilot{}:
		return copilotProgress(notice)
	}
	return nil
}

// encode takes a type per harness, because Codex drops a whole answer, and
// runs the tool, over one key that it does not know.
func encode[T claudeOutput | copilotOutput | cursorOutput | endOutput | genericOutput | kimiOutput](v T) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // structs of strings always encode
	return b.Bytes()
}
