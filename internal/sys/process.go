package sys

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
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
	// Group is its process group, and Session the leader of its session in the system's sense.
	Group, Session int
	// Terminal is set if it has a controlling terminal.
	Terminal bool
	// Name is the kernel's short name for it.
	Name string
	// Stopped is set if a signal has suspended it, or will before it runs again.
	Stopped bool
	// Busy is set if it is known not to be asleep, and CPU is the time that it is known to have run.
	Busy bool
	CPU  time.Duration
	// User is its user's id, and Foreign is set if that is not this process's. Only [All] sets them.
	User    int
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

// List returns this user's processes.
func List() []Process { return slices.DeleteFunc(All(), func(p Process) bool { return p.Foreign }) }

// Visible reports whether the process's number means anything here.
func (id ID) Visible() bool {
	here, err := realm()
	return err == nil && id.Boot == here.Boot && id.Space == here.Space
}

// A Tag is a number that a process passes on to all that it starts, and that they keep whatever
// they do to their environments, titles and parents. The zero Tag is none.
type Tag uint64

// tagPrefix is the top byte of every tag. The rest has a process's start and its number.
const tagPrefix = 0x6d

// Tag returns the tag that names the process.
func (id ID) Tag() Tag {
	const pidBits, startBits = 22, 34
	return Tag(tagPrefix<<(pidBits+startBits) | uint64(id.Start)%(1<<startBits)<<pidBits | uint64(id.PID)%(1<<pidBits))
}

// Env is a process's environment as it was started with. It is nil if the system hides it.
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
