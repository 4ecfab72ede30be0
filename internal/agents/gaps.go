package agents

import (
	"time"

	"meshd/internal/harness"
	"meshd/steer"
)

// Gaps is what keeps a pause from holding on this machine, although it is admitted.
type Gaps struct {
	// Unguarded are the running agents that no hook covers.
	Unguarded []Agent
	// Unhooked has the harnesses whose hook was installed, and is now gone or switched off.
	Unhooked []string
	// HookGone has the ids of the sessions in whose folders no hook would run.
	HookGone []string
	// FailedOpen is when the hook last let a call pass for want of an answer, or zero.
	FailedOpen time.Time
	// Unrecorded counts the live sessions whose records the hook could not write.
	Unrecorded int
}

// A Hook is how the hook stands in one of a user's harnesses.
type Hook struct {
	Harness string            `json:"harness"`
	State   harness.HookState `json:"state"`
	// Managed is set if that is the state of an administrator's entries.
	Managed bool `json:"managed"`
}

// An Agent is a harness's process that no hook covers.
type Agent struct {
	PID     int
	Harness string
	Cwd     string
	Why     string
	// Wrapped is set if it runs under meshd exec, where a stop suspends it.
	Wrapped bool
	// Session has its lane, whether it is private, and its id if it had a hook once.
	Session steer.Session
}
