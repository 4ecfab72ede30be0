package steer

// An Action is what a standing veto or a rule does to a call that it matches.
type Action string

// The actions. Block refuses the call, Ask has it wait for a person's answer, and Watch only records it.
const (
	Block Action = ""
	Ask   Action = "ask"
	Watch Action = "watch"
)
