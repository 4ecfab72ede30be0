// Package process reads this user's part of the process table. It knows nothing
// of harnesses, and is light enough for the hook.
package process

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// An ID names one process for good, which its number alone does not. The zero ID names none.
type ID struct {
	PID int `json:"pid"`
	// Start is when it started, in the system's own unit.
	Start int64 `json:"start"`
	// Boot and Space say in which run of the system, and in which PID namespace, the number holds.
	Boot  string `json:"boot"`
	Space string `json:"space,omitempty"`
}

// A Process is an entry of the table.
type Process struct {
	ID
	Parent int
	// Group is its process group.
	Group int
	// Name is the kernel's short name for it.
	Name string
	// Stopped is set if a signal has suspended it.
	Stopped bool
}

// Gone reports whether the process is known to have ended. Of one in another PID namespace nothing is known.
func (id ID) Gone() bool {
	here, err := realm()
	if err != nil || id.PID == 0 || id.Boot == here.Boot && id.Space != here.Space {
		return false
	}
	p, err := Read(id.PID)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) || err == nil && p.ID != id
}

// Env is a process's environment as it was started with.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range e {
		if rest, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

func fields(text string) []string {
	if text = strings.TrimRight(text, "\x00"); text == "" {
		return nil
	}
	return strings.Split(text, "\x00")
}
