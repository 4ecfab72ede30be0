// Package child runs a command as if there were nothing between it and the shell.
package child

// The exit statuses of a shell.
const (
	cannotRun = 126
	notFound  = 127
	bySignal  = 128
)

// An End is how a command ended.
type End struct {
	// Status is what a shell would give.
	Status int
	// Interrupted is set if SIGINT ended it.
	Interrupted bool
}
