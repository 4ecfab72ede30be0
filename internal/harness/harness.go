// Package harness is the vocabulary in which meshd describes a coding-agent
// harness: the [Program], the [Event] that its hook reports, and the [Answer].
//
// Each folder in this one holds all that is particular to one harness, and its
// setup folder says how the hook is installed there. Package harnesses lists them.
//
// No answer ever says "allow", which would switch off the user's own
// approvals: to let a call pass is to print nothing. All but the setup folders
// are linked into the hook, so they do no work at start-up.
package harness

import (
	"cmp"
	"slices"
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
	Dialog  // the agent begins to wait for its person, or with no Needs ceases to
	Clock   // a command's time limit is running, and its keeper asks whether a stop holds it
	Batch   // all the calls of one response of the model have ended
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
	// Transcript, if the harness has one, the file that shows when it is done.
	Subagent          bool
	Agent, Transcript string
	// Background has the subagents that outlast a stop, and is nil if the harness does not say.
	Background []string
	// Source says, at a start, how the id came about, such as startup, clear or fork.
	Source string
	// Tokens is the total so far of the session, or of the subagent, if the event carries it.
	Tokens *int64
	// Log is the file in which the harness records the session, or the subagent if that has its own.
	Log string
	// Needs is what the agent waits for its person for, from this event on. Awaits names that dialog, if an event will end it by name.
	Needs, Awaits string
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
	// Input stands for the other arguments of a call that has no Args.
	Input string
	// Result is what a call that has ended has come to.
	Result Result
	// FailsUnreported marks a call that will have no further event if it fails.
	FailsUnreported bool
	// Batch has the calls of such an event. It is the only one that some failures get.
	Batch []Event
	// Automatic marks a prompt that the harness has made itself.
	Automatic bool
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

	// Guessed is set if Cwd is only the hook's own.
	Guessed bool
	// EchoesEnd marks a prompt that the harness has made of the hook's own answer to a stop.
	EchoesEnd bool
	// Generic is set if the event came in meshd's own protocol, and Wakes if its sender says that it can start a turn.
	Generic, Wakes bool

	// Program is the harness that Harness names, or nil if meshd knows none.
	Program *Program
	// Dialect builds the answers. It is nil if the event came through no hook.
	Dialect Dialect
	// Name is the caller's name for the event, which some answers repeat.
	Name string
	// Args are the tool's arguments, from which Command, Paths, Dir and Repo are read.
	Args      Object
	CancelLog CancelLog
}

// Opens reports whether the event is the first of a session that is new. In some harnesses that is a prompt.
func (e Event) Opens() bool {
	return !e.Subagent && (e.Phase == Start || e.Phase == Prompt && e.program().OpensAtPrompt)
}

// WorksFromItsStart reports whether nothing is known to announce the session's
// turns, so that it counts as working until it says that it has stopped.
func (e Event) WorksFromItsStart() bool {
	return e.IsHomeMade() || e.Dialect == nil || e.Unprompted()
}

// Unprompted reports whether a turn may begin with no event.
func (e Event) Unprompted() bool { return e.program().Unprompted }

// CwdIsGuessed reports whether a later event may know the session's folder better.
func (e Event) CwdIsGuessed() bool { return e.Guessed }

// HooksSubagents reports whether the calls of a subagent that the event starts can be refused.
func (e Event) HooksSubagents() bool { return !e.program().UnhookedSubagents }

// SubagentsStopUnmarked reports whether a subagent's stop looks like its session's.
func (e Event) SubagentsStopUnmarked() bool { return e.program().SubagentsStopUnmarked }

// WaitEvent is the event on the command line of a waiter, whose input is that of a stop.
const WaitEvent = "wait"

// IsHomeMade reports whether the event is a generic one that no plugin of meshd's sent.
func (e Event) IsHomeMade() bool { return e.Generic && !e.program().Plugin }

// PromptsMidCall reports whether a prompt may come while a tool call is still running.
func (e Event) PromptsMidCall() bool { return e.Generic }

// unknown stands for a harness that meshd does not know. It is never changed.
var unknown Program

func (e Event) program() *Program { return cmp.Or(e.Program, &unknown) }

// InEditor reports whether the session is one of an editor's.
func (e Event) InEditor() bool { return e.program().Editor }

// Protocol returns the rules of the harness's own hooks, or none if the event did not come through one of those.
func (e Event) Protocol() *Protocol {
	if e.Generic || e.Dialect == nil {
		return &unknown.Protocol
	}
	return &e.program().Protocol
}

// Takes reports whether the model would get an answer's Context. A line handed over elsewhere would be lost.
func (e Event) Takes() bool {
	only := e.Protocol().TakesOnlyAt
	return !e.Silent && (only == nil || slices.Contains(only, e.Phase))
}

// Patience returns how long the harness waits for a hook that was told of a timeout.
func (e Event) Patience(timeout time.Duration) time.Duration {
	if e.Phase == Stop {
		timeout = cmp.Or(timeout, e.Protocol().StopTimeout)
	}
	return min(timeout, cmp.Or(e.program().LongestHold, timeout))
}
