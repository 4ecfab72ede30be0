package sys

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// HasTags reports whether processes can be tagged. On Linux a tag is the soft value of
// RLIMIT_LOCKS, which has limited nothing since 2.4.25. Only sudo and its kind reset it.
const HasTags = true

// Env returns its environment.
func (p Process) Env() Env {
	data, err := contents(p.PID, "environ")
	if err != nil {
		return nil
	}
	return append(Env{}, fields(data)...)
}

// Carries returns the tag that a process has.
func Carries(pid int) Tag {
	limits, _ := contents(pid, "limits")
	_, rest, _ := strings.Cut(limits, "\nMax file locks")
	soft, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	if value, _ := strconv.ParseUint(soft, 10, 64); value>>56 == tagPrefix {
		return Tag(value)
	}
	return 0
}

// SetTag gives the process its own tag, which all that it starts from now on inherit.
func (id ID) SetTag() error {
	var limit unix.Rlimit
	if err := unix.Prlimit(id.PID, unix.RLIMIT_LOCKS, nil, &limit); err != nil {
		return err
	}
	limit.Cur = uint64(id.Tag())
	return unix.Prlimit(id.PID, unix.RLIMIT_LOCKS, &limit, nil)
}
