package steer

// An Action is what a standing veto or a rule does to a call that it matches.
type Action string

// The actions. Block refuses the call, Ask has it wait for a person's answer, and Watch only records it.
// Park and Halt are those of a limit, which then pauses or stops the session.
const (
	Block Action = ""
	Ask   Action = "ask"
	Watch Action = "watch"
	Park  Action = "pause"
	Halt  Action = "stop"
)
