// Package sys reads the process table, and signals an entry of it. It knows nothing
// of harnesses, and is light enough for the hook.
package sys

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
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
	// Stopped is set if a signal has suspended it, or will before it runs again.
	Stopped bool
	// Foreign is set, by [All], if it is another user's.
	Foreign bool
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

// A Table gives what [All] does. Its callers do not change the result.
type Table func() []Process

// Once returns a Table that is read at its first use, for looks that can share one reading.
func Once() Table { return sync.OnceValue(All) }

// Own returns this user's processes.
func (t Table) Own() []Process {
	return slices.DeleteFunc(slices.Clone(t()), func(p Process) bool { return p.Foreign })
}

// List returns this user's processes.
func List() []Process { return Table(All).Own() }

// Visible reports whether the process's number means anything here.
func (id ID) Visible() bool {
	here, err := realm()
	return err == nil && id.Boot == here.Boot && id.Space == here.Space
}

// Signal signals the process, and never another that has taken its number.
func (id ID) Signal(signal syscall.Signal) error {
	if id.PID <= 1 {
		return os.ErrProcessDone
	}
	// On Linux this holds on to the process, so the check that follows stays true.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if p, err := Read(id.PID); err != nil || p.ID != id {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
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
