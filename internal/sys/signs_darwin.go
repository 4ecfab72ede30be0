package sys

import (
	"errors"
	"slices"
)

// HasTags reports whether processes can be tagged. On macOS no process can read another's limits.
const HasTags = false

// Env returns its environment. The kernel hides that of the system's own programs, the shells among them.
func (p Process) Env() Env {
	_, env := p.words()
	// The kernel's own notes for the loader follow the variables, after an empty string.
	if end := slices.Index(env, ""); end >= 0 {
		env = env[:end]
	}
	if len(env) == 0 {
		return nil
	}
	return env
}

// Carries returns the tag that a process has.
func Carries(int) Tag { return 0 }

// SetTag gives the process its own tag.
func (ID) SetTag() error { return errors.ErrUnsupported }
